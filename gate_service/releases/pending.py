"""What each step that has not been taken still lacks, and the commands that supply it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from gate_service.calls.gate import Call
from gate_service.decisions.stored_policies import latest_known_policy
from gate_service.decisions.suites import Submitted, with_evidence_of
from gate_service.decisions.views import holds_of, would_hold
from gate_service.ledger.entry import Entry
from gate_service.ledger.kind import Kind
from gate_service.ledger.state import Environment
from gate_service.ledger.store import Store
from gate_service.model.commands import command, env_option, with_reason
from gate_service.model.identity import components_of, identity
from gate_service.model.stages import Stage, Step
from gate_service.policy.catalog import shipped_policy
from gate_service.policy.policy import Policy
from gate_service.releases import environments, lifecycle, recheck
from gate_service.releases.trial_verdict import is_running
from releasegate import v1 as pb
from releasegate.errors import Refused, VerificationFailed


def pending_steps(call: Call, store: Store, environment: str) -> list[pb.PendingStep]:
    """For the service of the call."""
    here, steps = store.state(call.service).environment(environment), []
    for find in (_reviews, _promotions, _starts):
        with suppress(VerificationFailed):  # Status marks a damaged record, and must go on working.
            steps += list(find(call, store, here))
    return steps


def next_step(call: Call, store: Store, here: Environment, standing: lifecycle.Standing) -> pb.PendingStep | None:
    """For one digest, where pending_steps is for the service's latest."""
    if standing.stage in (Stage.WAITING, Stage.READY):
        return next(_promotions(call, store, here), None)
    if standing.stage is not Stage.ELIGIBLE:
        return None
    decision = store.brief(standing.id)
    policy = latest_known_policy(call, store, decision.body.decision.policy.name, decision.body.basis.policy_folder)
    return _start_of(call, store, here, policy, decision) if here.name in policy.environment_names else None


def undecided(call: Call, store: Store) -> pb.PendingStep | None:
    state = store.state(call.service)
    latest = state.latest.find(Kind.SUBMISSION)
    if (
        not latest
        or state.marks[latest.id].voided_by
        or store.seq_of(latest.id) < store.seq_of(state.latest[Kind.DECISION].id)
    ):
        return None
    candidate = latest.candidate
    policy = latest_known_policy(call, store, latest.policy.name, latest.policy_folder)
    asked = pb.EvaluateRequest(service=call.service, candidate=candidate, submitted=True)
    usable = Submitted.by(state, candidate).usable()
    if any(state.marks[sent.id].redacted_by for sent in usable):
        return None
    lacks = would_hold(call, store, policy, asked, lambda: (with_evidence_of(store, asked, usable), None))
    return pb.PendingStep(
        step=Step.DECIDE, subject_id=latest.id, candidate=candidate, lacks=lacks, commands=[_decide(call, candidate)]
    )


def _reviews(call: Call, store: Store, here: Environment) -> Iterator[pb.PendingStep]:
    for pointer in here.unreviewed.values():
        release = store.state(call.service).releases[pointer.to]
        review = pb.StepFacts(step=Step.REVIEW, environment=here.name, approvals_needed=1)
        lacks = holds_of(call, shipped_policy("default"), "approvals", pb.HistoryFacts(step=review))
        yield pb.PendingStep(
            step=Step.REVIEW,
            subject_id=release.id,
            candidate=release.candidate,
            lacks=lacks,
            commands=[with_reason("approve", release.id)],
        )


