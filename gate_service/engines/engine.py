"""What the gate needs of a Rego engine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gate_service.policy.rules import Rule
from releasegate import v1 as pb
from releasegate.errors import Unavailable

# The seconds that a policy's own rule has for one batch.
RULE_DEADLINE = 5.0

_SMALL, _MAX_KEY_LENGTH, _MOST_REMEMBERED = 12, 2000, 4096

Job = tuple[Rule, dict[str, Any]]


@dataclass(frozen=True)
class Failure:
    """The rule is at fault, which holds. An engine that is at fault raises Unavailable instead."""

    cause: str
    line: int | None = None


Result = dict[str, Any] | Failure


class Engine(ABC):
    # The most cases that one input should have.
    batch_size: int

    def __init__(self) -> None:
        self._remembered: dict[tuple[Rule, str], Result] = {}

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """The value of each rule's package on its input.

        Shipped rules are pure, and most see the same few counts in run after run, so small answers are remembered.
        A verdict still asks the engine, even if for nothing, so that a dead one never seems to have decided.
        """
        keys = [
            (rule, repr(facts)) if rule.trusted and len(facts.get("cases", ())) <= _SMALL else None
            for rule, facts in jobs
        ]
        known = [self._remembered.get(key) if key else None for key in keys]
        new = [job for job, result in zip(jobs, known, strict=True) if result is None]
        fresh = iter(self.evaluate(new) if new or any(rule.check for rule, _ in jobs) else ())
        results = [next(fresh) if result is None else result for result in known]
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        for key, result in zip(keys, results, strict=True):
            if key and len(key[1]) <= _MAX_KEY_LENGTH and not isinstance(result, Failure):
                self._remembered[key] = result
        return results

    @abstractmethod
    def evaluate(self, jobs: Sequence[Job]) -> list[Result]: ...

    @abstractmethod
    def describe(self) -> pb.Engine: ...

    @abstractmethod
    def check(self) -> None:
        """Raises Unavailable unless the engine works."""

    @abstractmethod
    def close(self) -> None: ...


def open_engine(name: str, opa_url: str | None = None) -> Engine:
    """Each engine is slow to import, so only the chosen one is."""
    if name == "opa" or opa_url:
        from gate_service.engines.opa import OpaEngine

        return OpaEngine(opa_url)
    try:
        from gate_service.engines.embedded import EmbeddedEngine
    except OSError as error:
        raise Unavailable(f"the embedded engine cannot load ({error}); on Debian, install libatomic1") from None
    return EmbeddedEngine()
