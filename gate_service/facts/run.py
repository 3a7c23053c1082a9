"""The facts of a whole run, and the summary that people read."""

from collections import Counter
from datetime import datetime
from itertools import chain
from typing import Any

from gate_service.facts.cases import Case
from gate_service.facts.numbers import exact_sum, given, rate, rounded_down, rounded_up, stricter
from gate_service.facts.statistics import enough_for, p95, pass_k, wilson
from gate_service.policy.policy import Policy
from releasegate import v1 as pb


def case_state(case: Case) -> str:
    return "passed" if case.passing else "failed" if case.verdicts else "no result" if case.attempts else "missing"


def summarise(cases: list[Case]) -> pb.Summary:
    required = [case for case in cases if case.required]
    states = Counter(map(case_state, required))
    summary = pb.Summary(
        required=len(required),
        passed=states["passed"],
        failed=states["failed"],
        missing=states["missing"],
        no_result=states["no result"],
        critical=sum(1 for case in cases if case.critical),
        unlisted=sum(1 for case in cases[len(required) :] if case.attempts),
        attempts=sum(case.attempts for case in cases),
    )
    if not required:
        return summary
    summary.pass_rate = summary.passed / len(required)
    summary.pass_rate_low, summary.pass_rate_high = (round(end, 12) for end in wilson(summary.passed, len(required)))
    for k, value in pass_k(Counter((case.passes, case.attempts) for case in required)).items():
        summary.pass_k.add(k=k, value=value)
    if latencies := _latencies(required):
        summary.worst_ms, summary.p95_ms = max(latencies), p95(latencies)
    if all(case.attempts and not case.cost_unmeasured for case in required):
        summary.total_cost = _cost(required)
    return summary


def run_facts(
    request: pb.EvaluateRequest,
    policy: Policy,
    history: pb.HistoryFacts,
    cases: list[Case],
    summary: pb.Summary,
    now: datetime,
) -> dict[str, Any]:
    """docs/rule-input.md says what each one means."""
    required = cases[: summary.required]
    scopes = {"required cases": required}
    if 0 < len(policy.required) < len(required):
        own = set(policy.required)
        scopes["policy's own cases"] = [case for case in required if case.id in own]
    bound = given(policy.pass_terms, "min_lower_bound")
    stale = {*history.seen_cases, *history.retained_cases}
    candidate = request.candidate
    facts = {
        "time": now.timestamp(),
        "service": request.service,
        "preview": request.preview,
        "candidate": {"name": candidate.name, "digest": candidate.digest, "components": dict(candidate.components)},
        "context": dict(request.context),
        "incomplete": request.incomplete or None,
        **{name: getattr(summary, name) for name in _COUNTS},
        "critical_unreported": sum(1 for case in required if case.critical_unreported),
        "rates": [_rate(scope, members, bound) for scope, members in scopes.items() if members],
        "min_rate": rate(given(policy.pass_terms, "min_rate", 1)),
        "min_lower_bound": bound,
        "worst_ms": stricter(given(summary, "worst_ms")),
        "p95s": [{"scope": scope, "ms": p95(ms)} for scope, members in scopes.items() if (ms := _latencies(members))],
        "max_p95_ms": stricter(given(policy.spec.latency, "p95_ms")),
        "cost": stricter(summary.total_cost) if summary.HasField("total_cost") else _cost(required),
        "max_cost": stricter(given(policy.spec.cost, "max_total"), given(request, "max_cost")),
        "groups": {name: _group(name, required) for name in policy.groups},
        "named_components": sorted(name for name, version in candidate.components.items() if version.strip()),
        "changed_components": list(history.changed_components),
        "fresh_cases": sum(1 for case in required if case.id not in stale) if stale else len(required),
        "has_baseline": bool(history.baseline_id),
        "history": {
            "critical_records": list(history.critical_records),
            "voided_records": list(history.voided_records),
            "open_effects": list(history.open_effects),
            "rolled_back": history.rolled_back,
            "earlier_holds": history.earlier_holds,
        },
    }
    return {name: value for name, value in facts.items() if value is not None}


_COUNTS = ("required", "passed", "failed", "missing", "no_result", "critical", "unlisted", "attempts")


def _rate(scope: str, cases: list[Case], bound: float | None) -> dict[str, Any]:
    passed = sum(case.passing for case in cases)
    facts = {
        "scope": scope,
        "required": len(cases),
        "passed": passed,
        "value": rounded_down(passed / len(cases)),
        "lower_bound": rounded_down(wilson(passed, len(cases))[0]),
    }
    if bound is not None:
        facts["enough"] = "{} of {}".format(*enough_for(bound, len(cases)))
    return facts


def _group(name: str, required: list[Case]) -> dict[str, int]:
    members = [case for case in required if case.terms.group == name]
    return {"required": len(members), "passed": sum(case.passing for case in members)}


def _latencies(cases: list[Case]) -> list[float]:
    return list(chain.from_iterable(map(Case.latencies, cases)))


def _cost(cases: list[Case]) -> float:
    return rounded_up(exact_sum(chain.from_iterable(map(Case.costs, cases))))