def _promotions(call: Call, store: Store, here: Environment) -> Iterator[pb.PendingStep]:
    trial = lifecycle.open_trial(call, store, here)
    if not trial or not is_running(trial):
        return
    state = store.state(call.service)
    decision = store.brief(state.candidates[identity(trial.candidate)].decision_id)
    policy = latest_known_policy(call, store, trial.policy.name, state.policy_folders[trial.id].to)
    facts = environments.step_facts(store, policy, Step.PROMOTE, here, decision, trial)
    try:
        lifecycle.check_promotion(store, here, trial)
        if state.marks[decision.body.id].voided_by:
            lifecycle.releasable_decision(store, decision.body.id, "be promoted")
    except Refused as refusal:
        facts.refused = str(refusal)
    lacks = [*trial.reasons, *recheck.lacks(call, store, policy, decision, facts, trial)]
    commands = [command("trial", "observe", trial.id, "FILE")] if trial.reasons else []
    commands += [
        *_supplying(call, lacks, trial.candidate, with_reason("approve", trial.id)),
        command("trial", "promote", trial.id),
    ]
    yield pb.PendingStep(
        step=Step.PROMOTE, subject_id=trial.id, candidate=trial.candidate, lacks=lacks, commands=commands
    )


def _starts(call: Call, store: Store, here: Environment) -> Iterator[pb.PendingStep]:
    """For the service's latest decision, and for what is current in the environment that this one follows."""
    state, policy = store.state(call.service), environments.policy_of_service(call, store)
    if not policy or here.name not in policy.environment_names:
        return
    after = policy.environment(here.name).after
    upstream = state.environment(after).current() if after else None
    ids = (
        state.candidates[identity(upstream.candidate)].decision_id if upstream else "",
        state.latest[Kind.DECISION].id,
    )
    begun = [each for each in (here.current(), here.open_trial()) if each and each.decision_id]
    for decision_id in dict.fromkeys(filter(None, ids)):
        if state.marks[decision_id].voided_by or any(
            store.seq_of(decision_id) <= store.seq_of(each.decision_id) for each in begun
        ):
            continue
        decision = store.brief(decision_id)
        candidate = decision.body.candidate
        is_here = any(
            identity(each.candidate) == identity(candidate) for each in (here.current(), _running(here)) if each
        )
        stage = lifecycle.of_decision(call, store, here, decision).stage
        if stage not in (Stage.ELIGIBLE, Stage.ABANDONED) or is_here or state.harm_to(candidate):
            continue
        yield _start_of(call, store, here, policy, decision)


def _start_of(call: Call, store: Store, here: Environment, policy: Policy, decision: Entry) -> pb.PendingStep:
    decision_id, candidate, after = decision.body.id, decision.body.candidate, policy.environment(here.name).after
    step = _first_step(policy, here.name)
    lacks = recheck.lacks(call, store, policy, decision, environments.step_facts(store, policy, step, here, decision))
    waits = any(reason.needs == "upstream" for reason in lacks)
    upstream = store.state(call.service).environment(after).current() if waits else None
    if upstream and identity(upstream.candidate) == identity(candidate):  # Being there, it cannot be promoted there.
        commands = [with_reason("history override", decision_id, options=env_option(here.name))]
    else:
        commands = [_start(policy, decision_id, after)] if waits else []
        commands += _supplying(
            call, lacks, candidate, with_reason("approve", decision_id, options=env_option(here.name))
        )
        commands.append(_start(policy, decision_id, here.name))
    return pb.PendingStep(step=step, subject_id=decision_id, candidate=candidate, lacks=lacks, commands=commands)


def _running(here: Environment) -> pb.Trial | None:
    return trial if (trial := here.open_trial()) and is_running(trial) else None


def _supplying(call: Call, lacks: Iterable[pb.Reason], candidate: pb.Candidate, approve: str) -> list[str]:
    needs = {reason.needs for reason in lacks}
    return [line for need, line in (("decision", _decide(call, candidate)), ("approval", approve)) if need in needs]


def _first_step(policy: Policy, environment: str) -> Step:
    return Step.RELEASE if policy.environment(environment).trial.skip else Step.START


def _start(policy: Policy, decision_id: str, environment: str) -> str:
    words = ["release"] if _first_step(policy, environment) is Step.RELEASE else ["trial", "start"]
    return command(*words, decision_id, *env_option(environment))


def _decide(call: Call, candidate: pb.Candidate) -> str:
    parts = [f"--component={name}={version}" for name, version in sorted(components_of(candidate).items())]
    return command("check", "--submitted", f"--service={call.service}", f"--digest={candidate.digest}", *parts)
