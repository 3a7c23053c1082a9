"""Running a policy's examples."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from gate_service.engines.engine import Engine
from gate_service.policy.policy import Policy
from gate_service.ruling.judge import judge
from releasegate import v1 as pb


@dataclass
class ExampleResult:
    name: str
    place: str
    differences: list[str]


def run_example(engine: Engine, policy: Policy, request: pb.EvaluateRequest) -> pb.EvaluateResponse:
    """An example stands for all of a candidate's suites together."""
    history = pb.HistoryFacts(suites=[pb.SuiteFacts(name=name) for name in policy.spec.suites])
    return judge(engine, policy, request, datetime.now(UTC), history).decision


def example_results(engine: Engine, policy: Policy) -> list[ExampleResult]:
    return [
        ExampleResult(example.name, place, list(_differences(example, run_example(engine, policy, example.request))))
        for place, example in policy.examples
    ]


def _differences(example: pb.Example, decision: pb.EvaluateResponse) -> Iterator[str]:
    if decision.decision != example.decision:
        yield f"expected {example.decision}, got {decision.decision}"
    for kind, expected, found in (
        ("reason", example.reasons, decision.reasons),
        ("warning", example.warnings, decision.warnings),
    ):
        given = {finding.code for finding in found}
        yield from (
            f"- {code} was expected as a {kind}, and not given" for code in dict.fromkeys(expected) if code not in given
        )
    for reason in decision.reasons:
        if reason.code not in example.reasons:
            yield f"+ {reason.code} was not expected: {reason.case_id} {reason.message}"


def failing_examples(engine: Engine, policy: Policy) -> list[str]:
    failing = (result for result in example_results(engine, policy) if result.differences)
    return [f"{result.place}: the example {result.name!r} fails; `gate policy test` shows how" for result in failing]
