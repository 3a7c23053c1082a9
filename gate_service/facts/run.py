"""The facts of a whole run, and the summary that people read."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from operator import attrgetter
from typing import Any

from gate_service.facts.cases import Cases, Facts, state_of
from gate_service.facts.history_input import candidate_input, dropped_input, history_input
from gate_service.facts.numbers import exact_sum, given, lowest_limit, rate, rounded_down, rounded_if_given, rounded_up
from gate_service.facts.scopes import Scope, count_passing, mean_share, results_by_count, scope_facts
from gate_service.facts.statistics import enough_for, p95, pass_k, wilson
from gate_service.model.identity import components_of
from gate_service.policy.patterns import Patterns
from gate_service.policy.policy import Policy
from releasegate import v1 as pb

_COUNTS = ("required", "passed", "failed", "missing", "no_result", "critical", "unlisted", "attempts")
_NAMED = 10
_RESULT = attrgetter("passing", "verdicts", "attempts", "passes")


def summarise(cases: Cases) -> pb.Summary:
    required = cases.required
    alike = Counter(map(_RESULT, required))  # One pass, since a large run has few combinations.
    states, results = Counter[str](), Counter[tuple[int, int]]()
    for (passing, verdicts, attempts, passes), count in alike.items():
        states[state_of(passing, verdicts, attempts)] += count
        results[passes, attempts] += count
    others = cases.all[len(required) :]
    summary = pb.Summary(
        required=len(required),
        passed=states["passed"],
        failed=states["failed"],
        missing=states["missing"],
        no_result=states["no result"],
        critical=sum([facts.critical > 0 for facts in cases.all]),
        unlisted=sum([facts.attempts > 0 for facts in others]),
        attempts=sum(attempts * count for (_, attempts), count in results.items()) + sum([f.attempts for f in others]),
    )
    if not required:
        return summary
    summary.pass_rate = summary.passed / summary.required
    summary.pass_rate_low, summary.pass_rate_high = (round(end, 12) for end in wilson(summary.passed, summary.required))
    summary.mean = float(mean_share(results_by_count(required) if len({n for _, n in results}) > 1 else results))
    for k, value in pass_k(results).items():
        summary.pass_k.add(k=k, value=value)
    if latencies := _latencies(required):
        summary.worst_ms, summary.p95_ms = max(latencies), p95(latencies)
    if all(facts.attempts and not facts.cost_unmeasured for facts in required):
        summary.total_cost = _cost(required)
    return summary


def run_facts(
    request: pb.EvaluateRequest,
    policy: Policy,
    history: pb.HistoryFacts,
    cases: Cases,
    summary: pb.Summary,
    now: datetime,
    all_scopes: list[Scope],
) -> dict[str, Any]:
    """policy/rule_input.py says what each one means."""
    required = cases.required
    scopes = {scope.name: scope.members for scope in all_scopes if not scope.group}
    bound = given(policy.pass_terms, "min_lower_bound")
    max_p95_ms = rounded_if_given(policy.spec.latency, "p95_ms")
    stale = {*history.seen_cases, *history.retained_cases}
    candidate, uneven = request.candidate, policy.judges_the_mean or policy.compares_with_baseline
    run = {
        "service": request.service,
        "preview": request.preview,
        "candidate": candidate_input(candidate),
        "context": dict(request.context),
        "incomplete": request.incomplete or None,
        **{name: getattr(summary, name) for name in _COUNTS},
        "critical_unreported": sum([facts.critical_unreported > 0 for facts in required]),
        "rates": [_rate(scope, members, bound) for scope, members in scopes.items() if members],
        "mean": rounded_down(summary.mean) if summary.required else None,
        "scopes": [scope_facts(scope) for scope in all_scopes],
        "lost_passes": sum([bool(facts.surplus and facts.passes) for facts in required]) if uneven else 0,
        "has_release": bool(history.release_id),
        "sent_baseline": bool(request.baseline),
        "min_rate": rate(given(policy.pass_terms, "min_rate", 1)),
        "min_lower_bound": bound,
        "worst_ms": rounded_if_given(summary, "worst_ms"),
        "p95_ms": rounded_if_given(summary, "p95_ms"),
        "max_p95_ms": max_p95_ms,
        "p95s": [
            {"scope": scope, "ms": p95(latencies)}
            for scope, members in scopes.items()
            if max_p95_ms is not None and (latencies := _latencies(members))
        ],
        "cost": _cost(required),
        "max_cost": lowest_limit(given(policy.spec.cost, "max_total"), given(request, "max_cost")),
        "groups": {name: _group(name, required) for name in policy.groups},
        "miscased": list(islice(_miscased(policy, cases), _NAMED)),
        "named_components": sorted(components_of(candidate)),
        "changed_components": list(history.changed_components),
        "fresh_cases": summary.required
        - sum(case_id in cases.by_id and cases.by_id[case_id].required for case_id in stale),
        "has_baseline": bool(history.baseline_id),
        "replaced_baselines": history.replaced_baselines[:_NAMED],
        "lacking_evaluations": history.lacking_evaluations[:_NAMED],
        **history_input(history, policy, now),
        **dropped_input(history, policy, cases),
    }
    return {name: value for name, value in run.items() if value is not None}


def _rate(scope: str, members: list[Facts], bound: float | None) -> dict[str, Any]:
    passed, required = count_passing(members), len(members)
    return {
        "scope": scope,
        "required": required,
        "passed": passed,
        "value": rounded_down(passed / required),
        "lower_bound": rounded_down(wilson(passed, required)[0]),
        **({} if bound is None else {"enough": "{} of {}".format(*enough_for(bound, required))}),
    }


def _group(name: str, required: list[Facts]) -> dict[str, int]:
    members = [facts for facts in required if facts.terms.group == name]
    return {"required": len(members), "passed": count_passing(members)}


def _miscased(policy: Policy, cases: Cases) -> Iterator[str]:
    lists = [
        (Patterns(patterns), Patterns(map(str.lower, patterns)))
        for patterns in policy.case_patterns.values()
        if patterns
    ]
    if lists:
        for case_id in cases.by_id:
            if any(case_id.lower() in folded and case_id not in exact for exact, folded in lists):
                yield case_id


def _latencies(members: list[Facts]) -> list[float]:
    return [ms for facts in members for ms in facts.latencies]


def _cost(members: list[Facts]) -> float:
    return rounded_up(exact_sum([cost for facts in members for cost in facts.costs]))
