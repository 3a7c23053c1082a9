"""From a request to a verdict: facts, then rules, then ordered reasons. Nothing here reads or writes the ledger."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from gate_service.documents.text import shorten
from gate_service.engines.engine import Engine, Failure, Result
from gate_service.facts.cases import Cases, Facts, case_facts, ids_of
from gate_service.facts.near_misses import NearMisses
from gate_service.facts.run import run_facts, summarise
from gate_service.policy.policy import DECISIONS, Policy
from gate_service.policy.rules import Rule, shipped_rule
from gate_service.usecases.asking import ask
from gate_service.usecases.reasons import misfit, policy_error, reason_for
from gate_service.validation import normal_id, unique_ids
from releasegate import v1 as pb

# In the order of reasons.
CHECKS = ("coverage", "pass", "critical", "latency", "cost", "regression", "correction", "history", "custom", "policy")


@dataclass
class Judgement:
    decision: pb.EvaluateResponse
    cases: Cases


def judge(
    engine: Engine,
    policy: Policy,
    request: pb.EvaluateRequest,
    now: datetime,
    history: pb.HistoryFacts | None = None,
    passed_before: Collection[str] = (),
) -> Judgement:
    """Without `history`, as for a selection, the checks that compare a release with its past do not run."""
    facts = history or pb.HistoryFacts()
    cases = case_facts(request, policy, facts, passed_before if policy.spec.regression else ())
    findings = _Findings(policy, request, cases, set(facts.retained_cases))

    passing, waivers = shipped_rule("passing", policy.files), shipped_rule("waivers", policy.files)
    first = [passing, waivers] if policy.spec.waivers else [passing]
    answers = ask(engine, first, cases=cases.distinct, run=_waiver_facts(policy, request, now))
    for index in findings.accept(passing, answers[passing]).get("cases", ()):
        cases.distinct[index].passing = True
    if waivers in answers:
        findings.waivers_in_force = sorted(findings.accept(waivers, answers[waivers]).get("in_force", ()))

    summary = summarise(cases)
    run = run_facts(request, policy, facts, cases, summary, now)
    declared = _declared_checks(policy, request, history, cases)
    rules = [rule for rule in policy.rules if rule.check in declared]
    for rule, answer in ask(engine, rules, cases=cases.distinct, run=run, policy=policy.rule_input).items():
        findings.add(rule, findings.accept(rule, answer))

    reasons = findings.ordered("hold")
    outcome = pb.OUTCOME_HOLD if reasons else pb.OUTCOME_ELIGIBLE
    held = {reason.check for reason in reasons} | findings.failed_checks
    decision = pb.EvaluateResponse(
        outcome=outcome,
        decision=DECISIONS[outcome],
        reasons=reasons,
        warnings=findings.ordered("warn"),
        summary=summary,
        checks=[pb.Check(name=name, state=_state(name, declared, held)) for name in CHECKS],
        policy=policy.ref,
        engine=engine.describe(),
        time=now,
        service=request.service,
        candidate=request.candidate if request.HasField("candidate") else None,
        preview=request.preview,
        changed_components=facts.changed_components,
    )
    return Judgement(decision, cases)


def with_floor(request: pb.EvaluateRequest, floor: pb.EvaluateRequest) -> pb.EvaluateRequest:
    """Changes the request to ask at least what an earlier one did."""
    request.required[:] = unique_ids(floor.required, request.required)
    for limit in ("max_ms", "max_cost"):
        if limits := [getattr(each, limit) for each in (request, floor) if each.HasField(limit)]:
            setattr(request, limit, min(limits))
    return request


def _declared_checks(
    policy: Policy, request: pb.EvaluateRequest, history: pb.HistoryFacts | None, cases: Cases
) -> set[str]:
    spec = policy.spec
    limited = request.HasField("max_ms") or spec.latency.ListFields()
    optional = {
        "latency": limited or (policy.groups and any(case.terms.max_ms is not None for case in cases.distinct)),
        "cost": request.HasField("max_cost") or spec.cost.HasField("max_total"),
        "regression": history and spec.regression,
        "correction": history and history.corrections,
        "history": history and (request.service or spec.freeze or spec.fresh.HasField("min_cases")),
        "custom": policy.own_rules,
    }
    return {name for name in CHECKS if optional.get(name, True)}


def _state(check: str, declared: set[str], held: set[str | None]) -> pb.CheckState:
    if check not in declared:
        return pb.CHECK_STATE_NOT_DECLARED
    return pb.CHECK_STATE_HELD if check in held else pb.CHECK_STATE_PASSED


def _waiver_facts(policy: Policy, request: pb.EvaluateRequest, now: datetime) -> dict[str, Any]:
    waivers = [{"until": waiver.until.seconds, "digest": waiver.digest} for waiver in policy.spec.waivers]
    return {"time": int(now.timestamp()), "digest": request.candidate.digest, "waivers": waivers}


class _Findings:
    def __init__(self, policy: Policy, request: pb.EvaluateRequest, cases: Cases, retained: set[str]) -> None:
        self._retained = retained
        self._policy = policy
        self._request = request
        self._cases = cases
        self._found: dict[str, list[tuple[int, pb.Reason]]] = {"hold": [], "warn": []}
        self.waivers_in_force: list[int] = []
        self.failed_checks: set[str | None] = set()

    def accept(self, rule: Rule, answer: Result) -> dict[str, Any]:
        """The rule's answer, or a hold in its place."""
        if isinstance(answer, dict):
            answer = misfit(rule, answer) or answer
        if isinstance(answer, Failure):
            self._found["hold"].append((-1, policy_error(rule, answer)))
            self.failed_checks.add(rule.check)
            return {}
        return answer

    def add(self, rule: Rule, answer: dict[str, Any]) -> None:
        for level in ("hold", "warn"):
            for finding in answer.get(level, ()):
                case = self._cases.distinct[finding["case"]] if "case" in finding else None
                found = reason_for(rule, finding)
                for case_id in case.ids if case else [""]:
                    reason = pb.Reason(case_id=case_id)
                    reason.MergeFrom(found)
                    waiver = self._waiver(reason, case) if level == "hold" and not finding.get("unwaivable") else None
                    if waiver:
                        reason.waiver.CopyFrom(waiver)
                    self._found["warn" if waiver else level].append(
                        (self._cases.positions[case_id] if case else -1, reason)
                    )

    def _waiver(self, reason: pb.Reason, case: Facts | None) -> pb.Waiver | None:
        if case and case.terms.protected:
            return None
        for index in self.waivers_in_force:
            waiver = self._policy.spec.waivers[index]
            if waiver.code == reason.code and reason.case_id in self._policy.waived_cases[index]:
                return waiver
        return None

    def ordered(self, level: str) -> list[pb.Reason]:
        found = sorted(self._found[level], key=lambda f: (CHECKS.index(f[1].check), f[0], f[1].code, f[1].message))
        reasons = [reason for _, reason in found]
        self._explain_gaps(reasons)
        return reasons

    def _explain_gaps(self, reasons: list[pb.Reason]) -> None:
        if missing := [reason for reason in reasons if reason.code == "CASE_MISSING"]:
            near_misses = NearMisses(
                ids_of(case for case in self._cases.distinct if case.attempts and not case.required)
            )
            for reason in missing:
                if reason.case_id in self._retained:
                    reason.message += "; the service retains it, and `gate status` says why"
                if near := near_misses.of(reason.case_id):
                    reason.message += f"; the run has {shorten(near, 200)!r}, which is not required"
        if silent := {reason.case_id: reason for reason in reasons if reason.code == "CASE_NO_RESULT"}:
            problems: dict[str, str] = {}
            for attempt in self._request.measurements:
                if attempt.problem and (case_id := normal_id(attempt.id)) in silent:
                    problems[case_id] = min(attempt.problem, problems.get(case_id, attempt.problem))
            for case_id, problem in problems.items():
                silent[case_id].message += f" ({shorten(problem, 40)})"
