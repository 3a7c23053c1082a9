"""A release's rates, watched for a rise. docs/live.md gives the error rates.

A test on all observations since the promotion would be slow to see a change after many good ones. A Shiryaev-Roberts
statistic adds up the evidence for a change at every point so far.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from gate_service.facts import outcomes
from gate_service.facts.numbers import rounded_down, rounded_up
from gate_service.facts.trial_rates import SLOW_SHARE
from releasegate import v1 as pb

# The rates that are supposed, as multiples of the limit's odds.
_MULTIPLES = (1.5, 2, 4, 8)
_LARGEST = 1e200
MOST_MODELS = 20
# By name: what makes an observation bad, what it must have to count, and the two counts.
_RATES = {
    "failures": (outcomes.FAILURE, outcomes.VERDICT, "failures", "verdicts"),
    "false refusals": (outcomes.FALSE_REFUSAL, outcomes.VERDICT, "false_refusals", "verdicts"),
    "slow": (outcomes.SLOW, outcomes.VERDICT | outcomes.TIMED, "slow", "timed"),
}


def detectors_for(terms: pb.TrialTerms, tally: pb.Tally) -> list[pb.Watch.Detector]:
    limits = {
        "failures": terms.max_failure_rate,
        "false refusals": terms.max_false_refusal_rate,
        "slow": SLOW_SHARE if terms.HasField("p95_ms") else 0,
    }
    if terms.HasField("control") and terms.max_failure_rate == 1 and tally.verdicts:
        limits["failures"] = round(tally.failures / tally.verdicts + terms.control.max_gap, 6)
    return [pb.Watch.Detector(name=name, limit=limit) for name, limit in limits.items() if 0 < limit < 1]


def advance(detector: pb.Watch.Detector, are_bad: Sequence[bool]) -> None:
    limit = detector.limit
    rates = [odds / (1 + odds) for odds in (multiple * limit / (1 - limit) for multiple in _MULTIPLES)]
    factors = ([(1 - rate) / (1 - limit) for rate in rates], [rate / limit for rate in rates])
    ratios, peak = list(detector.ratios) or [0.0] * len(rates), detector.peak * len(rates)
    for is_bad in are_bad:
        ratios = [min((ratio + 1) * factor, _LARGEST) for ratio, factor in zip(ratios, factors[is_bad], strict=True)]
        peak = max(peak, ratios[0] + ratios[1] + ratios[2] + ratios[3])
    detector.ratios[:], detector.peak = ratios, peak / len(rates)


def add_to_watch(watch: pb.Watch, observed: pb.Observed, now: datetime) -> None:
    outcomes.add_outcomes(watch.counts, observed.outcomes, observed.taken_back)
    for detector in watch.detectors:
        bad, needed, *_ = _RATES[detector.name]
        advance(detector, [bool(outcome & bad) for outcome in observed.outcomes if outcome & needed == needed])
    # If its trial saw no model, the first that answer are taken to be the ones that it had.
    watch.models.extend(() if watch.models else observed.models)
    watch.new_models[:] = sorted({*watch.new_models, *observed.models}.difference(watch.models))[:MOST_MODELS]
    watch.last_time.FromDatetime(now)


def start_afresh(watch: pb.Watch, now: datetime) -> None:
    """After a manager has looked into its alarms."""
    for detector in watch.detectors:
        detector.ClearField("ratios")
        detector.peak = 0
    watch.models.extend(watch.new_models)
    watch.ClearField("new_models")
    watch.last_time.FromDatetime(now)


def watched_rates(watch: pb.Watch) -> list[pb.TrialRate]:
    return [
        pb.TrialRate(name=d.name, count=getattr(watch.counts, bad), total=getattr(watch.counts, of), limit=d.limit)
        for d in watch.detectors
        for *_, bad, of in [_RATES[d.name]]
    ]


def watch_facts(watch: pb.Watch, now: datetime) -> dict[str, Any]:
    return {
        "detectors": [
            {"name": rate.name, "peak": rounded_down(each.peak), "limit": rounded_up(rate.limit)}
            | {"count": rate.count, "total": rate.total}
            for each, rate in zip(watch.detectors, watched_rates(watch), strict=True)
        ],
        "new_models": list(watch.new_models),
        "silent_minutes": rounded_down((now - watch.last_time.ToDatetime(UTC)) / timedelta(minutes=1)),
    }
