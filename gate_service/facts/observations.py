"""A trial's observations, counted."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC
from typing import Any

from gate_service.facts.cases import Cases, Facts, case_facts
from gate_service.facts.history_input import trial_input
from gate_service.facts.numbers import rate, rounded_if_given, rounded_up
from gate_service.facts.trial_rates import rate_facts, total_of
from gate_service.model.identity import normal_id
from gate_service.model.stages import Stage
from gate_service.policy.patterns import Patterns
from gate_service.policy.policy import Policy
from releasegate import v1 as pb

# The attempts of each observation, by its ID.
Rows = dict[str, list[pb.Measurement]]
# The codes that make each observation a failure, by its ID.
Held = Mapping[str, Collection[str]]


def by_id(measurements: Iterable[pb.Measurement]) -> Rows:
    rows = defaultdict(list)
    for measurement in measurements:
        rows[normal_id(measurement.id)].append(measurement)
    return rows


def observation_facts(policy: Policy, rows: Rows) -> Cases:
    """An observation is a required case, so that a rule about cases judges it as it is written."""
    run = pb.EvaluateRequest(
        required=rows, measurements=[attempt for attempts in rows.values() for attempt in attempts]
    )
    cases = case_facts(run, policy.without_required_cases, pb.HistoryFacts())
    for case in cases.all:
        case.passing = bool(case.verdicts) and case.passes == case.verdicts + case.errors
    return cases


def add_to_tally(
    trial: pb.Trial, policy: Policy, added_critical_cases: Iterable[str], rows: Rows, cases: Cases, held: Held
) -> pb.Observed:
    """Says what they add to history."""
    observed, before, added = pb.Observed(), total_of(trial.tally), Patterns(added_critical_cases)
    for case_id, attempts in rows.items():
        case = cases.by_id[case_id]
        _count(trial, policy.spec, case, attempts, held.get(case_id, ()))
        failed = case.passes < case.verdicts
        if case.critical or (failed and case_id in added):
            observed.critical_cases.append(case_id)
        elif failed:
            observed.failed_cases.append(case_id)
        for effect in (effect for attempt in attempts for effect in attempt.effects):
            observed.effects.add(id=normal_id(effect.id), open=effect.ambiguous, trial_id=trial.id, case_id=case_id)
            trial.tally.ambiguous_effects += effect.ambiguous
    trial.tally.critical += len(observed.critical_cases)
    observed.counts.CopyFrom(total_of(trial.tally, less=before))
    return observed


def _count(
    trial: pb.Trial, spec: pb.PolicySpec, case: Facts, attempts: Iterable[pb.Measurement], codes: Collection[str]
) -> None:
    tally = trial.tally
    unskipped = sum(attempt.problem != "skipped" for attempt in attempts)
    tally.observations += 1
    tally.verdicts += bool(case.verdicts)
    tally.failures += bool(case.verdicts) and (case.passes < unskipped or bool(codes))
    for code in codes:
        held = next((each for each in tally.held if each.code == code), None)
        (held or tally.held.add(code=code, case_id=case.id)).count += 1
    tally.errors += not case.verdicts and bool(unskipped)
    tally.false_refusals += bool(case.false_refusals)
    tally.unreported += bool(case.critical_unreported and spec.critical.must_be_reported)
    p95_ms = rounded_if_given(trial.terms, "p95_ms")
    limit = rounded_if_given(trial.terms, "max_ms", case.terms.max_ms if p95_ms is None else None)
    if limit is None and p95_ms is None:
        return
    tally.unmeasured += bool(case.verdicts and case.ms_unmeasured)
    if case.ms is not None and p95_ms is not None:
        tally.timed += 1
        tally.slow += case.ms > p95_ms
    if case.ms is not None and limit is not None:
        slowest = next((s for s in tally.slowest if s.max_ms == limit), None) or tally.slowest.add(max_ms=limit)
        if case.ms >= slowest.ms:
            slowest.ms, slowest.case_id = case.ms, case.id


def trial_facts(trial: pb.Trial, basis: pb.TrialBasis) -> dict[str, Any]:
    terms = trial.terms
    return {
        **trial_input(trial.tally, trial.start_time.ToDatetime(UTC), basis.time.ToDatetime(UTC)),
        **{name: getattr(trial.tally, name) for name in ("unreported", "unmeasured", "rule_error")},
        "cut_batches": [f"{batch.record_id} ({batch.why})" for batch in trial.tally.cut_batches]
        + [""] * trial.tally.more_cut_batches,  # A message names the first ten, and counts the rest.
        "critical_records": list(basis.critical_records),
        "rolled_back": basis.rolled_back,
        "voided_records": trial.tally.voided_records + basis.decision_voided,
        "slowest": [
            {"case_id": s.case_id, "ms": rounded_up(s.ms), "max_ms": rounded_up(s.max_ms)} for s in trial.tally.slowest
        ],
        "max_hours": rounded_up(terms.max_hours),
        "min_hours": rounded_up(terms.min_hours),
        "p95_ms": rounded_up(terms.p95_ms),
        "rates": rate_facts(trial),
        "min_observations": terms.min_observations,
        "max_failure_rate": rate(terms.max_failure_rate),
        "max_false_refusal_rate": rate(terms.max_false_refusal_rate),
        "promoted": trial.ending == Stage.PROMOTED,
        "stopped": trial.state == Stage.STOPPED,
        "stopped_by_hand": basis.stopped_by_hand,
    }
