"""Which of the cases that an earlier record asked for are still asked for, and which were dropped while failing."""

from collections.abc import Collection, Container, Iterable

from gate_service.calls.gate import Gate
from gate_service.decisions.stored_policies import policy_as_it_was
from gate_service.ledger.entry import Entry
from gate_service.ledger.kind import Kind
from gate_service.ledger.state import State
from gate_service.ledger.store import Search, Store
from gate_service.model.identity import normal_ids, unique_ids
from gate_service.model.measurements import listed_id
from gate_service.model.stages import PRODUCTION
from gate_service.policy.policy import Policy
from releasegate import v1 as pb


def still_asked(
    gate: Gate, store: Store, policy: Policy, then: pb.PolicyRef, seq: int, cases: Iterable[str]
) -> list[str]:
    """Under today's IDs. A manager retires a case by command, or by taking it off the policy's own list."""
    cases = normal_ids(cases)
    if not cases:
        return []
    before = policy if then.digest == policy.digest else policy_as_it_was(gate, store, then)
    unlisted = set() if before is policy else set(map(policy.todays_id, before.required)).difference(policy.required)
    retired = _retirements(store, store.service_of(str(seq)), cases, seq)
    kept = (policy.todays_id(case) for case in cases if case not in retired)
    return [case for case in kept if case not in unlisted]


def _retirements(store: Store, service: str, cases: list[str], after_seq: int) -> set[str]:
    retirements = store.state(service).retirements
    found = retirements.of_ids(cases) if retirements.last(1) else {}
    seqs = {record_id: store.seq_of(record_id) for record_id in {pointer.to for pointer in found.values()}}
    return {case for case, pointer in found.items() if seqs[pointer.to] > after_seq}


def retained_ids(state: State, policy: Policy) -> list[str]:
    """The policy may say which case now stands for a live failure. A correction keeps its own."""
    retained = state.retained_cases()
    corrected = {each.case_id for each in state.corrections_in_force()} if retained else ()
    return unique_ids(
        case.case_id if case.case_id in corrected else policy.todays_id(case.case_id) for case in retained
    )


def asked_by(gate: Gate, store: Store, policy: Policy, decision: Entry, but: Container[str] = ()) -> list[str]:
    """The cases that a decision required, and that are still asked for."""
    ref = decision.body.decision.policy
    required = unique_ids(decision.request.required, policy_as_it_was(gate, store, ref).required)
    asked = still_asked(gate, store, policy, ref, decision.record.seq, (case for case in required if case not in but))
    return [case for case in asked if case not in but]


def cases_of_release(gate: Gate, store: Store, state: State, policy: Policy, but: Container[str] = ()) -> list[str]:
    """What production's release had to pass. An override does not shorten the list."""
    production = state.environment(PRODUCTION)
    ids = dict.fromkeys(each.decision_id for each in (production.target(), production.current()) if each)
    return unique_ids(*(asked_by(gate, store, policy, store.entry(each), but) for each in ids if each))


def failing_when_last_seen(store: Store, policy: Policy, request: pb.EvaluateRequest, cases: list[str]) -> list[str]:
    """Those that did not pass when they were last run or required, by any candidate or preview of the service."""
    passed = _results(policy, request.measurements, (), set(cases)) if cases else {}
    marks = store.state(request.service).marks
    for brief in store.search(Search([request.service], [Kind.DECISION, Kind.SUBMISSION])) if cases else ():
        if not (unknown := set(cases).difference(passed)):
            break
        if not brief.damaged and not marks[brief.body.id].voided_by:
            passed |= _results_in(policy, store.entry(brief.body.id), unknown)
    return [case for case in cases if not passed.get(case)]


def _results_in(policy: Policy, entry: Entry, cases: set[str]) -> dict[str, bool]:
    if entry.kind is Kind.SUBMISSION:
        attempts = pb.Evidence.FromString(entry.record.evidence).measurements
        found = _results(policy, attempts, () if entry.redacted else entry.request.required, cases)
        return found | dict.fromkeys(cases.intersection(entry.body.submission.failed_cases), False)
    basis, codes = entry.body.basis, policy.codes
    held = [each.case_id for each in entry.reasons if each.code in codes and codes[each.code].is_failure]
    found = {}
    for ids, passed in ((entry.request.required, False), (basis.other_cases, False), (basis.passing_cases, True)):
        found |= dict.fromkeys(cases.intersection(map(policy.todays_id, normal_ids(ids))), passed)
    return found | dict.fromkeys(cases.intersection(held), False)


def _results(
    policy: Policy, attempts: Iterable[pb.Measurement], required: Iterable[str], cases: Collection[str]
) -> dict[str, bool]:
    found: dict[str, bool] = {}
    for attempt in attempts:
        if (case := policy.todays_id(listed_id(attempt, cases))) in cases:
            found[case] = found.get(case, True) and attempt.passed and not attempt.problem
    return {case: False for case in normal_ids(required) if case in cases} | found
