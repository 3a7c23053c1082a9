"""A stub agent, instrumented with OpenTelemetry's SDK. It knows nothing of the gate."""

import random

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


class Agent:
    def __init__(self, version: str, failure_rate: float) -> None:
        self.failure_rate, self._dice = failure_rate, random.Random(version)
        self._provider = TracerProvider(
            resource=Resource.create({"service.name": "support", "service.version": version})
        )
        # The exporter reads OTEL_EXPORTER_OTLP_ENDPOINT, and the token from OTEL_EXPORTER_OTLP_HEADERS.
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("support")

    def answer(self) -> None:
        with self._tracer.start_as_current_span("invoke_agent support") as span:
            with self._tracer.start_as_current_span("chat", attributes={"gen_ai.response.model": "stub-1"}):
                correct = self._dice.random() >= self.failure_rate
            for name, passed in (("correct", correct), ("asked_before_writing", True)):
                grade = {"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.label": "pass" if passed else "fail"}
                span.add_event("gen_ai.evaluation.result", grade)

    def flush(self) -> None:
        self._provider.force_flush()
