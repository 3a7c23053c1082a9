"""What the rules would say of a step now. It is the ruling of the step itself, and records nothing."""

from collections.abc import Callable

from gate_service.calls.gate import Call
from gate_service.decisions.evaluate import judge_against
from gate_service.decisions.history import candidate_history, history_facts
from gate_service.facts.history_input import history_input
from gate_service.ledger.entry import Entry
from gate_service.ledger.kind import Kind
from gate_service.ledger.store import Store
from gate_service.output.wording import at_most_of_each_code
from gate_service.policy.policy import Policy
from gate_service.policy.rules import shipped_rule
from gate_service.ruling.again import JudgedRun
from gate_service.ruling.ruling import Ruling
from releasegate import v1 as pb

_MOST_KEPT = 2000


def would_hold(
    call: Call,
    store: Store,
    policy: Policy,
    asked: pb.EvaluateRequest,
    whole: Callable[[], tuple[pb.EvaluateRequest, Entry | None]],
    evidence: Entry | None = None,
    step: pb.StepFacts | None = None,
) -> list[pb.Reason]:
    """`asked` and `evidence` may be briefs. `whole` gives them with all the measurements.

    Tools poll, so the cases are judged again only once something has happened that could bear on them. An observation
    can do that only by having a case retained.
    """
    state, kept = store.state(call.service), call.gate.judged_runs
    key = (call.service, evidence and evidence.body.id, step and step.step, step and step.environment)
    version = (
        policy.digest,
        store.last_seq_of(call.service, but=Kind.OBSERVATION),
        len(state.retained_cases()),
        [call.now.timestamp() < waiver.until.seconds for waiver in policy.spec.waivers],
    )
    kept_version, judged = kept.get(key, (None, None))
    if isinstance(judged, JudgedRun) and kept_version == version:
        history = candidate_history(state, asked, evidence)
        history.MergeFrom(pb.HistoryFacts(step=step))
        return judged.reasons(call.gate.engine(), policy, history, call.now)
    request, evidence = whole()
    history = history_facts(call.gate, store, request, policy, evidence)
    history.MergeFrom(pb.HistoryFacts(step=step))
    judgement, _ = judge_against(call, store, request, policy, history)
    if len(kept) >= _MOST_KEPT:
        kept.clear()
    reasons = at_most_of_each_code(judgement.decision.reasons)
    if all(reason.check != "policy" for reason in reasons):  # A rule that failed may work the next time.
        kept[key] = version, JudgedRun.of(judgement)
    return reasons


def holds_of(call: Call, policy: Policy, name: str, history: pb.HistoryFacts) -> list[pb.Reason]:
    """What one shipped rule says of a history, where there is no run to judge."""
    ruling = Ruling(call.gate.engine(), policy, "", call.now)
    return list(ruling.ask([shipped_rule(name)], history_input(history, policy, call.now)).holds())
