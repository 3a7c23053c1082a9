"""What each step that has not been taken still lacks, and the commands that supply it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from gate_service.calls.gate import Call
from gate_service.decisions.history import candidate_history
from gate_service.decisions.stored_policies import latest_known_policy
from gate_service.decisions.suites import Submitted
from gate_service.facts.history_input import history_input, suites_input
from gate_service.ledger.entry import Entry
from gate_service.ledger.kinds import Kind
from gate_service.ledger.state import Environment
from gate_service.ledger.store import Store
from gate_service.model.commands import command, env_option, with_reason
from gate_service.model.identity import components_of, identity
from gate_service.model.stages import DECIDE, REVIEW, Stage, Step
from gate_service.policy.policy import Policy
from gate_service.policy.rules import shipped_rule
from gate_service.releases import environments, lifecycle
from gate_service.releases.trial_verdict import is_running
from gate_service.ruling.asking import ask_one
from gate_service.ruling.reasons import reason_for
from releasegate import v1 as pb
from releasegate.errors import Refused, VerificationFailed

_NEED_A_DECISION = {"DECISION_STALE", "SUITE_MISSING"}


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
    decision = store.entry(standing.id)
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
    suites = pb.HistoryFacts(suites=Submitted.by(state, candidate).suites())
    lacks = _ask(call, policy, ["suites"], suites_input(suites))
    return pb.PendingStep(
        step=DECIDE, subject_id=latest.id, candidate=candidate, lacks=lacks, commands=[_decide(call, candidate)]
    )


def _reviews(call: Call, store: Store, here: Environment) -> Iterator[pb.PendingStep]:
    for pointer in here.unreviewed.values():
        release = store.state(call.service).releases[pointer.to]
        message = f"{release.promoted.caller} made this override, and no other person has approved it"
        lacks = [pb.Reason(check="history", code="APPROVAL_MISSING", message=message, observed=0, limit=1)]
        yield pb.PendingStep(
            step=REVIEW,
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
    facts = environments.step_facts(store, policy, Step.PROMOTE, here, decision, trial.id)
    held = f"the candidate's latest decision, {decision.body.id}, is a hold"
    held_by = [
        pb.Reason(check="history", code=code, message=held)
        for code in decision.codes
        if decision.outcome != pb.OUTCOME_ELIGIBLE
    ]
    lacks = [
        *trial.reasons,
        *_out_of_order(store, here, trial, decision),
        *held_by,
        *_lacks(call, store, policy, decision, facts),
    ]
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
    lacks = _lacks(call, store, policy, decision, environments.step_facts(store, policy, step, here, decision))
    waits = "UPSTREAM_NOT_PROMOTED" in {reason.code for reason in lacks}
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


def _out_of_order(store: Store, here: Environment, trial: pb.Trial, decision: Entry) -> Iterator[pb.Reason]:
    try:
        lifecycle.check_promotion(store, here, trial)
        if store.state(trial.service).marks[decision.body.id].voided_by:
            lifecycle.releasable_decision(store, decision.body.id, "be promoted")
    except Refused as refusal:
        yield pb.Reason(check="history", code="STEP_REFUSED", message=str(refusal))


def _running(here: Environment) -> pb.Trial | None:
    return trial if (trial := here.open_trial()) and is_running(trial) else None


def _lacks(call: Call, store: Store, policy: Policy, decision: Entry, step: pb.StepFacts) -> list[pb.Reason]:
    history = candidate_history(store.state(call.service), decision.request, decision)
    history.step.CopyFrom(step)
    run = history_input(history, policy, call.now) | suites_input(history)
    lacks = _ask(call, policy, ["suites", "history", "freshness", "environment", "approvals"], run)
    return [*_retained_since(store, decision), *lacks]


def _retained_since(store: Store, decision: Entry) -> Iterator[pb.Reason]:
    """The rules will ask for these too, and nobody should approve evidence that must be sent again."""
    retained = store.state(decision.body.service).retained_cases()
    if late := [case.case_id for case in retained if case.seq > decision.record.seq]:
        passing = set(store.entry(decision.body.id).body.basis.passing_cases)
        for case_id in [case_id for case_id in late if case_id not in passing][:10]:
            message = "was retained after the decision, which does not show that it passes"
            yield pb.Reason(check="coverage", code="CASE_MISSING", case_id=case_id, message=message)


def _ask(call: Call, policy: Policy, names: Iterable[str], run: dict[str, Any]) -> list[pb.Reason]:
    return [
        reason_for(rule, finding)
        for rule in map(shipped_rule, names)
        for finding in ask_one(call.gate.engine(), rule, run=run, policy=policy.rule_input)["hold"]
    ]


def _supplying(call: Call, lacks: Iterable[pb.Reason], candidate: pb.Candidate, approve: str) -> list[str]:
    codes = {reason.code for reason in lacks}
    decide = [_decide(call, candidate)] if codes & _NEED_A_DECISION else []
    return decide + ([approve] if codes & {"APPROVAL_MISSING", "APPROVAL_REJECTED"} else [])


def _first_step(policy: Policy, environment: str) -> Step:
    return Step.RELEASE if policy.environment(environment).trial.skip else Step.START


def _start(policy: Policy, decision_id: str, environment: str) -> str:
    words = ["release"] if _first_step(policy, environment) is Step.RELEASE else ["trial", "start"]
    return command(*words, decision_id, *env_option(environment))


def _decide(call: Call, candidate: pb.Candidate) -> str:
    parts = [f"--component={name}={version}" for name, version in sorted(components_of(candidate).items())]
    return command("check", "--submitted", f"--service={call.service}", f"--digest={candidate.digest}", *parts)
