"""The geometry of the plots. Places are in percent, so that labels keep their size on a narrow screen."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from releasegate import v1 as pb

_SLOWEST_SHOWN = 8


@dataclass(frozen=True)
class Bar:
    label: str
    ms: float
    limit: float | None
    is_case: bool = True

    @property
    def over(self) -> bool:
        return self.limit is not None and self.ms > self.limit


def latency_bars(found: pb.GetDecisionResponse) -> list[Bar]:
    """The p95, and then the slowest required cases, those over their limit first."""
    timed = (
        Bar(case.id, case.ms, case.max_ms if case.HasField("max_ms") else None)
        for case in found.cases
        if case.required and case.HasField("ms")
    )
    bars = heapq.nsmallest(_SLOWEST_SHOWN, timed, key=lambda bar: (not bar.over, -bar.ms))
    limit = found.max_p95_ms if found.HasField("max_p95_ms") else None
    p95 = Bar("p95 of all attempts", found.decision.summary.p95_ms, limit, is_case=False)
    return [p95, *bars] if bars and (limit is not None or len(bars) > 1) else bars


def share_of_widest(ms: float, bars: Sequence[Bar]) -> float:
    return round(98 * ms / max(1e-9, *(max(bar.ms, bar.limit or 0) for bar in bars)), 2)


@dataclass(frozen=True)
class Point:
    # In any unit that grows to the right.
    at: float
    value: float
    label: str
    bad: bool = False
    limit: float | None = None


@dataclass(frozen=True)
class Series:
    title: str
    # Each point with its x and y.
    points: list[tuple[Point, float, float]]
    # Each gridline's y and label.
    ticks: list[tuple[float, str]]
    # From x to x, at y.
    limits: list[tuple[float, float, float]]
    in_words: Callable[[float], str]
    # The x and y of a second line, to compare with.
    beside: list[tuple[float, float]]


def series(
    title: str,
    points: Sequence[Point],
    in_words: Callable[[float], str],
    most: float = math.inf,
    beside: Sequence[Point] = (),
) -> Series | None:
    if not points:
        return None
    highest = max(max(point.value, point.limit or 0) for point in (*points, *beside)) or min(most, 1)
    magnitude = 10.0 ** math.floor(math.log10(max(highest, 1e-9)))
    top = min(
        most, next((magnitude * n for n in (1.2, 1.6, 2, 3, 4, 6, 8, 10, 12) if magnitude * n > highest), highest)
    )
    first, last = (pick(point.at for point in (*points, *beside)) for pick in (min, max))

    def x_of(at: float) -> float:
        return round(3 + 94 * (at - first) / (last - first), 2) if last > first else 50

    def y_of(value: float) -> float:
        return round(95 - 90 * min(value / top, 1), 2)

    placed = [(point, x_of(point.at), y_of(point.value)) for point in points]
    # A point's limit reaches halfway to its neighbours.
    edges = [0, *(round((left[1] + right[1]) / 2, 2) for left, right in pairwise(placed)), 100]
    limits: list[tuple[float, float, float]] = []
    for point, (start, end) in zip(points, pairwise(edges), strict=True):
        if point.limit is not None:
            goes_on = limits and limits[-1][1:] == (start, y_of(point.limit))
            limits.append((limits.pop()[0] if goes_on else start, end, y_of(point.limit)))
    ticks = [(y_of(top * n / 2), in_words(top * n / 2)) for n in range(3)]
    return Series(title, placed, ticks, limits, in_words, [(x_of(each.at), y_of(each.value)) for each in beside])


def way_to(evidence: float, enough: float) -> float:
    """How far the evidence has come, in percent. It grows by multiplying, so the scale is logarithmic."""
    return round(100 * min(math.log(max(evidence, 1)) / math.log(enough), 1), 1) if enough > 1 else 0


@dataclass(frozen=True)
class Interval:
    """Each is a place on the x axis."""

    low: float
    middle: float
    high: float
    allowed: float | None
    # Each gridline's place and its points.
    ticks: list[tuple[float, float]]


def interval_plot(comparison: pb.Comparison) -> Interval:
    least, most = 100 * min(comparison.low, -comparison.max_drop, 0), 100 * max(comparison.high, 0)
    step = next(step for step in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50) if 5 * step >= most - least)
    first, last = math.ceil(least / step) - 1, math.floor(most / step) + 1

    def place(share: float) -> float:
        return round(10 + 80 * (100 * share / step - first) / (last - first), 2)

    return Interval(
        place(comparison.low),
        place(comparison.difference),
        place(comparison.high),
        place(-comparison.max_drop) if comparison.HasField("max_drop") else None,
        [(place(n * step / 100), n * step) for n in range(first, last + 1)],
    )
