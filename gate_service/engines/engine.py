"""What the gate needs of a Rego engine."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from gate_service.policy.rules import Rule
from releasegate import v1 as pb
from releasegate.errors import Unavailable

# The seconds that a policy's own rule has for one batch.
RULE_DEADLINE = 5.0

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
        # What shipped rules have said on this engine. usecases/asking.py keeps it.
        self.remembered: dict[Hashable, dict[str, Any]] = {}

    @abstractmethod
    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """The value of each rule's package on its input."""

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
