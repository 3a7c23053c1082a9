"""What OTLP says of each trace. Nothing else is read, so no prompt or answer goes further than this module."""

import base64
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

from gate_service.model.limits import MAX_NAME_LENGTH
from gate_service.output.words import printable, shorten
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

MOST_GRADES, MOST_MODELS = 50, 5
_EVALUATION = "gen_ai.evaluation.result"
_COMPONENT = "releasegate.component."
_OPEN_INFERENCE = re.compile(r"evaluations\.(\d+)\.evaluation\.(name|score|label)")
_ENVIRONMENT = ("deployment.environment.name", "deployment.environment", "langfuse.environment")
_ERROR = 2  # A span's status.
# The flags of a span whose parent is in another process. For this service it is a root.
_REMOTE_PARENT = 0x300


@dataclass(frozen=True)
class Signal:
    request: Any
    response: Any
    # The field of the response's partial_success that counts what was rejected.
    rejected: str
    grpc_service: str


SIGNALS = {
    "traces": Signal(
        trace_service_pb2.ExportTraceServiceRequest,
        trace_service_pb2.ExportTraceServiceResponse,
        "rejected_spans",
        "opentelemetry.proto.collector.trace.v1.TraceService",
    ),
    "logs": Signal(
        logs_service_pb2.ExportLogsServiceRequest,
        logs_service_pb2.ExportLogsServiceResponse,
        "rejected_log_records",
        "opentelemetry.proto.collector.logs.v1.LogsService",
    ),
}


@dataclass
class Sender:
    """One resource, and what it told of each trace, by the trace's ID in hex."""

    service: str
    environment: str
    candidate: pb.Candidate
    traces: dict[str, pb.LiveWork] = field(default_factory=lambda: defaultdict(pb.LiveWork))


def decode(signal: Signal, data: bytes, *, is_json: bool) -> Any:
    try:
        if is_json:
            plain = json.loads(data, object_hook=_with_ids_in_base64)
            if not isinstance(plain, dict):
                raise ValueError
            return json_format.ParseDict(plain, signal.request(), ignore_unknown_fields=True)
        return signal.request.FromString(data)
    except (DecodeError, json_format.ParseError, ValueError, TypeError, RecursionError, OverflowError, SystemError):
        # The parser's own words could quote a prompt. It raises SystemError at half a surrogate pair.
        raise InvalidInput(
            f"the body is not an {signal.request.__name__} in {'JSON' if is_json else 'protobuf'}"
        ) from None


def _with_ids_in_base64(members: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes IDs in hex, which protobuf would read as base64 without a word."""
    for key in ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"):
        if members.get(key):
            members[key] = base64.b64encode(bytes.fromhex(members[key])).decode()
    return members


def senders_in(request: Any) -> Iterator[Sender]:
    for resource in getattr(request, "resource_spans", ()):
        sender = _sender(resource.resource.attributes)
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            _read_span(sender, span)
        yield sender
    for resource in getattr(request, "resource_logs", ()):
        sender = _sender(resource.resource.attributes)
        for log in (log for scope in resource.scope_logs for log in scope.log_records):
            attributes = _by_name(log.attributes)
            if _EVALUATION in (log.event_name, _text(attributes.get("event.name"))):
                _read_evaluation(sender.traces[log.trace_id.hex()], attributes)
        yield sender


def _sender(pairs: Iterable[Any]) -> Sender:
    said = {pair.key: _text(pair.value) for pair in pairs}
    components = {key.removeprefix(_COMPONENT): text for key, text in said.items() if key.startswith(_COMPONENT)}
    candidate = pb.Candidate(digest=said.get("service.version") or said.get("langfuse.release"), components=components)
    environment = next(filter(None, map(said.get, _ENVIRONMENT)), "")
    return Sender(said.get("service.name", ""), environment, candidate)


def _read_span(sender: Sender, span: Any) -> None:
    traces, trace_id = sender.traces, span.trace_id.hex()
    if not span.parent_span_id or span.flags & _REMOTE_PARENT == _REMOTE_PARENT:
        work, end = traces[trace_id], span.end_time_unix_nano
        work.time = max(work.time, end // 1000, 1)
        work.ms = max(work.ms, round(max(0, end - span.start_time_unix_nano) / 1e6, 1))
        work.crashed |= span.status.code == _ERROR
    evaluations = defaultdict[str, dict[str, Any]](dict)
    for pair in span.attributes:
        if (key := pair.key) == "gen_ai.response.model":
            add_models(traces[trace_id], [_text(pair.value)])
        elif key == "gen_ai.conversation.id":
            traces[trace_id].conversation = _text(pair.value)
        elif key.startswith("evaluations.") and (found := _OPEN_INFERENCE.fullmatch(key)):
            evaluations[found[1]][found[2]] = pair.value
    for each in evaluations.values():
        _add_grade(traces[trace_id], each.get("name"), each.get("label"), each.get("score"))
    for event in span.events:
        if event.name == _EVALUATION:
            _read_evaluation(traces[trace_id], _by_name(event.attributes))


def _by_name(pairs: Iterable[Any]) -> dict[str, Any]:
    return {pair.key: pair.value for pair in pairs}


def _read_evaluation(work: pb.LiveWork, attributes: dict[str, Any]) -> None:
    name, label, score = (attributes.get(f"gen_ai.evaluation.{key}") for key in ("name", "score.label", "score.value"))
    if "error.type" in attributes:
        label = score = None
    _add_grade(work, name, label, score)


def _add_grade(work: pb.LiveWork, name: Any, label: Any, score: Any) -> None:
    grade = pb.LiveWork.Grade(label={"pass": True, "fail": False}.get(_text(label).lower()))
    if score and (kind := score.WhichOneof("value")) in ("double_value", "int_value", "bool_value"):
        value = float(getattr(score, kind))
        grade.MergeFrom(pb.LiveWork.Grade(low=value, high=value) if math.isfinite(value) else grade)
    add_grade(work, _text(name) or "(unnamed)", grade)


def add_grade(work: pb.LiveWork, name: str, grade: pb.LiveWork.Grade) -> None:
    """Of several that one evaluation gives, the worst counts. So a repeat changes nothing."""
    if name not in work.grades and len(work.grades) >= MOST_GRADES:
        return
    known = work.grades[name]
    if grade.HasField("label"):
        known.label = grade.label and (known.label or not known.HasField("label"))
    if grade.HasField("low"):
        first = not known.HasField("low")
        known.low, known.high = (
            (grade.low, grade.high) if first else (min(known.low, grade.low), max(known.high, grade.high))
        )


def add_models(work: pb.LiveWork, models: Iterable[str]) -> None:
    work.models[:] = sorted({*work.models, *models} - {""})[:MOST_MODELS]


def _text(value: Any) -> str:
    """A version such as 7 may come as a number."""
    kind = value.WhichOneof("value") if value else None
    text = str(getattr(value, kind)).strip() if kind in ("string_value", "int_value") else ""
    return shorten(printable(text[: 2 * MAX_NAME_LENGTH]), MAX_NAME_LENGTH)
