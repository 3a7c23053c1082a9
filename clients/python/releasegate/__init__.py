"""The release gate's Python client. The messages are in `releasegate.v1`."""

from typing import TYPE_CHECKING, Any

from releasegate.api import GateApi, is_eligible
from releasegate.errors import GateError
from releasegate.v1 import Candidate, EvaluateRequest, EvaluateResponse, Measurement

if TYPE_CHECKING:
    from releasegate.client import GateClient

__all__ = [
    "Candidate",
    "EvaluateRequest",
    "EvaluateResponse",
    "GateApi",
    "GateClient",
    "GateError",
    "Measurement",
    "is_eligible",
]


def __getattr__(name: str) -> Any:
    # Loading gRPC would slow every pytest run that has the plugin, and every in-process command.
    if name == "GateClient":
        from releasegate.client import GateClient

        return GateClient
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
