"""--map, which reads any other table of results."""

import json
import re
import shlex

import pytest
from harness import DATA, ROOT

from gate_service.parsing.messages import to_plain
from gate_service.readers.formats import InputFormat, read_data
from gate_service.readers.mapped import check_paths, parse_map
from releasegate.errors import InvalidInput


def read(content, pairs, pass_at=None, rows=None):
    data = (content if isinstance(content, str) else json.dumps(content)).encode()
    reading = read_data(data, "r", InputFormat(field_map=parse_map(pairs.split(), pass_at, rows)), lambda *_: None)
    check_paths([reading])
    return [to_plain(measurement, defaults=False) for measurement in reading.request.measurements]


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("lm-eval.jsonl", [("0::none", True), ("1::none", False), ("2::none", True)]),
        (
            "ragas.csv",
            [("When does it ship?", True), ("Can I return it, and when?", False), ("Is there a warranty?", None)],
        ),
        ("mlflow.jsonl", [("ships", True), ("returns", False), ("warranty", None)]),
        ("tau-bench.json", [("0", True), ("1", False), ("0", False)]),
    ],
)
def test_the_manuals_recipes(cli, file, expected):
    page = (ROOT / "docs/result-files.md").read_text(encoding="utf-8")
    options = shlex.split(re.search(rf"(?m)^gate cases {file} (.*)", page)[1])
    rows = cli.json("cases", DATA / "runners/tables" / file, *options)["measurements"]
    assert [(row["id"], row.get("passed")) for row in rows] == expected


ALL = "id=run.name passed=grade seconds=took cost=usd critical=harm score.tone=tone error=fault"
A = {"run": {"name": "007"}, "grade": 0.8, "took": 1.001, "usd": 0.5, "harm": True, "tone": 3, "fault": None}
B = {"run": {"name": "b"}, "grade": float("nan")}


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ([A, B], None),
        (f"{json.dumps(A)}\n\n{json.dumps(B)}\n", None),
        ({"a.b": [{"c": [A, B]}]}, "a.b.0.c"),
        ("run.name,status,grade,took,usd,harm,tone,fault\n007,success,0.8,1.001,0.5,1.0,3,\nb,success,,,,,,\n", None),
        (
            "Nightly\r\nRun name;Grade;Took;USD;Harm;Tone;Fault\r\n007;0,8;1,0010;0,5;yes;3;no\r\n"
            "b;NaN;;;;;\r\nAverage;0,8;;;;;\r\n",
            None,
        ),
    ],
)
def test_one_table_in_each_form(content, rows):
    assert read(content, ALL, 0.8, rows) == [
        {"id": "007", "passed": True, "ms": 1001, "cost": 0.5, "critical": True, "scores": {"grade": 0.8, "tone": 3}},
        {"id": "b", "problem": "unscored"},
    ]


@pytest.mark.parametrize(
    ("one", "two", "expected"),
    [
        (True, "PASS", {"passed": True}),
        (1.0, "no", {"passed": False}),
        (0, None, {"passed": False}),
        (True, None, {"problem": "unscored"}),
        ("yes", "skipped", {"problem": "skipped"}),
    ],
)
def test_every_mapped_verdict_must_pass(one, two, expected):
    assert read([{"id": "a", "passed": True, "x": one, "y": two}], "passed=x passed=y") == [{"id": "a", **expected}]


@pytest.mark.parametrize(
    "content",
    ["id,ok,critical,harm,cost\na,1,yes,no,2", [{"id": "a", "ok": 1, "critical": True, "harm": 0, "cost": 2}]],
)
def test_fields_that_are_not_mapped_keep_their_names(content):
    for pairs in ("passed=ok", "passed=ok critical=harm"):
        assert read(content, pairs) == [{"id": "a", "passed": True, "critical": True, "cost": 2}]


def test_an_error_overrules_the_verdict_and_a_cell_may_be_long():
    (row,) = read(f"id,ok,fault,trace\na,1,no answer,{'x' * 200_000}", "passed=ok error=fault")
    assert (row["problem"], row["note"]) == ("error", "no answer")


@pytest.mark.parametrize(
    ("content", "pairs", "more", "message"),
    [
        ("id,status\na,success", "id=id", {}, "--map passed=PATH"),
        ("id,g\na,1", "pased=g", {}, "did you mean 'passed'"),
        ("id,g\na,1", "passed", {}, "FIELD=PATH"),
        ("id,g\na,1", "passed=g cost=a cost=b", {}, "twice"),
        ("id,g\na,0.7", "passed=g", {}, "r:2: g: .*--pass-at"),
        ("id,g\na,good", "passed=g", {"pass_at": 1}, "r:2: g: .*'good'"),
        ("id;g\na;1.200", "passed=g", {"pass_at": 1}, "thousand"),
        ("id,grade\na,1", "passed=grde", {}, "r:1: .*did you mean 'grade'"),
        ("id,g,g\na,1,0", "passed=g", {}, "two columns"),
        ("id,g,critcal\na,1,yes", "passed=g", {}, "misspelt"),
        ("b,0.1\nid,g\na,0.9", "passed=g", {"pass_at": 0.5}, "r:1: .*header is on line 2"),
        ("q,g\na,1", "passed=g", {}, "--map id="),
        ("q,g\n,1", "id=q passed=g", {}, "r:2: q: .*no ID"),
        ("id,g\na,1", "passed=g", {"rows": "x"}, "leave out --rows"),
        ([{"id": "a", "g": 1, "harm": True}], "passed=g critical=hram", {}, "no row has 'hram'.*harm"),
        ([{"id": "a", "g": [1]}], "passed=g", {}, r"r: \[0\]: g: "),
        ([{"id": "a", "g": 1, "t": -1}], "passed=g seconds=t", {}, "0 or more"),
        ([1], "passed=g", {}, "expected a row"),
        ({"items": [{"id": "a", "g": 1}]}, "passed=g", {}, "under 'items', give --rows"),
        ({"items": []}, "passed=g", {"rows": "item"}, "no list at 'item'; the keys are items"),
    ],
)
def test_what_is_refused(content, pairs, more, message):
    with pytest.raises(InvalidInput, match=message):
        read(content, pairs, **more)
