"""What is worth telling a policy's editor, beyond what stops it loading."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from gate_service.authoring.examples import run_example
from gate_service.authoring.loading import EMPTY, is_empty
from gate_service.authoring.policy_mistakes import rule_warnings
from gate_service.engines.choice import open_engine
from gate_service.model.identity import unique_ids
from gate_service.output.words import listing
from gate_service.policy.patterns import Patterns
from gate_service.policy.policy import Policy
from gate_service.policy.rule_input import input_schema
from releasegate import v1 as pb

_SOON = timedelta(days=14)
_UNMATCHED = "matches nothing in the policy's required cases, its examples or --require"


def policy_warnings(policy: Policy, more_cases: Sequence[str], now: datetime) -> Iterator[str]:
    requests = [example.request for _, example in policy.examples]
    named = [case_id for request in requests for case_id in (*request.required, *(m.id for m in request.measurements))]
    known = unique_ids(policy.required, more_cases, named)
    scores = {name for request in requests for attempt in request.measurements for name in attempt.scores}
    yield from (warning for rule in policy.own_rules for warning in rule_warnings(rule, scores))
    yield from [EMPTY] if is_empty(policy.files) else ()
    for blank in _blanks(policy.document.value):
        yield f"{policy.document.locate(blank)}: has nothing under it, so it checks nothing"
    for index, case_id in enumerate(policy.spec.required):
        if case_id.endswith("*"):
            yield f"{policy.document.locate(['required', index])}: is one case's ID; * is no pattern here"
    if policy.required or more_cases:
        for key, patterns in policy.case_patterns.items():
            for index, pattern in enumerate(patterns):
                if not any(map(Patterns([pattern]).__contains__, known)):
                    yield f"{policy.document.locate([*key, index])}: {pattern!r} {_UNMATCHED}"
    for index, waiver in enumerate(policy.spec.waivers):
        place, until = policy.document.locate(["waivers", index]), waiver.until.ToDatetime(UTC)
        matched = [case_id for case_id in known if case_id in policy.waived_cases[index]]
        if until <= now:
            yield f"{place}: the waiver of {waiver.code} expired on {until:%Y-%m-%d}; delete or renew it"
        elif until - now < _SOON:
            yield f"{place}: the waiver of {waiver.code} is about to expire, on {until:%Y-%m-%d %H:%M} UTC"
        if waiver.case and not matched:
            yield f"{place}: {waiver.case!r} {_UNMATCHED}"
        if protected := [
            case_id for case_id in matched if case_id in policy.must_pass or case_id in policy.critical_cases
        ]:
            yield f"{place}: no waiver applies to a protected case: {listing(protected)}"


def _blanks(value: Any, *place: str) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from [(*place, key)] if member is None else _blanks(member, *place, key)


def opa_errors(policy: Policy) -> list[str] | None:
    """What OPA's strict check finds in the policy's own rules, and where the engines disagree. None without OPA."""
    if not (opa := shutil.which("opa")):
        return None
    errors = list(_strict_errors(opa, policy))
    if policy.examples and not errors:
        with closing(open_engine("embedded")) as one, closing(open_engine("opa")) as other:
            for place, example in policy.examples:
                embedded, real = (_verdict(run_example(engine, policy, example.request)) for engine in (one, other))
                if embedded != real:
                    errors.append(f"{place}: the engines disagree: embedded gives {embedded}, and OPA gives {real}")
    return errors


def _strict_errors(opa: str, policy: Policy) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for rule in policy.own_rules:
            Path(folder, "input.json").write_text(json.dumps(input_schema(rule.scope)), encoding="utf-8")
            Path(folder, "rule.rego").write_text(rule.source, encoding="utf-8")
            command = [opa, "check", "--strict", "--format=json", "--schema=input.json", "rule.rego"]
            done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
            if done.returncode:
                report = done.stdout + done.stderr
                errors: Any = json.loads(report)["errors"] if report.startswith("{") else [{"message": report}]
                for error in errors:
                    yield f"{rule.path}:{error.get('location', {}).get('row', 1)}: opa check: {error['message']}"


def _verdict(decision: pb.EvaluateResponse) -> str:
    findings = (f"{finding.code} {finding.case_id}".strip() for finding in (*decision.reasons, *decision.warnings))
    return f"{decision.decision} ({', '.join(findings)})"
