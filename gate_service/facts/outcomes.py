"""What one observation came to, in a byte. A record keeps these in order, since a watch depends on the order."""

from collections import Counter

from releasegate import v1 as pb

VERDICT, FAILURE, ERROR, FALSE_REFUSAL, REFUSAL_UNREPORTED, TIMED, SLOW, CRITICAL = (1 << bit for bit in range(8))
_COUNTED_AS = {
    "verdicts": VERDICT,
    "failures": FAILURE,
    "errors": ERROR,
    "false_refusals": FALSE_REFUSAL,
    "refusals_unreported": REFUSAL_UNREPORTED,
    "timed": TIMED,
    "slow": SLOW,
}
_COUNTS = tuple(pb.Counts.DESCRIPTOR.fields_by_name)


def counts_of(outcomes: bytes) -> pb.Counts:
    alike = Counter(outcomes)
    sums = {name: sum(count for outcome, count in alike.items() if outcome & bit) for name, bit in _COUNTED_AS.items()}
    return pb.Counts(observations=len(outcomes), **sums)


def total_of(*added: pb.Tally | pb.Counts, less: pb.Tally | pb.Counts | None = None) -> pb.Counts:
    sums = {name: sum(getattr(counts, name) for counts in added) - getattr(less, name, 0) for name in _COUNTS}
    return pb.Counts(**{name: max(0, count) for name, count in sums.items()})


def add_outcomes(counts: pb.Tally | pb.Counts, outcomes: bytes, taken_back: bytes) -> None:
    total = total_of(counts, counts_of(outcomes), less=counts_of(taken_back))
    for name in _COUNTS:
        setattr(counts, name, getattr(total, name))


def says_more(outcome: int, before: int) -> bool:
    """Whether it has a verdict where there was none, or bad news that is new."""
    return bool(outcome & ~before & (VERDICT | FAILURE | FALSE_REFUSAL | CRITICAL))
