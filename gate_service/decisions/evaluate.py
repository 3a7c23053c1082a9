"""The main job: validate, read history, judge, record, answer."""

from gate_service.calls.gate import Call
from gate_service.calls.recording import Draft, record
from gate_service.decisions.history import history_facts, new_cases, passed_before, results_in
from gate_service.decisions.suites import Submitted, check_same_policy, with_evidence_of
from gate_service.facts.cases import FACTS_VERSION
from gate_service.facts.comparison import Results
from gate_service.ledger.entry import Entry
from gate_service.ledger.store import Store
from gate_service.model.validation import check_evaluation
from gate_service.policy.policy import Policy
from gate_service.ruling.judge import Judgement, counts_against, judge
from releasegate import v1 as pb

_NEW_CASES_NAMED = 100


def evaluate(call: Call, request: pb.EvaluateRequest) -> pb.EvaluateResponse:
    check_evaluation(request)
    decider = Decider(call)

    # The request with the evidence of these submissions. It is kept in case the step runs again.
    merged: dict[tuple[str, ...], pb.EvaluateRequest] = {}

    def prepare(store: Store, draft: Draft) -> None:
        policy = call.catalog.choose(request.service, request.policy, request.policy_digest)
        if request.submitted:
            decide_on_submissions(store, draft, policy)
        else:
            decider.decide(store, draft, request, policy)
        draft.body.basis.counts_against = counts_against(policy, draft.body.decision)

    def decide_on_submissions(store: Store, draft: Draft, policy: Policy) -> None:
        state = store.state(request.service)
        submissions = Submitted.by(state, request.candidate, preview=request.preview).usable()
        check_same_policy(submissions, policy)
        ids = tuple(sent.id for sent in submissions)
        if ids not in merged or any(state.marks[each].redacted_by for each in ids):
            merged[ids] = with_evidence_of(store, request, submissions)
            decider.forget()
        decider.decide(store, draft, merged[ids], policy)
        draft.record_instead(merged[ids], sent=request)
        draft.body.decision.submissions[:] = ids
        draft.body.decision.suites[:] = sorted({sent.suite for sent in submissions})

    entry = record(call, request, prepare, rehearse=True)
    return entry.stamped(entry.body.decision)


class Decider:
    """Judges a request against history. Asked again, it judges again only if something that it read has changed."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._judged_with: object = None
        self._decision, self._basis = pb.EvaluateResponse(), pb.Basis()

    def forget(self) -> None:
        self._judged_with = None

    def decide(
        self,
        store: Store,
        draft: Draft,
        request: pb.EvaluateRequest,
        policy: Policy,
        evidence: Entry | None = None,
        step: pb.StepFacts | None = None,
    ) -> None:
        """`evidence` is the earlier decision that holds the request, if this record does not."""
        history = history_facts(self._call.gate, store, request, policy, evidence)
        history.MergeFrom(pb.HistoryFacts(step=step))
        evidence_id = evidence.body.id if evidence else ""
        # Once voided or redacted, the release's evidence is no baseline.
        release_marks = store.state(request.service).marks[history.release_decision_id]
        inputs = history, evidence_id, policy.ref, release_marks
        if inputs != self._judged_with:
            self._decision, self._basis = self._judge(store, request, policy, history, evidence_id)
            self._judged_with = inputs
        draft.concerns(request.service, request.candidate)
        draft.policy = policy
        draft.body.decision.CopyFrom(self._decision)
        draft.body.decision.id = draft.body.id
        draft.body.basis.CopyFrom(self._basis)
        # These are the same, and holding them keeps no second copy in memory.
        self._decision, self._basis = draft.body.decision, draft.body.basis

    def _judge(
        self, store: Store, request: pb.EvaluateRequest, policy: Policy, history: pb.HistoryFacts, evidence_id: str
    ) -> tuple[pb.EvaluateResponse, pb.Basis]:
        judgement, results = judge_against(self._call, store, request, policy, history)
        decision = judgement.decision
        if request.service and not evidence_id:
            new = new_cases(store, judgement.cases, history.release_decision_id)
            decision.new_cases[:], decision.new_case_count = new[:_NEW_CASES_NAMED], len(new)
        # The record that holds the evidence lists its cases already.
        cases = [] if evidence_id else judgement.cases.all
        basis = pb.Basis(
            facts_version=FACTS_VERSION,
            history=history,
            evidence_id=evidence_id,
            passing_cases=[case.id for case in cases if case.passing],
            other_cases=[case.id for case in cases if case.attempts and not case.passing],
            policy_folder=policy.folder,
        )
        if results:  # Kept here, so that this replays after the release's evidence is redacted.
            paired = [results.get(case.id, (0, 0)) for case in judgement.cases.required]
            basis.release_passes.extend(passes for passes, _ in paired)
            basis.release_verdicts.extend(verdicts for _, verdicts in paired)
        return decision, basis


def judge_against(
    call: Call, store: Store, request: pb.EvaluateRequest, policy: Policy, history: pb.HistoryFacts
) -> tuple[Judgement, Results]:
    """With the results of the release that it was compared with."""
    before = passed_before(store, policy, history.baseline_id)
    results = results_in(store, history.release_decision_id) if policy.compares_with_baseline else {}
    results = policy.under_todays_ids(results)
    return judge(call.gate.engine(), policy, request, call.now, history, before, results), results
