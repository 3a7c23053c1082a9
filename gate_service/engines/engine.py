"""What the gate needs of a Rego engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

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


class Engine(Protocol):
    # The most cases that one input should have.
    batch_size: int

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """The value of each rule's package on its input."""

    def describe(self) -> pb.Engine: ...

    def check(self) -> None:
        """Raises Unavailable unless the engine works."""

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
