"""JSON lines for machines: the audit events, and the server's own log."""

import sys
from typing import Any, Protocol, TextIO


class Log(Protocol):
    def info(self, event: str, **fields: Any) -> Any: ...
    def warning(self, event: str, **fields: Any) -> Any: ...
    def error(self, event: str, **fields: Any) -> Any: ...


class Silent:
    """For in-process commands, whose standard error belongs to a person."""

    def info(self, event: str, **fields: Any) -> None:
        pass

    warning = error = info


def json_log(stream: TextIO | None = None, *, stamped: bool = True) -> Log:
    """Audit events are not `stamped`: they have their record's time, and a fixed set of keys."""
    import structlog

    stamps: list[Any] = [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso", key="time")]
    processors = [*(stamps if stamped else []), structlog.processors.JSONRenderer()]
    log: Log = structlog.wrap_logger(structlog.WriteLogger(stream or sys.stderr), processors=processors).bind()
    return log
