"""A run's cases, paired with those of a baseline."""

import heapq
import math
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gate_service.facts import paired
from gate_service.facts.cases import Facts
from gate_service.facts.numbers import rounded_down, rounded_up
from gate_service.facts.statistics import Z_AGAIN, Z
from gate_service.model.measurements import has_verdict, listed_id
from releasegate import v1 as pb

# By case: a baseline's passes and verdicts. Attempts without a verdict are left out, so they cannot lower the bar.
Results = Mapping[str, tuple[int, int]]
# Each case's ID, and its share of passes.
Shares = Iterable[tuple[str, float]]

_NAMED = 20


def results_of(measurements: Iterable[pb.Measurement], listed: Container[str] = ()) -> Results:
    results: dict[str, tuple[int, int]] = {}
    for attempt in filter(has_verdict, measurements):
        passes, verdicts = results.get(case_id := listed_id(attempt, listed), (0, 0))
        results[case_id] = passes + attempt.passed, verdicts + 1
    return results


def shares_of(cases: Iterable[Facts]) -> Shares:
    return ((facts.id, passes / (attempts or 1)) for facts in cases for passes, attempts in [facts.counted])


@dataclass
class Pairing:
    comparison: pb.Comparison
    differences: paired.Differences

    def facts(self, max_drop: float) -> dict[str, Any]:
        found = self.comparison
        return {
            "pairs": found.pairs,
            "least": rounded_down(-max_drop),
            "difference": round(found.difference, 4),
            "low": rounded_down(found.low),
            "high": rounded_up(found.high),
            "in_words": in_points(found),
            "to_settle": self._to_settle(max_drop) if found.pairs and found.low < -max_drop else "",
        }

    def _to_settle(self, max_drop: float) -> str:
        cases, times = (
            paired.cases_needed(self.differences, max_drop, Z_AGAIN if self.comparison.confidence else Z),
            paired.attempts_needed(self.differences, max_drop, Z_AGAIN),
        )
        if cases is None:
            return "no number of cases would settle it"
        more = f"about {max(1, cases - self.comparison.pairs):,} more cases"
        return f"{more}, or {times} times the attempts, would settle it" if times else f"{more} would settle it"


def in_points(comparison: pb.Comparison) -> str:
    """With enough decimals to tell the interval's ends from what they are compared with."""
    low, high, least = 100 * comparison.low, 100 * comparison.high, -100 * comparison.max_drop
    places = next((n for n in range(1, 8) if round(low, n) != round(least, n) and round(high, n)), 1)
    level = f"{comparison.confidence or 0.95:.0%}"
    return (
        f"{100 * comparison.difference:+.{places}f} points ({level} interval {low:+.{places}f} to {high:+.{places}f})"
    )


def pair(shares: Shares, baseline: Results, *, looking_again: bool = False) -> Pairing:
    """Each run that is added is another look, which a wider interval pays for."""
    counts: Counter[tuple[float, float]] = Counter()
    changed: list[tuple[str, float, float]] = []
    before = {result: result[0] / result[1] for result in set(baseline.values())}
    for case_id, share in shares:
        if result := baseline.get(case_id):
            counts[share, was := before[result]] += 1
            if was != share:
                changed.append((case_id, share, was))
    if not (pairs := counts.total()):
        return Pairing(pb.Comparison(), {})
    differences: Counter[float] = Counter()
    for (share, was), count in sorted(counts.items()):
        differences[round(share - was, 14)] += count
    low, high = paired.interval(differences, Z_AGAIN if looking_again else Z)
    failing = [case_id for case_id, _, was in changed if was == 1]
    passing = [case_id for case_id, share, _ in changed if share == 1]
    most = heapq.nsmallest(_NAMED, changed, key=lambda case: (-abs(case[1] - case[2]), case[1], case[0]))
    comparison = pb.Comparison(
        pairs=pairs,
        mean=round(math.fsum(share * count for (share, _), count in counts.items()) / pairs, 12),
        baseline_mean=round(math.fsum(was * count for (_, was), count in counts.items()) / pairs, 12),
        difference=round(paired.mean_of(differences), 12) + 0.0,
        low=round(low, 9) + 0.0,
        high=round(high, 9) + 0.0,
        changed=[pb.Comparison.Case(id=case_id, share=share, baseline_share=was) for case_id, share, was in most],
        newly_failing=heapq.nsmallest(_NAMED, failing),
        newly_failing_count=len(failing),
        newly_passing=heapq.nsmallest(_NAMED, passing),
        newly_passing_count=len(passing),
        confidence=0.99 if looking_again else None,
    )
    return Pairing(comparison, differences)
