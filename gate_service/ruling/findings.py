"""What the rules found in one run: waived where the policy says so, and put in order."""

import sys
from operator import itemgetter
from typing import Any, NamedTuple

from google.protobuf.internal.containers import RepeatedCompositeFieldContainer

from gate_service.engines.engine import Failure, Result
from gate_service.facts.cases import Cases, Facts
from gate_service.facts.near_misses import NearMisses
from gate_service.model.identity import normal_id
from gate_service.output.words import shorten
from gate_service.policy.policy import Policy
from gate_service.policy.rules import CHECKS, Rule
from gate_service.policy.spec import WAIVABLE
from gate_service.ruling.reasons import malformed_finding, policy_error, reason_for
from releasegate import v1 as pb

# Their messages end with the `problem` of an attempt, if one has a problem and lacks this field.
_ABOUT_PROBLEMS = {"CASE_NO_RESULT": None, "LATENCY_UNMEASURED": "ms", "COST_UNMEASURED": "cost"}

Reasons = RepeatedCompositeFieldContainer[pb.Reason]


class _Shared(NamedTuple):
    """A reason without its case, in the order of sorting. As a message it would take a kilobyte."""

    code: str
    message: str
    case_id: str
    data: bytes


# The check's place in CHECKS, the case's position or -1, the reason, and the waiver that covers it.
_Found = tuple[int, int, _Shared, pb.Waiver | None]


def _shared(reason: pb.Reason) -> _Shared:
    return _Shared(sys.intern(reason.code), reason.message, reason.case_id, reason.SerializeToString())


class Findings:
    def __init__(self, policy: Policy, request: pb.EvaluateRequest, cases: Cases, retained: set[str]) -> None:
        self._retained = retained
        self._policy = policy
        self._request = request
        self._cases = cases
        self._found: dict[str, list[_Found]] = {"hold": [], "warn": []}
        self._failed_checks: set[str | None] = set()
        self.waivers_in_force: list[int] = []

    def accept(self, rule: Rule, answer: Result) -> dict[str, Any]:
        """The rule's answer, or a hold in its place."""
        if isinstance(answer, dict):
            answer = malformed_finding(rule, answer) or answer
        if isinstance(answer, Failure):
            self._found["hold"].append((CHECKS.index("policy"), -1, _shared(policy_error(rule, answer)), None))
            self._failed_checks.add(rule.check)
            return {}
        return answer

    def add(self, rule: Rule, answer: dict[str, Any]) -> None:
        shared: dict[str, _Shared] = {}
        check = CHECKS.index(rule.check)
        for level in ("hold", "warn"):
            for finding in answer.get(level, ()):
                case = self._cases.all[finding["case"]] if "case" in finding else None
                key = repr(finding | {"case": None})
                reason = shared.get(key) or shared.setdefault(key, _shared(reason_for(rule, finding)))
                waivable = level == "hold" and not finding.get("unwaivable") and (rule.own or reason.code in WAIVABLE)
                waiver = self._waiver(reason.code, case) if waivable else None
                self._found["warn" if waiver else level].append((check, finding.get("case", -1), reason, waiver))

    def _waiver(self, code: str, case: Facts | None) -> pb.Waiver | None:
        if case and case.terms.protected:
            return None
        for index in self.waivers_in_force:
            waiver = self._policy.spec.waivers[index]
            if waiver.code == code and (case.id if case else "") in self._policy.waived_cases[index]:
                return waiver
        return None

    def held_checks(self) -> set[str | None]:
        return {CHECKS[check] for check, *_ in self._found["hold"]} | self._failed_checks

    def write(self, level: str, reasons: Reasons) -> None:
        self._found[level].sort(key=itemgetter(0, 1, 2))
        for _, position, shared, waiver in self._found[level]:
            case_id = self._cases.all[position].id if position >= 0 else ""
            reasons.add(case_id=case_id, waiver=waiver).MergeFromString(shared.data)
        self._explain_missing(reasons)
        for code, lacking in _ABOUT_PROBLEMS.items():
            self._name_problems(reasons, code, lacking)

    def _explain_missing(self, reasons: Reasons) -> None:
        if missing := [reason for reason in reasons if reason.code == "CASE_MISSING"]:
            near_misses = NearMisses([case.id for case in self._cases.all if case.attempts and not case.required])
            for reason in missing:
                if reason.case_id in self._retained:
                    reason.message += "; the service retains it, and `gate status` says why"
                if near := near_misses.of(reason.case_id):
                    reason.message += f"; the run has {shorten(near, 200)!r}, which is not required"

    def _name_problems(self, reasons: Reasons, code: str, lacking: Any) -> None:
        if silent := {reason.case_id: reason for reason in reasons if reason.code == code}:
            problems: dict[str, str] = {}
            for attempt in self._request.measurements:
                to_blame = attempt.problem and not (lacking and attempt.HasField(lacking))
                if to_blame and (case_id := normal_id(attempt.id)) in silent:
                    problems[case_id] = min(attempt.problem, problems.get(case_id, attempt.problem))
            for case_id, problem in problems.items():
                silent[case_id].message += f" ({shorten(problem, 40)})"
