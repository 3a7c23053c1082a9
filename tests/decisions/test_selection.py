import pytest
from harness import DATA, ok, pairs

from gate_service.audit.replay import Replayer
from releasegate.errors import InvalidInput


def lists(name, rank, passed=(True, True), **more):
    return {"name": name, "rank": rank, "passed": passed} | more


def test_rank_then_cost_then_name(gate_on_each_engine):
    gate = gate_on_each_engine
    candidates = [
        lists("rules", 0, (True, False)),
        lists("agent", 10, cost_units=[0, 0]),
        lists("unknown", 2),
        lists("dear", 2, cost_units=[5, 5]),
        lists("z", 2, cost_units=[0.1, 0.2]),
        lists("a", 2, cost_units=[0.3, 0]),
    ]
    selection = gate.select(candidates=candidates)
    assert (selection.decision, selection.selected) == ("selected", "a")
    assert [standing.lost_on for standing in selection.candidates] == [
        "eligibility",
        "rank",
        "cost",
        "cost",
        "name",
        "",
    ]
    assert pairs(selection.candidates[0].reasons) == [["CASE_FAILED", "2"]]
    replayer = Replayer(gate, gate.gate.engine())
    assert replayer.replay(replayer.entry(selection.id)).result == "same"


def test_none_eligible_is_review_and_gaps_are_missing(gate_on_each_engine):
    candidates = [{"name": name, "rank": 1, "measurements": [ok(name)]} for name in "ab"]
    selection = gate_on_each_engine.select(required=["a", "b"], candidates=candidates)
    assert (selection.decision, selection.selected) == ("review", "")
    assert [pairs(standing.reasons) for standing in selection.candidates] == [
        [["CASE_MISSING", "b"]],
        [["CASE_MISSING", "a"]],
    ]
    assert gate_on_each_engine.select(candidates=candidates).decision == "review"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"candidates": []}, "candidates"),
        ({"candidates": [lists("a", None)]}, "rank"),
        ({"candidates": [lists("a", 1), lists("a", 2)]}, "name of its own"),
        ({"candidates": [lists("a", 1), lists("b", 2, [True])]}, r"candidates\[1\]\.passed"),
        ({"candidates": [lists("a", 1, latency_ms=[1])]}, "latency_ms"),
        ({"candidates": [lists("a", 1, cost_units=[1, -1])]}, r"cost_units\[1\]"),
        ({"candidates": [lists("a", 1)], "required": ["x"]}, "2 entries for 1"),
        ({"candidates": [lists("a", 1, measurements=[ok("1")])]}, "not both"),
        ({"candidates": [lists("agent", 1)], "routes": {"1": "agnet"}}, "'agent'"),
    ],
)
def test_bad_requests(gate, fields, message):
    with pytest.raises(InvalidInput, match=message):
        gate.select(**fields)


def test_groups_and_a_routers_mistakes(gate_on_each_engine):
    gate = gate_on_each_engine
    groups = {"easy": {"cases": ["e*"]}, "hard": {"cases": ["h*"]}}
    gate.use({"groups": groups, "required": ["h1"], "pass": {"unlisted": "hold"}})
    cases = ["e1", "e2", "h1", "h2", "other"]
    workflow = {"name": "workflow", "rank": 1, "measurements": [ok(case, passed=case[0] != "h") for case in cases]}
    candidates = [workflow, {"name": "agent", "rank": 2, "measurements": [ok(case) for case in cases]}]
    routes = {"e1": "workflow", "e2": "agent", "h1": "workflow", "h2": "agent"}
    selection = gate.select(required=cases, candidates=candidates, routes=routes)
    assert [(g.group, g.selected) for g in selection.groups] == [
        ("easy", "workflow"),
        ("hard", "agent"),
        ("", "workflow"),
    ]
    routing = selection.routing
    assert (routing.false_escalations, routing.wrongly_kept, routing.unrouted) == (["e2"], ["h1"], ["other"])
    workflow["measurements"][2]["critical"] = True
    assert {group.selected for group in gate.select(required=cases, candidates=candidates).groups} == {"agent"}


def test_the_command_takes_a_request_files_and_providers(cli):
    out = cli("select", cli.write("s.json", {"candidates": [lists("w", 1, latency_ms=[5, 9]), lists("a", 2)]})).stdout
    assert "2/2     34.2% to 100.0%  9 " in out
    assert "w has a lower rank" in out
    cli("select", "s.json", "--max-ms", 1, code=1)

    files = cli.write("workflow.csv", "id,passed\na,no"), "agent=" + cli.write("x.json", [ok("a")])
    ranks = "--rank", "workflow=1", "--rank", "agent=2", "--require", cli.write("r.txt", "a")
    answer = cli.json("select", *files, *ranks, "--routes", cli.write("routes.csv", "Case;Controller\na;workflow"))
    assert (answer["selected"], answer["routing"]["wrongly_kept"]) == ("agent", ["a"])

    matrix = DATA / "results/promptfoo/matrix.json"
    assert "the choices are baseline / Answer" in cli("select", matrix, "--rank", "baseline=1", code=2).stderr
    prompts = ("Answer: {{question}}", "Cite the manual: {{question}}")
    ranks = [f"--rank={p} / {q}={n}" for n, p in enumerate(("candidate", "baseline")) for q in prompts]
    required = cli.write("r.txt", cli("cases", matrix).stdout)
    assert cli.json("select", matrix, *ranks, "--require", required)["selected"].startswith("baseline")
