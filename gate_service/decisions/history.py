"""What a service's past means for one request."""

from collections.abc import Container

from gate_service.calls.gate import Gate
from gate_service.decisions.open_holds import unanswered_holds
from gate_service.decisions.stored_policies import policy_as_it_was
from gate_service.decisions.suites import Submitted
from gate_service.facts.cases import Cases
from gate_service.facts.comparison import Results, results_of
from gate_service.ledger.entry import Entry
from gate_service.ledger.state import State, records_of
from gate_service.ledger.store import Store
from gate_service.model.identity import components_of, identity, may_be_the_same, unique_ids
from gate_service.model.stages import PRODUCTION
from gate_service.policy.policy import Policy
from releasegate import v1 as pb


def history_facts(
    gate: Gate, store: Store, request: pb.EvaluateRequest, policy: Policy, evidence: Entry | None = None
) -> pb.HistoryFacts:
    """All of them, whatever the policy declares, so that a backtest can try a policy that declares more.

    `evidence` is the decision that holds the request, if that is an earlier one.
    """
    if not request.service:
        return pb.HistoryFacts()
    state, me = store.state(request.service), identity(request.candidate)
    production = state.environment(PRODUCTION)
    retained = [case.case_id for case in state.retained_cases()]
    required = unique_ids(request.required, policy.required)
    cases = unique_ids(required, [attempt.id for attempt in request.measurements])
    baseline, current = production.target(), production.current()
    evidence_id = evidence.body.id if evidence else ""
    facts = pb.HistoryFacts(
        retained_cases=retained,
        corrections=state.corrections_in_force(),
        unanswered_holds=unanswered_holds(gate, store, request, required + retained, evidence_id),
        seen_cases=sorted(case for case, first in state.first_measured.of_ids(cases).items() if first.to != me),
        baseline_id=baseline.decision_id if baseline else "",
        release_id=current.id if current else "",
        release_decision_id=current.decision_id if current else "",
        changed_components=_changed(current.candidate, request.candidate) if current else (),
        dropped_cases=cases_of_release(gate, store, state, but={*required, *retained}),
    )
    facts.MergeFrom(candidate_history(state, request, evidence))
    return facts


def candidate_history(state: State, request: pb.EvaluateRequest, evidence: Entry | None) -> pb.HistoryFacts:
    """The part that does not depend on the cases, and so is quick whatever their number."""
    candidate = state.candidates[identity(request.candidate)]
    of_digest = state.setbacks_of_digest(request.candidate.digest)
    setbacks = [setback for setback in of_digest if may_be_the_same(setback.candidate, request.candidate)]
    facts = pb.HistoryFacts(
        critical_records=records_of(setbacks, pb.Setback.KIND_CRITICAL),
        critical_previews=records_of(setbacks, pb.Setback.KIND_CRITICAL_IN_PREVIEW)[-10:],
        rolled_back=bool(records_of(setbacks, pb.Setback.KIND_ROLLBACK)),
        digest_rolled_back=bool(records_of(of_digest, pb.Setback.KIND_ROLLBACK)),
        open_effects=sorted(effect.id for effect in state.open_effects.values()),
        earlier_holds=candidate.holds,
        voided_records=candidate.voided_records,
    )
    submitted = Submitted.by(state, request.candidate, preview=request.preview)
    facts.MergeFrom(submitted.earlier_failures())
    if evidence:
        decision = evidence.body.decision
        # A brief has no basis. An eligible decision had all of each suite that it names.
        facts.suites.extend(
            evidence.body.basis.history.suites or [pb.SuiteFacts(name=name) for name in decision.suites]
        )
        facts.changed_submissions.extend(changed_submissions(submitted, evidence))
        used = [each.submission for each in submitted.all if decision.id in each.decision_ids]
        facts.evidence_time.CopyFrom(used[0].time if used else decision.time)
        return facts
    facts.suites.extend(submitted.suites(in_the_run=request.submitted))
    if request.submitted and (usable := submitted.usable()):
        facts.evidence_time.CopyFrom(min(usable, key=lambda sent: sent.receipt.seq).time)
    return facts


def changed_submissions(submitted: Submitted, decision: Entry) -> list[str]:
    seqs = {each.submission.id: each.submission.receipt.seq for each in submitted.all}
    voided = [used for used in decision.body.decision.submissions if used not in seqs]
    return [*voided, *(sent for sent, seq in seqs.items() if seq > decision.record.seq)]


def cases_of_release(gate: Gate, store: Store, state: State, but: Container[str] = ()) -> list[str]:
    """What production's release had to pass, unless retired since. An override does not shorten the list."""
    production, cases = state.environment(PRODUCTION), list[str]()
    releases = (production.target(), production.current())
    for decision_id in dict.fromkeys(release.decision_id for release in releases if release and release.decision_id):
        decision = store.entry(decision_id)
        policy = policy_as_it_was(gate, store, decision.body.decision.policy)
        left = [case for case in unique_ids(decision.request.required, policy.required) if case not in but]
        retired = state.retirements.of_ids(left)
        cases += [case for case in left if case not in retired or store.seq_of(retired[case].to) < decision.record.seq]
    return unique_ids(cases)


def new_cases(store: Store, cases: Cases, release_decision_id: str) -> list[str]:
    """Tests that someone added and nobody listed."""
    unlisted = {case.id for case in cases.all if case.attempts and not case.required}
    if unlisted and release_decision_id:
        basis = store.entry(release_decision_id).body.basis
        unlisted = unlisted.difference(basis.passing_cases, basis.other_cases)
    return sorted(unlisted)


def passed_before(store: Store, policy: Policy, baseline_id: str) -> list[str]:
    return sorted(store.entry(baseline_id).body.basis.passing_cases) if policy.spec.regression and baseline_id else []


def results_in(store: Store, decision_id: str) -> Results:
    """Empty if there is no such evidence, or if it was redacted or voided."""
    entry = store.entry(decision_id) if decision_id else None
    if not entry or store.state(entry.body.service).marks[decision_id].voided_by:
        return {}
    return results_of(pb.Evidence.FromString(entry.record.evidence).measurements)


def _changed(before: pb.Candidate, after: pb.Candidate) -> list[str]:
    return sorted({name for name, _ in components_of(before).items() ^ components_of(after).items()})
