"""The rates of a trial, and the evidence that each is within its limit or beyond it."""

import math
from typing import Any

from gate_service.facts import sequential
from gate_service.facts.numbers import rate, rounded_down, rounded_up
from gate_service.facts.outcomes import total_of
from releasegate import v1 as pb

# The share of observations that may be slower than trial.p95_ms.
SLOW_SHARE = 0.05


def carried_into(trial: pb.Trial, earlier: list[pb.Trial]) -> pb.Counts:
    """A restart must be no second draw."""
    carried = []
    for other in earlier:
        carried.append(counts := total_of(other.tally, less=other.tally.voided))
        if other.terms.p95_ms != trial.terms.p95_ms:
            counts.timed = counts.slow = 0
    return total_of(*carried)


def without_verdict(trial: pb.Trial, counts: pb.Counts) -> int:
    """With the work that has no grade beyond the declared share, and what chance could explain."""
    if not trial.HasField("graded"):
        return counts.errors
    expected = trial.graded * counts.observations
    return max(counts.errors, math.floor(expected - 3 * math.sqrt(expected * (1 - trial.graded))) - counts.verdicts)


def rate_facts(trial: pb.Trial) -> dict[str, dict[str, Any]]:
    voided = trial.tally.voided if trial.facts_version >= 3 else None
    terms, counts = trial.terms, total_of(trial.tally, trial.carried, less=voided)
    unknown, said = without_verdict(trial, counts), counts.verdicts - counts.refusals_unreported
    rates = {
        "failures": _rate("failures", counts.failures, counts.verdicts, terms.max_failure_rate, terms, unknown),
        "false_refusals": _rate("false refusals", counts.false_refusals, said, terms.max_false_refusal_rate, terms),
    }
    if terms.HasField("p95_ms"):
        rates["slow"] = _rate("slow", counts.slow, counts.timed, SLOW_SHARE, terms)
    return rates


def as_message(facts: dict[str, Any]) -> pb.TrialRate:
    name, limit = facts["in_words"]["name"], facts["limit"]["value"]
    return pb.TrialRate(
        name=name, count=facts["count"], total=facts["total"], limit=limit, remaining=facts.get("remaining")
    )


def _rate(name: str, bad: int, total: int, limit: float, terms: pb.TrialTerms, unknown: int = 0) -> dict[str, Any]:
    """An observation whose result is `unknown` counts as bad towards ready, and not at all towards a stop."""
    words = {"name": name, "count": bad, "total": total, "outlook": ""}
    facts = {"count": bad, "total": total, "limit": rate(limit), "in_words": words}
    if not (terms.HasField("confidence") and 0 < limit < 1):
        return facts
    total = max(total, bad)  # A false refusal need not have a verdict.
    worst, of = bad + unknown, total + unknown
    # Near the limit the rate so far would take for ever, so the estimate is then for clean observations.
    so_far = worst / of if worst < 0.75 * limit * of else 0
    remaining = sequential.observations_needed(worst, of, limit, terms.confidence, so_far)
    words |= {
        "count": worst,
        "total": of,
        "outlook": f"; about {remaining:,} more {'like these' if so_far else 'clean ones'} would",
    }
    return facts | {
        "within": rounded_down(sequential.evidence_within(worst, of, limit)),
        "beyond": rounded_down(sequential.evidence_beyond(bad, total, limit)),
        "enough": rounded_up(sequential.enough_evidence(terms.confidence)),
        "remaining": remaining,
    }
