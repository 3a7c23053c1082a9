"""What a server does around every call, whether gRPC or HTTP carried it: admit, identify, count."""

import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from google.protobuf.message import Message

from gate_service.access.authenticator import Authenticator, Credentials
from gate_service.access.callers import Caller
from gate_service.api import operations
from gate_service.calls.gate import Gate
from gate_service.server.metrics import Metrics
from gate_service.server.readiness import Readiness
from releasegate import GateApi
from releasegate import v1 as pb
from releasegate.errors import GateError, Overloaded, Unavailable

# Threads that the gate's own work never takes, so that callers are identified and refused under any load.
SPARE_THREADS = 32


class Admission:
    def __init__(self, gate: Gate, authenticator: Authenticator, max_in_flight: int) -> None:
        self.gate = gate
        self.authenticator = authenticator
        self.max_in_flight = max_in_flight
        self.readiness = Readiness(gate)
        self.metrics = Metrics(gate, lambda: self.readiness.ready)
        self._slots = threading.Semaphore(max_in_flight)

    def admitted(self, operation: str, credentials: Credentials) -> AbstractContextManager["Admitted"]:
        return self.admitted_as(operation, self.identify(operation, credentials))

    def identify(self, operation: str, credentials: Credentials) -> Caller:
        """It takes no slot, so callers who are refused keep nobody out."""
        started = time.perf_counter()
        try:
            return self.authenticator.identify(credentials, operation)
        except Exception as error:
            raise self._failed(operation, started, error) from None

    @contextmanager
    def admitted_as(self, operation: str, caller: Caller) -> Iterator["Admitted"]:
        started = time.perf_counter()
        try:
            if not self._slots.acquire(blocking=False):
                raise Overloaded(f"the gate is busy with {self.max_in_flight} calls; try again shortly")
            try:
                with self.metrics.in_flight.track_inprogress():
                    yield Admitted(self, caller)
            finally:
                self._slots.release()
        except Exception as error:
            raise self._failed(operation, started, error) from None
        self._count(operation, started, "OK")

    def _failed(self, operation: str, started: float, error: Exception) -> GateError:
        """Only a GateError comes out, so that no caller sees the text of an unexpected exception."""
        if type(error) is Unavailable:
            self.gate.log.error("unavailable", operation=operation, cause=str(error))
        if not isinstance(error, GateError):
            where = "".join(traceback.format_tb(error.__traceback__))
            self.gate.log.error("internal_error", operation=operation, error=type(error).__name__, traceback=where)
            error = GateError("the gate failed; its log has the details")
        self._count(operation, started, error.status)
        return error

    def _count(self, operation: str, started: float, status: str) -> None:
        self.metrics.calls.labels(operation, status).inc()
        self.metrics.seconds.labels(operation).observe(time.perf_counter() - started)


class Admitted(GateApi):
    """The gate as one caller may use it."""

    def __init__(self, admission: Admission, caller: Caller) -> None:
        self._admission = admission
        self._caller = caller

    def may(self, name: str) -> bool:
        return operations.may(self._caller, name)

    def authorise(self, name: str, environment: str = "") -> None:
        operations.authorise(self._admission.gate, self._caller, name, environment)

    def call(self, name: str, request: Message) -> Message:
        response = operations.call(self._admission.gate, self._caller, name, request)
        if isinstance(response, pb.EvaluateResponse):
            self._admission.metrics.count_decision(getattr(request, "service", ""), response)
        return response
