"""The difference between two builds, measured on the same cases. docs/noisy-agents.md gives its error rates.

The interval is Tango's score interval for paired proportions, extended to shares of attempts through the same
constrained maximum likelihood. A normal interval will not do: when all cases tie, it has no width.
"""

import math
from collections.abc import Callable, Mapping

from gate_service.facts.statistics import Z

# How many cases have each difference of shares, from -1 to 1.
Differences = Mapping[float, float]

_HALVINGS = 48


def mean_of(differences: Differences) -> float:
    return math.fsum(value * count for value, count in differences.items()) / sum(differences.values())


def interval(differences: Differences, z: float = Z) -> tuple[float, float]:
    """Of the mean difference."""
    return low_end(differences, z), -low_end(_mirrored(differences), z)


def cases_needed(differences: Differences, max_drop: float, enough: float = Z) -> int | None:
    """About how many cases like these would show that the drop is allowed, or else that there is a drop."""
    mean = mean_of(differences)
    z = _z(differences, -max_drop) if mean > -max_drop + 1e-9 else _z(_mirrored(differences), 0)
    return math.ceil(sum(differences.values()) * (enough / z) ** 2) if z > 1e-6 else None


def attempts_needed(differences: Differences, max_drop: float, enough: float = Z) -> int | None:
    """About how many times the attempts would show that the drop is allowed, if the spread is all noise."""
    mean = mean_of(differences)
    if mean > -max_drop:
        for times in (2, 3, 5, 10, 20):
            calmer = {mean + (value - mean) / math.sqrt(times): count for value, count in differences.items()}
            if _z(calmer, -max_drop) >= enough:
                return times
    return None


def _mirrored(differences: Differences) -> Differences:
    return {-value: count for value, count in differences.items()}


def low_end(differences: Differences, z: float = Z) -> float:
    mean = mean_of(differences)
    return -1.0 if mean <= -1 else _last_true(lambda supposed: _z(differences, supposed) >= z, -1, mean)


def _z(differences: Differences, supposed: float) -> float:
    """How many standard errors the mean lies above a supposed true difference."""
    cases, room = sum(differences.values()), 1 + supposed
    if room <= 0:
        return math.inf
    gaps = [(value - supposed, count) for value, count in differences.items()]
    tilt = _last_true(lambda t: sum(count * gap / max(1 + t * gap, 1e-300) for gap, count in gaps) > 0, 0, 1 / room)
    weights = [(count / (cases * max(1 + tilt * gap, 1e-300)), gap) for gap, count in gaps]
    # The weight that is left belongs to a case that went from pass to fail, though none was seen.
    variance = sum(weight * gap**2 for weight, gap in weights) + max(0, 1 - sum(w for w, _ in weights)) * room**2
    return (mean_of(differences) - supposed) / math.sqrt(variance / cases) if variance > 0 else 0.0


def _last_true(holds: Callable[[float], bool], low: float, high: float) -> float:
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low
