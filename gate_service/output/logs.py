"""JSON lines for machines: the audit events, and the server's own log."""

import contextlib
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


def server_log() -> Log:
    """A full disk must not turn a refusal into a crash, so a line that cannot be written is dropped."""
    import structlog

    stamps = structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso", key="time")
    return _json_log(_Lossy(), *stamps)


def audit_log(file: TextIO | None) -> Log:
    """Its events have their record's time, and a fixed set of keys."""
    return _json_log(file or sys.stderr)


def complain(line: str) -> None:
    _Lossy().write(f"{line}\n")


def _json_log(stream: Any, *processors: Any) -> Log:
    import structlog

    steps = [*processors, structlog.processors.JSONRenderer()]
    log: Log = structlog.wrap_logger(structlog.WriteLogger(stream), processors=steps).bind()
    return log


class _Lossy:
    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            sys.stderr.write(text)
            sys.stderr.flush()

    def flush(self) -> None:
        pass
