"""When `gate run --rounds` runs its command again."""

import math

from gate_service.cli.printing import write
from gate_service.facts.policy_notes import smallest_drop
from gate_service.facts.statistics import Z_AGAIN, Z
from gate_service.output.words import count_of, printable
from releasegate import v1 as pb


def more_attempts_could_settle(decision: pb.EvaluateResponse) -> bool:
    """No number of attempts makes up for too few cases, for a drop that is shown to be too large, or for a low mean."""
    if {reason.needs for reason in decision.reasons} != {"attempts"}:
        return False
    unsettled = (each for each in decision.comparisons or [decision.comparison] if each.low < -each.max_drop)
    means = (reason for reason in decision.reasons if reason.check == "pass")
    return all(
        smallest_drop(each.pairs, Z_AGAIN) <= each.max_drop and (each.high >= 0 or each.difference > -each.max_drop)
        for each in unsettled
    ) and all(
        each.limit - each.observed <= Z * math.sqrt(each.limit * (1 - each.limit) / decision.summary.attempts)
        for each in means
    )


class Rounds:
    def __init__(self, most: int) -> None:
        self._most, self._attempts = most, 0
        self.done, self.goes_on = 0, False

    def __call__(self, decision: pb.EvaluateResponse) -> bool:
        """Whether this decision is not the last. The same results again add nothing, and end it."""
        gained, self._attempts = decision.summary.attempts - self._attempts, decision.summary.attempts
        self.done += 1
        self.goes_on = self.done < self._most and gained > 0 and more_attempts_could_settle(decision)
        if self.goes_on:
            write(f"gate: round {self.done} of {self._most}: {printable(decision.reasons[0].message)}\n", err=True)
        return self.goes_on

    def tell(self) -> None:
        if self._most > 1:
            left = self._most - self.done
            saved = f", which saved {count_of(left, 'round')} ({left / self._most:.0%} of the cost)" if left else ""
            write(f"gate: stopped after round {self.done} of {self._most}{saved}\n", err=True)
