"""Where a service stands, for a terminal."""

from collections.abc import Iterable

from gate_service.model.identity import components_of, digest_key
from gate_service.model.stages import PRODUCTION, Route, Stage
from gate_service.output import wording
from gate_service.output.wording import suite_of
from gate_service.output.words import listing
from gate_service.reports import accounts, trial_account
from gate_service.reports.history_text import effects, events
from gate_service.reports.text import Lines, fields, findings, section
from releasegate import v1 as pb


def status(state: pb.GetStatusResponse) -> Lines:
    places = state.environments
    shown = [who for here in places for who in (here.release.candidate, here.rollback_target, here.trial.candidate)]
    several = len(places) > 1
    yield from fields(("Service", state.service), *([] if several else _overview(places[0], shown)))
    if several:
        for here in places:
            yield from section(f"In {here.name}", list(fields(*_overview(here, shown))))
    yield from section("ALARM", state.alarms)
    if state.HasField("undecided"):
        yield from _pending(state.undecided, "", shown)
    for here in places:
        where = f" in {here.name}" if several else ""
        if here.trial.state == Stage.STOPPED:
            yield from findings(f"Why the trial{where} is stopped", here.trial.reasons)
        for step in here.pending:
            yield from _pending(step, where, shown)
    for here in places:
        if here.release.id:
            where = f" in {here.name}" if several else ""
            yield from section(
                f"Why the current release{where} was let through", list(fields(*accounts.of_release(here.release)))
            )
    yield from section("Writes that need a person", effects(state.open_effects))
    yield from section("Retained cases", [f"{case.case_id} ({case.cause})" for case in state.retained_cases])
    yield from section("Timeline", list(events(state.timeline, service=False)) if state.timeline else ["No records."])


def _overview(here: pb.EnvironmentStatus, shown: list[pb.Candidate]) -> list[tuple[str, str]]:
    trial, release = here.trial, here.release
    mark = (
        "  OVERRIDE" + (", not reviewed" if accounts.is_unreviewed(release) else "")
        if release.route == Route.OVERRIDE
        else ""
    )
    skipped = listing(among(each, shown) for each in here.skipped_overrides)
    return [
        ("Current release", among(release.candidate, shown) + mark),
        (
            "Rollback target",
            among(here.rollback_target, shown) + (skipped and f", which skips the overrides {skipped}"),
        ),
        ("Trial", f"{trial.id}, {trial.state}: {among(trial.candidate, shown)}" if trial.id else "none"),
        ("Failed by rules", trial_account.failed_by_rules(trial)),
    ]


def among(who: pb.Candidate, others: Iterable[pb.Candidate]) -> str:
    """Its name and digest, and the components that tell it from others with that digest."""
    mine = components_of(who)
    twins = [components_of(other) for other in others if digest_key(other.digest) == digest_key(who.digest)]
    differing = [
        f"{name}={version}"
        for name, version in sorted(mine.items())
        if any(twin.get(name) != version for twin in twins)
    ]
    return wording.candidate(who) + (f" with {listing(differing)}" if differing else "")


def _pending(step: pb.PendingStep, where: str, shown: list[pb.Candidate]) -> Lines:
    lacks = [line.strip() for line in findings("", step.lacks) if line]
    title = f"Next{where}: {step.step} {among(step.candidate, shown)}"
    return section(title, [*lacks, *(f"$ {command}" for command in step.commands)])


def release(made: pb.Release) -> Lines:
    yield f"Released {wording.candidate(made.candidate)} of {made.service} in {made.environment}"
    yield from fields(*accounts.of_release(made), ("Recorded as", made.id))


def submission(answer: pb.SubmitResponse) -> Lines:
    sent = answer.submission
    yield f"Submitted {suite_of(sent)} of {wording.candidate(sent.candidate)}" + (
        ", as a preview" if sent.preview else ""
    )
    yield from fields(
        *wording.of_submission(sent)[1:],
        ("Still to come", "; ".join(answer.missing)),
        ("Recorded as", sent.id),
    )
    yield "Nothing is decided until `gate check --submitted`."


def rollback_choices(state: pb.GetStatusResponse, environment: str | None) -> str:
    choices = [
        f"--from {each.candidate.digest}{'' if here.name == PRODUCTION else f' --env {here.name}'} ({role}, {each.id})"
        for here in state.environments
        for role, each in (("the trial", here.trial), ("the current release", here.release))
        if each.id and environment in (None, here.name)
    ]
    return f"Choose {' or '.join(choices)}" if choices else f"{state.service} has no trial and no release there"
