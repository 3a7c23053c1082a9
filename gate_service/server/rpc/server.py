"""GateService, health and reflection on a gRPC socket.

An event loop waits for each call's message, so a caller who sends none holds no thread. Threads do the work.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from gate_service.access.authenticator import Credentials, bearer
from gate_service.access.callers import Caller
from gate_service.live.otlp import SIGNALS
from gate_service.model.limits import MAX_HEADER_BYTES
from gate_service.server.admission import Admission
from releasegate.errors import GateError, InvalidInput, Overloaded, Unavailable
from releasegate.v1 import service_pb2
from releasegate.wire import MAX_REQUEST_BYTES, SERVICE, USER_HEADER

T = TypeVar("T")
Context = grpc.aio.ServicerContext[Any, Any]

_Work = Callable[[Caller, bytes, threading.Event], bytes]
# Larger details are lost, and the client sees RESOURCE_EXHAUSTED instead.
_MAX_DETAIL_BYTES = 2000
_MESSAGE_SECONDS = 120
_OPTIONS = [
    # Otherwise two servers silently share one port.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Beyond 8 KiB gRPC refuses calls at random, and the token of someone in many groups is larger.
    ("grpc.max_metadata_size", MAX_HEADER_BYTES),
    ("grpc.absolute_max_metadata_size", MAX_HEADER_BYTES),
    # These close a connection that never speaks, and one that has no call. A client connects again by itself.
    ("grpc.server_handshake_timeout_ms", 10_000),
    ("grpc.max_connection_idle_ms", 300_000),
]


@dataclass(frozen=True)
class Tls:
    certificate: bytes
    key: bytes = field(repr=False)
    client_ca: bytes | None


class RpcServer:
    def __init__(self, admission: Admission, address: str, tls: Tls | None) -> None:
        self._admission = admission
        self._threads = ThreadPoolExecutor(admission.threads, "rpc")
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="grpc", daemon=True).start()
        self.port = self._in_loop(self._bind(address, tls))
        self.set_ready(False)

    async def _bind(self, address: str, tls: Tls | None) -> int:
        self._server = server = grpc.aio.server(options=_OPTIONS)
        methods, answer = service_pb2.DESCRIPTOR.services_by_name["GateService"].methods, self._admission.answer
        # On the wire a unary call is a stream of one. Taken as a stream, its caller is known before it is read.
        handlers: dict[str, Any] = {
            m.name: grpc.stream_unary_rpc_method_handler(partial(self._answer, m.name, partial(answer, m.name)))
            for m in methods
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
        for name, signal in SIGNALS.items():
            export: Any = partial(self._answer, f"otlp {name}", partial(self._receive, name))
            handlers = {"Export": grpc.stream_unary_rpc_method_handler(export)}
            server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(signal.grpc_service, handlers)])
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(_Reflection(self), server)  # type: ignore[no-untyped-call]
        try:
            if not tls:
                return server.add_insecure_port(address)
            keys = grpc.ssl_server_credentials([(tls.key, tls.certificate)], tls.client_ca, bool(tls.client_ca))
            return server.add_secure_port(address, keys)
        except RuntimeError:
            raise InvalidInput(f"--listen: cannot listen on {address}") from None

    async def _answer(self, name: str, work: _Work, messages: object, context: Context) -> bytes:
        gone = threading.Event()
        try:
            caller = await self.identify(name, context)
            return await self._loop.run_in_executor(self._threads, work, caller, await _message(context), gone)
        except GateError as error:
            return _refuse(context, error)
        finally:
            gone.set()

    async def identify(self, name: str, context: Context) -> Caller:
        credentials = _credentials(context)
        if credentials.is_jwt:
            return await self._loop.run_in_executor(self._threads, self._admission.identify, name, credentials)
        return self._admission.identify(name, credentials)

    def _receive(self, signal: str, caller: Caller, payload: bytes, gone: threading.Event) -> bytes:
        try:
            return self._admission.receive(signal, caller, payload, gone)
        except Overloaded as error:  # An exporter would drop the batch after RESOURCE_EXHAUSTED.
            raise Unavailable(str(error)) from None

    def set_ready(self, ready: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for service in ("", SERVICE):
            self._in_loop(self._health.set(service, statuses.SERVING if ready else statuses.NOT_SERVING))

    def start(self) -> None:
        self._in_loop(self._server.start())

    def drain(self, seconds: float) -> None:
        """Refuses new calls, and returns when those under way are answered."""
        self._in_loop(self._server.stop(seconds))

    def _in_loop(self, step: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(step, self._loop).result()


class _Reflection(reflection.aio.ReflectionServicer):
    def __init__(self, server: RpcServer) -> None:
        super().__init__([SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME])
        self._server = server

    async def ServerReflectionInfo(self, request_iterator: Any, context: Any) -> Any:
        try:
            await self._server.identify("reflection", context)
        except GateError as error:
            _refuse(context, error)
            return
        async for answer in super().ServerReflectionInfo(request_iterator, context):  # type: ignore[attr-defined]
            yield answer


async def _message(context: Context) -> bytes:
    try:
        async with asyncio.timeout(_MESSAGE_SECONDS):
            payload = await context.read()
    except TimeoutError:
        raise Unavailable(f"the request did not arrive within {_MESSAGE_SECONDS} seconds") from None
    if not isinstance(payload, bytes):
        raise InvalidInput("the call has no request")
    return payload


def _credentials(context: Context) -> Credentials:
    headers = {key: value for key, value in context.invocation_metadata() or () if isinstance(value, str)}
    names: list[Any] = list(context.auth_context().get("x509_common_name", ()))
    return Credentials(
        token=bearer(headers.get("authorization", "")),
        common_name=names[0].decode(errors="replace") if names else "",
        user=unquote(headers.get(USER_HEADER, "")),
    )


def _refuse(context: Context, error: GateError) -> bytes:
    context.set_code(grpc.StatusCode[error.status])
    context.set_details(str(error).encode(errors="replace")[:_MAX_DETAIL_BYTES].decode(errors="ignore"))
    # The futures that it passed through refer to it, and its frames to them, so the request would stay in memory.
    error.__traceback__ = error.__context__ = None
    return b""
