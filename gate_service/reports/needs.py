"""What needs a person, and the command that they would run."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate_service.model.commands import with_reason
from gate_service.model.stages import Stage, Step
from gate_service.output import wording
from gate_service.output.words import listing, shorten
from releasegate import v1 as pb

_EFFECTS_NAMED = 10


@dataclass(frozen=True)
class Need:
    service: str
    title: str
    text: str
    command: str = ""
    # False for what only waits.
    urgent: bool = True
    # The console's forms that would do it: each one's name, and the ID that it is about.
    forms: tuple[tuple[str, str], ...] = ()
    environment: str = ""
    # The record on whose page a person can decide it.
    subject_id: str = ""


def of_service(status: pb.GetStatusResponse) -> Iterator[Need]:
    service = status.service

    def leave(release_id: str) -> str:
        return with_reason("rollback", service, options=["--from", release_id])

    for here in status.environments:
        for alarm in here.alarms:
            yield Need(service, "Alarm", alarm, leave(here.release.id), forms=_ways_out(here), environment=here.name)
        if here.rollback_target != here.release.candidate:
            for alarm in here.target_alarms:
                text = f"{alarm} Roll it back too, and the release before it becomes the target."
                yield Need(
                    service,
                    "Alarm",
                    text,
                    leave(here.rollback_target_id),
                    forms=(("rollback", here.rollback_target_id),),
                    environment=here.name,
                )
        if (trial := here.trial).state == Stage.STOPPED:
            codes = listing(dict.fromkeys(reason.code for reason in trial.reasons))
            text = f"{trial.id} of {wording.candidate(trial.candidate)} in {here.name} has stopped: {codes}."
            yield Need(
                service, "Stopped trial", text, leave(trial.id), forms=(("rollback", trial.id),), environment=here.name
            )
    for effect in status.open_effects[:_EFFECTS_NAMED]:
        text = f"Nobody knows if the write {effect.id} of {shorten(effect.case_id)} in {effect.trial_id} took place."
        yield Need(
            service,
            "Open effect",
            text,
            with_reason("history reconcile", service, effect.id),
            forms=(("reconcile", effect.id),),
        )
    if (more := len(status.open_effects) - _EFFECTS_NAMED) > 0:
        yield Need(service, "Open effects", f"There are {more:,} more; `gate status --format json` lists all.")
    for here in status.environments:
        for step in here.pending:
            # While anything else is lacking, an approval would be premature.
            if step.lacks and all(reason.needs == "approval" for reason in step.lacks):
                why = "; ".join(reason.message for reason in step.lacks)
                text = f"{wording.candidate(step.candidate)} in {here.name}, {step.subject_id}: {why}."
                command = next(line for line in step.commands if line.startswith("gate approve"))
                yield Need(
                    service,
                    "Review" if step.step == Step.REVIEW else "Approval",
                    text,
                    command,
                    urgent=False,
                    subject_id=step.subject_id,
                )


def _ways_out(here: pb.EnvironmentStatus) -> tuple[tuple[str, str], ...]:
    return (("rollback", here.release.id), *[("reconcile", here.release.id)] * bool(here.watch.alarms))
