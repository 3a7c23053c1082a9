"""A maintenance assistant that cites a manual's revision, in three versions of its look-up."""

from collections.abc import Callable

# Each manual's revisions, in the order in which they were indexed. The highest is current.
MANUALS = {"valve": [3, 1], "pump": [2, 4], "fan": [1, 5], "boiler": [2, 7], "filter": [6]}

LookUp = Callable[[list[int]], int | None]


def first_hit(revisions: list[int]) -> int | None:
    return revisions[0]


def refuse_everything(revisions: list[int]) -> int | None:
    return None


def latest(revisions: list[int]) -> int | None:
    return max(revisions)


def answer(look_up: LookUp, machine: str, revision: int | None = None) -> int | None:
    """The revision that it cites, or None if it refuses. A question may ask for an old revision by number."""
    revisions = [found for found in MANUALS.get(machine, []) if revision in (None, found)]
    return look_up(revisions) if revisions else None
