"""Attempts that depend on results gain nothing.

A harness that repeats only what failed gives a bad case more chances than a good one. So in a mean or a comparison,
no case counts more attempts than some case without a failure has, and what it loses is its passes.
"""

from collections import defaultdict
from collections.abc import Collection

from gate_service.facts.cases import Facts
from gate_service.facts.comparison import Results
from gate_service.policy.policy import Policy


def most_that_count(results: Collection[tuple[int, int]]) -> int:
    """Of cases that have these passes and attempts."""
    clean = [attempts for passes, attempts in results if passes == attempts > 0]
    return max(clean) if clean else min((attempts for _, attempts in results if attempts), default=0)


def limit_attempts(policy: Policy, required: list[Facts]) -> None:
    """Gives each case its surplus."""
    if len({case.attempts for case in required}) < 2:
        return
    groups = defaultdict(list)
    apart = set(filter(policy.judged_apart, policy.groups))
    for case in required:
        groups[case.terms.group if case.terms.group in apart else ""].append(case)
    for members in groups.values():
        most = most_that_count({(case.passes, case.attempts) for case in members})
        for case in members:
            case.surplus = max(0, case.attempts - most)


def fair_results(policy: Policy, results: Results) -> Results:
    """A baseline's passes and verdicts, counted as a candidate's are."""
    if len({verdicts for _, verdicts in results.values()}) < 2:
        return results
    groups = defaultdict[str, dict[str, tuple[int, int]]](dict)
    for case, result in results.items():
        group = policy.group_of(case)
        groups[group if policy.judged_apart(group) else ""][case] = result
    return {case: result for members in groups.values() for case, result in without_surplus(members).items()}


def without_surplus(results: Results) -> Results:
    most = most_that_count(set(results.values()))
    return {case: (max(0, passes - max(0, made - most)), min(made, most)) for case, (passes, made) in results.items()}
