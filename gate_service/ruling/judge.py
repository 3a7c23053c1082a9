"""From a request to a verdict: facts, then rules, then ordered reasons. Nothing here reads or writes the ledger."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from gate_service.engines.engine import Engine
from gate_service.facts.cases import Cases, case_facts
from gate_service.facts.comparison import Results, results_of
from gate_service.facts.history_input import suites_input
from gate_service.facts.numbers import strictest_limits
from gate_service.facts.run import run_facts, summarise
from gate_service.facts.scopes import compare, scopes_of
from gate_service.model.identity import unique_ids
from gate_service.policy.policy import DECISIONS, Policy
from gate_service.policy.rules import CHECKS, shipped_rule
from gate_service.ruling.asking import ask
from gate_service.ruling.findings import Findings
from releasegate import v1 as pb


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
    release_results: Results | None = None,
) -> Judgement:
    """Without `history`, as for a selection, the checks that compare a release with its past do not run."""
    facts = history or pb.HistoryFacts()
    before = [policy.renamed.get(case_id, case_id) for case_id in passed_before] if policy.spec.regression else ()
    cases = case_facts(request, policy, facts, before)
    findings = Findings(policy, request, cases, set(facts.retained_cases))

    passing, waivers = shipped_rule("passing", policy.files), shipped_rule("waivers", policy.files)
    first = [passing, waivers] if policy.spec.waivers else [passing]
    answers = ask(engine, first, cases=cases.all, run=_waiver_facts(policy, request, now))
    for index in findings.accept(passing, answers[passing]).get("cases", ()):
        cases.all[index].passing = True
    if waivers in answers:
        findings.waivers_in_force = sorted(findings.accept(waivers, answers[waivers]).get("in_force", ()))

    summary = summarise(cases)
    scopes = list(scopes_of(policy, cases))
    baselines = {facts.release_decision_id: release_results} if release_results else {}
    if request.baseline:
        baselines[""] = results_of(request.baseline)
    compared = list(compare(scopes, baselines))
    run = run_facts(request, policy, facts, cases, summary, now, scopes) | {"comparisons": [f for _, f in compared]}
    run |= suites_input(history) if history else {}
    declared = _declared_checks(policy, request, history, cases)
    scored = any(terms.min_scores for terms in {case.terms for case in cases.required})
    # Scores make every case distinct, so the rule that judges them is not asked where none has a minimum.
    rules = [r for r in policy.rules if r.check in declared and (scored or "min_scores" not in (r.reads or ()))]
    answers = ask(engine, rules, cases=cases.all, run=run, policy=policy.rule_input)
    for rule in rules:  # Each answer is let go once it is read, since a large one takes tens of megabytes.
        findings.add(rule, findings.accept(rule, answers.pop(rule)))

    held = findings.held_checks()
    outcome = pb.OUTCOME_HOLD if held else pb.OUTCOME_ELIGIBLE
    decision = pb.EvaluateResponse(
        outcome=outcome,
        decision=DECISIONS[outcome],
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
    if paired := [comparison for comparison, _ in compared if comparison.pairs]:
        decision.comparison.CopyFrom(min(paired, key=lambda comparison: comparison.low + comparison.max_drop))
        decision.comparisons.extend(paired if len(paired) > 1 else ())
    findings.write("hold", decision.reasons)
    findings.write("warn", decision.warnings)
    return Judgement(decision, cases)


def with_floor(request: pb.EvaluateRequest, floor: pb.EvaluateRequest) -> pb.EvaluateRequest:
    """Changes the request to ask at least what an earlier one did."""
    request.required[:] = unique_ids(floor.required, request.required)
    request.MergeFrom(pb.EvaluateRequest(**strictest_limits(request, floor)))
    return request


def _declared_checks(
    policy: Policy, request: pb.EvaluateRequest, history: pb.HistoryFacts | None, cases: Cases
) -> set[str]:
    spec = policy.spec
    limited = request.HasField("max_ms") or spec.latency.ListFields()
    optional = {
        "latency": limited or (policy.groups and any(case.terms.max_ms is not None for case in cases.all)),
        "cost": request.HasField("max_cost") or spec.cost.HasField("max_total"),
        "regression": request.baseline or (history and (spec.regression or policy.compares_with_baseline)),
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
