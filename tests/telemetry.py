"""Batches of OTLP, made by hand for what no real exporter would send on demand."""

import time

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

EVALUATION = "gen_ai.evaluation.result"
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def attributes(values):
    kinds = {str: "string_value", float: "double_value", int: "int_value"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in values.items() if value is not None]


def trace_id(number):
    return (number + 1).to_bytes(16, "big")


def grade(name, value):
    said = {"score.label": "pass" if value else "fail"} if isinstance(value, bool) else {"score.value": value}
    return attributes({f"gen_ai.evaluation.{key}": each for key, each in {"name": name, **said}.items()})


def span(number, *, crashed=False, ahead=0, ms=400, more=(), **grades):
    end = int((time.time() + ahead) * 1e9)
    return {
        "trace_id": trace_id(number),
        "span_id": b"12345678",
        "start_time_unix_nano": end - ms * 10**6,
        "end_time_unix_nano": end,
        "status": {"code": 2 if crashed else 0},
        "attributes": attributes(dict(more)),
        "events": [{"name": EVALUATION, "attributes": grade(*each)} for each in grades.items()],
    }


def resource(version, service):
    return {"attributes": attributes({"service.name": service, "service.version": version})}


def traces(spans, version="v1", service="bot"):
    batch = {"resource": resource(version, service), "scope_spans": [{"spans": spans}]}
    return ExportTraceServiceRequest(resource_spans=[batch]).SerializeToString()


def logs(numbers, version="v1", service="bot", **grades):
    records = [
        {"trace_id": trace_id(number), "event_name": EVALUATION, "attributes": grade(*each)}
        for number in numbers
        for each in grades.items()
    ]
    batch = {"resource": resource(version, service), "scope_logs": [{"log_records": records}]}
    return ExportLogsServiceRequest(resource_logs=[batch]).SerializeToString()
