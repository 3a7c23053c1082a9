"""The engines, and the traps in them that the design works around."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import regopy
from harness import LocalGate, Opa, codes, eventually, free_port, listening, ok, program, write_policy
from hypothesis import given
from hypothesis import strategies as st

from benchmark.soak import Soak
from gate_service.engines import opa as opa_module
from gate_service.engines import opa_server, regopy_worker
from gate_service.engines.choice import open_engine
from gate_service.engines.engine import Failure
from gate_service.engines.regopy_program import Program
from gate_service.policy.rules import parse_rule, shipped_rule, shipped_sources
from gate_service.ruling.asking import ask_one
from releasegate import v1 as pb
from releasegate.errors import Unavailable

HEADER = "# METADATA\n# custom:\n#   scope: case\n#   codes:\n#     ODD: {remedy: Mend it.}\npackage gate.custom.odd\n"
FIRES = 'hold contains {"code": "ODD", "case": i} if {\n\tsome i, case in input.cases\n\tcase.id == "odd"\n}\n'
EXAMPLES = [
    {
        "name": "odd",
        "request": {"required": ["odd"], "measurements": [ok("odd")]},
        "decision": "hold",
        "reasons": ["ODD"],
    }
]
LOOP = "".join(f"some {name} in numbers.range(1, 3000)\n\t" for name in "abc") + "a + b + c < 0"


def value(engine, body, facts=None):
    result = engine.run_alone((parse_rule("odd.rego", f"{HEADER}hold := set()\n{body}"), facts or {}))
    return result if isinstance(result, Failure) else result.get("x")


@pytest.mark.parametrize(
    ("body", "facts", "on_embedded", "on_opa"),
    [
        ("x := input.a > 5", {"a": None}, True, False),
        ("x := input.a > 5", {"a": "1"}, False, True),
        ("x := input.a > 0.3", {"a": 0.1 + 0.2}, False, True),
        ("x := sort([10, 2])", {}, [10, 2], [2, 10]),
        ("x := [min([10, 2]), max([9, 50])]", {}, [10, 9], [2, 50]),
        ("x := count(input.a)", {"a": 'a"b'}, 4, 3),
    ],
)
def test_the_engines_still_differ_where_we_avoid_them(embedded, opa, body, facts, on_embedded, on_opa):
    assert (value(embedded, body, facts), value(opa, body, facts)) == (on_embedded, on_opa)


def test_regopys_input_class_still_rounds():
    interpreter = regopy.Interpreter()
    interpreter.set_input(regopy.Input({"ms": 1000.0000001}))
    assert interpreter.query("x := input.ms > 1000").binding("x").value is False
    assert Program("p", "package p\nx := input.ms > 1000").run('{"ms": 1000.0000001}') == {"x": True}


def test_regopy_still_refuses_a_time_in_z_and_lets_an_unbound_variable_by(embedded, opa):
    parse = 'x := time.parse_rfc3339_ns("2027-01-01T00:00:00Z")'
    assert isinstance(value(embedded, parse), Failure)
    assert value(opa, parse) == 1798761600 * 10**9
    assert value(embedded, "x if y > 1") is None
    assert "unsafe" in value(opa, "x if y > 1").cause


def test_text_survives_the_engine(engine):
    text = 'a"b\\c\0\n泵😀'
    assert value(engine, "x := input.a", {"a": text}) == text


def test_a_built_in_error_is_a_failure(engine):
    assert "divide by zero" in value(engine, "x := 1 / input.a", {"a": 0}).cause


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("1 / (case.attempts - 1) > 0", "divide by zero"),
        (LOOP, "finish within|crashed|statement|limit"),
    ],
    ids=["errs", "loops"],
)
def test_a_bad_rule_holds_and_the_gate_goes_on(engine, tmp_path, opened, monkeypatch, trouble, cause):
    for module in (regopy_worker, opa_module, opa_server):
        monkeypatch.setattr(module, "RULE_DEADLINE", 2.0)
    gate = LocalGate(str(tmp_path / "ledger.db"), opened(open_engine(engine.describe().name)), tmp_path)
    bad = FIRES.replace('"odd"', f'"bad"\n\t{trouble}')
    gate.use({}, odd_rego=HEADER + FIRES + bad, examples_yaml=EXAMPLES)
    decision = gate.check("v1", ok("bad"))
    assert codes(decision.reasons) == ["POLICY_ERROR"]
    assert any(part in decision.reasons[0].message for part in cause.split("|"))
    assert {check.name: check.state for check in decision.checks}["custom"] == pb.CHECK_STATE_HELD
    assert gate.check("v2").outcome == pb.OUTCOME_ELIGIBLE


@pytest.mark.parametrize(
    "finding",
    [
        '{"code": "OTHER", "case": 0}',
        '{"code": "ODD"}',
        '{"code": "ODD", "case": 9}',
        '{"code": "ODD", "case": -1}',
        '"text"',
        "0",
    ],
)
def test_a_finding_that_cannot_be_understood_holds(gate_on_each_engine, finding):
    rule = f'{HEADER}{FIRES}warn contains {finding} if input.cases[0].id == "bad"\n'
    gate_on_each_engine.use({}, odd_rego=rule, examples_yaml=EXAMPLES)
    assert codes(gate_on_each_engine.check("v1", ok("bad")).reasons) == ["POLICY_ERROR"]


def test_a_rule_that_gives_no_result_holds(gate_on_each_engine):
    rule = HEADER + 'hold := {{"code": "ODD", "case": 0}} if input.cases[0].id == "odd"\n'
    gate_on_each_engine.use({}, odd_rego=rule, examples_yaml=EXAMPLES)
    assert "gave no result" in gate_on_each_engine.check("v1").reasons[0].message


def test_a_rule_is_judged_in_every_batch(gate_on_each_engine):
    gate_on_each_engine.use({}, odd_rego=HEADER + FIRES, examples_yaml=EXAMPLES)
    decision = gate_on_each_engine.check("v1", *(ok(f"c{n}") for n in range(150)), ok("odd"))
    assert [(r.check, r.code, r.case_id, r.remedy) for r in decision.reasons] == [("custom", "ODD", "odd", "Mend it.")]


GREEDY = 'x := count([concat("", [input.a, input.a]) | some _ in numbers.range(1, 2000)])'


def test_a_greedy_rule_is_stopped_at_the_cap_and_takes_nothing_else_down(engine, tmp_path, opened, monkeypatch):
    for module in (regopy_worker, opa_module, opa_server):
        monkeypatch.setattr(module, "RULE_DEADLINE", 120.0)  # So that only the cap can stop it.
    engine = opened(open_engine(engine.describe().name))
    assert value(engine, "x := 1") == 1
    [worker] = engine.workers.idle
    assert "took more than 512 MiB" in value(engine, GREEDY, {"a": "a" * 1_000_000}).cause
    assert not worker.alive()
    assert value(engine, "x := 2") == 2
    assert LocalGate(str(tmp_path / "ledger.db"), engine, tmp_path).check("v1").outcome == pb.OUTCOME_ELIGIBLE


def test_a_worker_that_died_while_idle_is_replaced(opened):
    engine = opened(open_engine("embedded"))
    assert value(engine, "x := 1") == 1
    os.kill(engine.workers.idle[0]._process.pid, signal.SIGKILL)
    eventually(lambda: not engine.workers.idle[0].alive())
    assert value(engine, "x := 2") == 2


def test_the_module_was_built_from_these_rules(embedded):
    stale = [path for path, source in shipped_sources().items() if not embedded.trusts(parse_rule(path, source))]
    assert not stale, "policies/rules.wasm is out of date: run `make generate`"


def test_the_module_answers_for_no_other_text(embedded):
    shipped = shipped_rule("cost")
    edited = parse_rule(shipped.path, shipped.source.replace("input.run.cost > ", "input.run.cost < "))
    run = {"cost": 2, "max_cost": 1}
    assert [len(ask_one(embedded, rule, run=run)["hold"]) for rule in (shipped, edited)] == [1, 0]
    assert embedded.run_together([(edited, {"run": run})]) == [Failure("it gave no result")]


@given(st.text(min_size=1) | st.text('a"\\/\0\b\x1f\x7f\u2028\uffff😀', min_size=1))
def test_text_survives_the_module(embedded, text):
    [finding] = ask_one(embedded, shipped_rule("whole_run"), run={"required": 1, "incomplete": text})["hold"]
    assert finding["why"] == text


def test_the_module_takes_a_huge_input_and_gives_its_memory_back(opened):
    engine, text = opened(open_engine("embedded")), "x" * 20_000_000
    assert ask_one(engine, shipped_rule("whole_run"), run={"required": 1, "incomplete": text})["hold"][0]["why"] == text
    assert engine._compiled._instance.size < 4 * 2**20


def test_threads_get_their_own_answers(embedded):
    def observed(cost):
        return ask_one(embedded, shipped_rule("cost"), run={"cost": cost, "max_cost": 0})["hold"][0]["observed"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(observed, range(1, 400))) == list(range(1, 400))


def test_every_slow_case_is_named_across_batches(gate_on_each_engine):
    run = [ok(f"c{n}", ms=1000 + n / 1e4 if n % 1999 == 1 else n / 7) for n in range(4500)]
    reasons = gate_on_each_engine.check("v1", *run, max_ms=1000).reasons
    assert [(r.case_id, r.observed) for r in reasons] == [("c1", 1000.0001), ("c2000", 1000.2), ("c3999", 1000.3999)]


def test_without_regopy_only_a_policys_own_rules_are_refused(cli, serve, tmp_path):
    (tmp_path / "broken").mkdir()
    cli.write("broken/regopy.py", "raise OSError('libatomic.so.1: cannot open shared object file')")
    cli.env = {"PYTHONPATH": tmp_path / "broken"}
    cli.write("run.json", {"required": ["a"], "measurements": [ok("a")]})
    cli("check", "run.json")
    own = {"odd_rego": HEADER + FIRES, "examples_yaml": EXAMPLES}
    write_policy(tmp_path / "mine", {}, **own)
    assert "libatomic.so.1" in cli("check", "run.json", "--policy", "mine", code=3).stderr

    write_policy(tmp_path / "served/plain", {})
    server = serve("--policies", "served", settings=cli.env)
    write_policy(tmp_path / "served/own", {}, **own)
    assert "libatomic1" in eventually(lambda: server.events("policy_refused"))[0]["cause"]
    write_policy(tmp_path / "served/later", {})
    eventually(lambda: "later" in [event["policy"] for event in server.events("policy_activated")])


@pytest.mark.parametrize("name", ["embedded", "opa"])
def test_a_server_does_not_grow_with_use(serve, tmp_path, name):
    if name == "opa":
        program("opa")
    write_policy(tmp_path / "served/default", {}, odd_rego=HEADER + FIRES, examples_yaml=EXAMPLES)
    server = serve("--engine", name, "--policies", "served")
    with Soak(server.address, server.http) as client:
        client.round()
        before = server.megabytes()
        client.poll(150)
        client.round()
    assert server.megabytes() - before < 10
    assert "regopy" not in Path(f"/proc/{server.process.pid}/maps").read_text()


def test_opa_is_not_reached_through_a_proxy(cli):
    program("opa")
    cli.env = {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": "", "NO_PROXY": "example.org"}
    cli("check", cli.write("run.json", {"required": ["a"], "measurements": [ok("a")]}), "--engine", "opa")


def test_a_shared_opa_keeps_versions_apart_and_is_refilled_after_a_restart(tmp_path, opened):
    shared = opened(Opa())
    one, other = (opened(open_engine("opa", shared.url)) for _ in range(2))
    assert [value(one, "x := 1"), value(other, "x := 2"), value(one, "x := 1")] == [1, 2, 1]
    gate = LocalGate(str(tmp_path / "ledger.db"), one, tmp_path)
    assert gate.check("v1").engine.version[0].isdigit()
    shared.close()
    with pytest.raises(Unavailable, match="OPA"):
        gate.check("v1")
    assert len(gate.list_decisions().decisions) == 1
    shared.start()
    assert gate.check("v1").outcome == pb.OUTCOME_ELIGIBLE


def test_a_guarded_opa_gets_its_token(tmp_path, opened, monkeypatch):
    (tmp_path / "authz.rego").write_text('package system.authz\nallow := input.identity == "a-token"')
    guarded = opened(Opa("--authentication=token", "--authorization=basic", tmp_path / "authz.rego"))
    monkeypatch.setenv("GATE_OPA_TOKEN", "another")
    with pytest.raises(Unavailable, match="HTTP 401"):
        value(opened(open_engine("opa", guarded.url)), "x := 1")
    monkeypatch.setenv("GATE_OPA_TOKEN", "a-token")
    assert value(opened(open_engine("opa", guarded.url)), "x := 1") == 1


def private_opa(server):
    def children(pid):
        return [int(n) for task in Path(f"/proc/{pid}/task").iterdir() for n in (task / "children").read_text().split()]

    if not Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").exists():
        pytest.skip("needs Linux's /proc/PID/task/TID/children")
    [pid] = [child for shell in children(server.process.pid) for child in children(shell)]
    return pid, int(Path(f"/proc/{pid}/cmdline").read_text().split("--addr=127.0.0.1:")[1].split("\0")[0])


def test_a_private_opa_is_restarted_and_ends_with_its_gate(serve):
    program("opa")
    server = serve("--engine", "opa")
    pid, port = private_opa(server)
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not listening(port))
    assert server.client().evaluate(required=["a"], measurements=[ok("a")]).outcome == pb.OUTCOME_ELIGIBLE
    _, port = private_opa(server)
    server.stop(signal.SIGKILL)
    eventually(lambda: not listening(port))


def test_an_absent_opa_is_no_decision(cli, tmp_path):
    cli.write("run.json", json.dumps([ok("a")]))
    cli.env = {"PATH": tmp_path}
    assert "opa on PATH" in cli("check", "run.json", "--engine", "opa", code=3).stderr
