"""Evidence that a candidate fails little more often than its control, or more. docs/live.md gives its error rates.

Each piece of work goes to the candidate with the chance `share`. A failure of the candidate counts 1 / share, and one
of the control -1 / (1 - share), so the mean over all work is the difference of the two rates. Bets on that mean grow
to 1 / (1 - confidence) by luck at most 1 - confidence of the time, however often one looks.
"""

import math
from collections.abc import Callable
from typing import Any

from gate_service.facts.numbers import rounded_down, rounded_up
from gate_service.facts.outcomes import total_of
from gate_service.facts.sequential import enough_evidence
from gate_service.facts.trial_rates import without_verdict
from releasegate import v1 as pb

_STAKES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)


def evidence_within(failures: int, of_control: int, total: int, share: float, gap: float) -> float:
    return _mean_winnings(failures, of_control, total, share, lambda z: (gap - z) / (1 / share - gap))


def evidence_worse(failures: int, of_control: int, total: int, share: float) -> float:
    return _mean_winnings(failures, of_control, total, share, lambda z: z * (1 - share))


def _mean_winnings(failures: int, of_control: int, total: int, share: float, gain: Callable[[float], float]) -> float:
    seen = ((failures, 1 / share), (of_control, -1 / (1 - share)), (total - failures - of_control, 0))
    logs = (math.fsum(count * math.log1p(stake * gain(z)) for count, z in seen) for stake in _STAKES)
    return math.fsum(math.exp(min(log, 600)) for log in logs) / len(_STAKES)


def control_facts(trial: pb.Trial) -> dict[str, Any]:
    """Work without a verdict is taken in whichever way speaks against the finding."""
    terms, mine, theirs = trial.terms.control, total_of(trial.tally, less=trial.tally.voided), trial.control
    unknown, their_unknown = without_verdict(trial, mine), without_verdict(trial, theirs)
    judged = mine.verdicts + unknown
    total, work = judged + theirs.verdicts + their_unknown, mine.observations + theirs.observations
    # One arm's batch may have come before the other's, so a finding must also hold at the split that was seen.
    shares = (terms.share, judged / total) if 0 < judged < total else ()
    within = (evidence_within(mine.failures + unknown, theirs.failures, total, s, terms.max_gap) for s in shares)
    worse = (evidence_worse(mine.failures, theirs.failures + their_unknown, total, s) for s in shares)
    spread = math.sqrt(work * terms.share * (1 - terms.share))
    return {
        "within": rounded_down(min(within, default=0)),
        "worse": rounded_down(min(worse, default=0)),
        "enough": rounded_up(enough_evidence(trial.terms.confidence)),
        # In standard errors.
        "split_error": rounded_down(abs(mine.observations - terms.share * work) / spread if work else 0),
        "in_words": {
            "candidate": f"{mine.failures:,} of {mine.verdicts:,}",
            "control": f"{theirs.failures:,} of {theirs.verdicts:,}",
            "work": f"{mine.observations:,} of {work:,}",
            "share": rounded_up(terms.share),
            "limit": rounded_up(terms.max_gap),
        },
    }
