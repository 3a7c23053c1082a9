"""What needs a person, and the command that they would run."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate_service.model.commands import env_option, with_reason
from gate_service.model.identity import digest_key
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


def of_service(status: pb.GetStatusResponse) -> Iterator[Need]:
    service = status.service

    def leave(release_id: str) -> str:
        return with_reason("rollback", service, options=["--from", release_id])

    for here in status.environments:
        for alarm in here.alarms:
            yield Need(service, "Alarm", alarm, leave(here.release.id))
        if here.rollback_target != here.release.candidate:
            for alarm in here.target_alarms:
                text = f"{alarm} Roll it back too, and the release before it becomes the target."
                yield Need(service, "Alarm", text, _leave_target(service, here))
        if (trial := here.trial).state == Stage.STOPPED:
            codes = listing(dict.fromkeys(reason.code for reason in trial.reasons))
            text = f"{trial.id} of {wording.candidate(trial.candidate)} in {here.name} has stopped: {codes}."
            yield Need(service, "Stopped trial", text, leave(trial.id))
    for effect in status.open_effects[:_EFFECTS_NAMED]:
        text = f"Nobody knows if the write {effect.id} of {shorten(effect.case_id)} in {effect.trial_id} took place."
        yield Need(service, "Open effect", text, with_reason("history reconcile", service, effect.id))
    if (more := len(status.open_effects) - _EFFECTS_NAMED) > 0:
        yield Need(service, "Open effects", f"There are {more:,} more; `gate status --format json` lists all.")
    for here in status.environments:
        for step in here.pending:
            # While anything else is lacking, an approval would be premature.
            if step.lacks and all(reason.needs == "approval" for reason in step.lacks):
                why = "; ".join(reason.message for reason in step.lacks)
                text = f"{wording.candidate(step.candidate)} in {here.name}, {step.subject_id}: {why}."
                place = env_option(here.name) if step.step in (Step.START, Step.RELEASE) else []
                yield Need(
                    service,
                    "Review" if step.step == Step.REVIEW else "Approval",
                    text,
                    with_reason("approve", step.subject_id, options=place),
                    urgent=False,
                )


def _leave_target(service: str, here: pb.EnvironmentStatus) -> str:
    """No command if the digest also runs there with other components, since it would leave that release."""
    digest = here.rollback_target.digest
    if digest_key(digest) in (digest_key(here.release.candidate.digest), digest_key(here.trial.candidate.digest)):
        return ""
    return with_reason("rollback", service, options=["--from", digest, *env_option(here.name)])
