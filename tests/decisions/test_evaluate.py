"""What a decision says besides its reasons, and what it refuses."""

import math

import pytest
from harness import codes, ok

from gate_service.facts.cases import CASE_FACTS
from gate_service.facts.near_misses import NearMisses
from gate_service.policy.catalog import shipped_policy
from gate_service.policy.rule_input import CASE_SCHEMA, RUN_FACTS
from releasegate import v1 as pb
from releasegate.errors import InvalidInput, Refused


def test_undeclared_checks_say_so(gate):
    decision = gate.evaluate(required=["a"], measurements=[ok("a")], max_ms=100)
    by_state = {state: [c.name for c in decision.checks if c.state == state] for state in pb.CheckState.values()}
    assert by_state[pb.CHECK_STATE_HELD] == ["latency"]
    assert by_state[pb.CHECK_STATE_NOT_DECLARED] == ["cost", "regression", "correction", "history", "custom"]
    assert (decision.reasons[0].observed, decision.reasons[0].limit) == (400, 100)


def test_the_summary_counts_critical_cases_apart(gate):
    measurements = [ok("a", critical=True), ok("b", passed=False), {"id": "c", "problem": "timeout"}, ok("x"), ok("y")]
    summary = gate.evaluate(required=list("abcd"), measurements=measurements).summary
    counts = summary.passed, summary.failed, summary.no_result, summary.missing, summary.critical, summary.unlisted
    assert counts == (1, 1, 1, 1, 1, 2)
    assert not summary.HasField("total_cost")


def test_the_interval_and_pass_k(gate):
    measurements = [ok("a")] * 4 + [ok("b")] * 3 + [ok("b", passed=False)]
    summary = gate.evaluate(required=["a", "b"], measurements=measurements).summary
    assert (summary.pass_rate_low, summary.pass_rate_high) == pytest.approx((0.0945, 0.9055), abs=1e-4)
    assert [point.value for point in summary.pass_k] == [(1 + 3 / 4) / 2, (1 + 3 / 6) / 2, (1 + 1 / 4) / 2, 1 / 2]


@pytest.mark.parametrize(("cases", "failing", "enough"), [(10, 0, "35 of 35"), (100, 8, "96 of 100")])
def test_a_low_bound_says_what_would_do(gate, cases, failing, enough):
    gate.use({"pass": {"min_lower_bound": 0.9, "min_rate": 0.5}})
    decision = gate.check("v1", *(ok(f"c{n}", passed=n >= failing) for n in range(cases)))
    assert f"{enough} would do" in decision.reasons[0].message


@pytest.mark.parametrize(
    ("missing", "near"),
    [
        ("Approval", "approval"),
        ("aproval", "approval"),
        ("apporval", "approval"),
        ("test_x", "m::test_x"),
        ("refusal", None),
    ],
)
def test_near_misses(missing, near):
    assert NearMisses(["approval", "m::test_x", *(f"case-{n}" for n in range(500))]).of(missing) == near


def test_a_waiver_is_shown_on_its_warning(gate):
    gate.use(
        {
            "waivers": [
                {"case": "a", "code": "CASE_FAILED", "until": "2099-01-01", "owner": "platform", "reason": "known"}
            ]
        }
    )
    [warning] = gate.check("v1", ok("a", passed=False)).warnings
    assert (warning.code, warning.waiver.owner) == ("CASE_FAILED", "platform")


def test_a_request_id_returns_the_stored_answer_even_after_the_policy_changed(gate_on_each_database):
    gate = gate_on_each_database
    first = gate.check("v1", request_id="once", policy_digest=shipped_policy("default").digest)
    gate.use({"latency": {"max_ms": 1}})
    assert gate.check("v1", request_id="once", policy_digest=first.policy.digest) == first
    with pytest.raises(InvalidInput, match="another request"):
        gate.check("v1", ok("a", ms=401), request_id="once", policy_digest=first.policy.digest)
    with pytest.raises(InvalidInput, match="another request"):
        gate.start_trial(decision_id=first.id, request_id="once")
    with pytest.raises(Refused, match="gate plan"):
        gate.check("v1", policy_digest=first.policy.digest)
    assert len(gate.list_decisions().decisions) == 1


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"measurements": [ok("a"), ok("b", ms=math.nan)]}, r"measurements\[1\]\.ms"),
        ({"measurements": [ok("a", cost=-1)]}, r"measurements\[0\]\.cost"),
        ({"measurements": [ok("a", scores={"g": math.inf})]}, r"measurements\[0\]\.scores\.g"),
        ({"measurements": [ok(" ")]}, r"measurements\[0\]\.id"),
        ({"required": ["x" * 4097]}, "4,096"),
        ({"required": ["a"] * 250_001}, "250,000"),
        ({"incomplete": "x" * 2**26}, "64 MiB"),
        ({"max_cost": -0.5}, "max_cost"),
        ({"service": "bot"}, "digest"),
        ({"service": "bot ", "candidate": {"digest": "v1"}}, "service"),
        ({"service": "bot", "candidate": {"digest": "sha256:" + "A" * 64}}, "lower case"),
        ({"policy": "agent_trial"}, "agent-trial"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_not_recorded(gate, fields, place):
    with pytest.raises(InvalidInput, match=place):
        gate.evaluate(**fields)
    assert not list(gate.all_records())


def test_without_a_service_there_is_no_history(gate):
    gate.check("v1", ok("a", critical=True), service="")
    assert codes(gate.check("v1", service="").reasons) == []


def test_every_fact_is_documented(gate, monkeypatch):
    seen, engine = set(), gate.gate.engine()
    run = engine.run

    def noting_the_facts(jobs):
        seen.update(name for rule, facts in jobs if rule.own for name in facts.get("run", ()))
        return run(jobs)

    monkeypatch.setattr(engine, "run", noting_the_facts)
    rule = "# METADATA\n# custom: {scope: run, codes: {X: {}}}\npackage gate.custom.x\n"
    rule += 'warn contains {"code": "X"} if true\n'
    spec = {"pass": {"min_lower_bound": 0.1}, "latency": {"p95_ms": 5}, "cost": {"max_total": 1}}
    spec["trial"] = {"p95_ms": 500}
    gate.use(spec, x_rego=rule, examples_yaml=[{"decision": "hold"}])
    gate.override(decision_id=gate.check("v1", incomplete="killed").id, reason="a step has facts of its own")
    gate.release("v2", ok("a", ms=1, cost=0))
    assert seen == set(RUN_FACTS)
    assert set(CASE_FACTS) == set(CASE_SCHEMA)
