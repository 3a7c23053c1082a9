"""What test runners write, with the faults that their files hide and the green runs that look wrong."""

import pytest
from harness import DATA

from gate_service.model.measurements import RETRIED
from gate_service.parsing.messages import to_plain
from gate_service.readers.formats import InputFormat, read_data, read_file
from gate_service.readers.merging import add_exit_code, read_all
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

RUNNERS = DATA / "runners"


def read(content, name="file", forced=None):
    data = content if isinstance(content, bytes) else content.encode()
    return read_data(data, name, InputFormat(forced), lambda *_: None)


def changed(file, *pairs):
    text = (RUNNERS / file).read_text(encoding="utf-8")
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return read(text)


def outcomes(reading):
    return " ".join(row.problem or ("pass" if row.passed else "fail") for row in reading.request.measurements)


def assert_sign(reading, sign):
    assert sign in "\n".join(reading.incomplete) if sign else not reading.incomplete, reading.incomplete


@pytest.mark.parametrize(
    ("file", "expected", "sign"),
    [
        ("junit/catch2.xml", "pass pass", ""),
        ("junit/jest-empty-title.xml", "pass pass", ""),
        ("junit/mocha-pending.xml", "pass pass", ""),
        ("junit/mocha-xunit.xml", "pass skipped", ""),
        ("junit/mocha-hook-fails.xml", "pass fail", "outside any test"),
        ("junit/node-child-fails.xml", "pass fail fail", ""),
        ("junit/node-parent-fails.xml", "pass", "count 1 failed"),
        ("junit/node-load-fails.xml", "fail", "outside any test"),
        ("junit/phpunit-warning.xml", "pass warning", ""),
        ("junit/surefire-afterall-error.xml", "pass pass error", "executionError failed outside any test"),
        ("go-test/green.jsonl", "pass pass pass pass", ""),
        ("go-test/benchmark.jsonl", "pass pass pass pass", ""),
        ("go-test/mixed.jsonl", "pass pass pass pass pass fail fail skipped", ""),
        ("go-test/package-fails.jsonl", "pass", "shop/leak failed outside any test"),
        ("go-test/timeout.jsonl", "pass interrupted", "TestHangs started and never ended"),
        ("go-test/panic.jsonl", "fail", "later tests never ran"),
        ("go-test/build-fails.jsonl", "pass pass pass pass", "failed to build"),
        ("go-test/build-fails-as-text.jsonl", "pass pass pass pass", "shop/broken"),
        ("playwright/green.json", "pass pass pass pass", ""),
        ("playwright/mixed.json", "fail fail fail pass skipped pass timeout timeout", ""),
        ("playwright/teardown.json", "pass pass", "could not drop the database"),
        ("playwright/max-failures.json", "fail" + " not run" * 6, "never ran"),
        ("dotnet/green.trx", "pass pass pass", ""),
        ("dotnet/nunit-green.xml", "pass pass", ""),
    ],
)
def test_outcomes_and_signs_of_a_run_cut_short(file, expected, sign):
    reading = read_file(RUNNERS / file)
    assert outcomes(reading) == expected
    assert_sign(reading, sign)


TRX, NUNIT, PASSED = "dotnet/green.trx", "dotnet/nunit-green.xml", 'outcome="Passed"'
FIXTURE = 'result="Passed" total="2" failed="0"'
ONE_FAILS = (PASSED, 'outcome="Failed"', "Completed", "Failed", 'failed="0"', 'failed="1"')


@pytest.mark.parametrize(
    ("file", "pairs", "first", "sign"),
    [
        (TRX, (*ONE_FAILS, "Warning", "Error", "is old.", "Adds [FAIL]"), "fail", ""),
        (TRX, (*ONE_FAILS, "Warning", "Error"), "fail", "The adapter is old."),
        (TRX, (PASSED, 'outcome="NotExecuted"'), "skipped", ""),
        (TRX, (PASSED, ""), "error", ""),
        (TRX, (PASSED, 'outcome="Inconclusive"'), "no verdict", ""),
        (TRX, (PASSED, 'outcome="PassedButRunAborted"'), "interrupted", "interrupted"),
        (TRX, ("Completed", "Failed"), "pass", "outcome is Failed"),
        (TRX, ("Completed", "Aborted"), "pass", "outcome is Aborted"),
        (TRX, ('total="3"', 'total="4"'), "pass", "counts 4 tests"),
        (TRX, ('timeout="0"', 'timeout="1"'), "pass", "counts 1 failures"),
        (TRX, ("<ResultSummary", "<Other", "</ResultSummary", "</Other"), "pass", "no ResultSummary"),
        (NUNIT, ('"Passed" duration', '"Failed" duration', FIXTURE, 'result="Failed(Child)"'), "fail", ""),
        (NUNIT, ('"Passed" duration', '"Failed" duration', FIXTURE, 'result="Failed" site="TearDown"'), "fail", "Cart"),
        (NUNIT, ('"Passed" duration', '"Failed" label="Cancelled" duration'), "interrupted", "cancelled"),
        (NUNIT, ('"Passed" duration', '"Warning" duration'), "warning", ""),
        (NUNIT, (FIXTURE, 'result="Failed"'), "pass", "CartTests failed outside any test"),
        (NUNIT, ('total="2"', 'total="3"'), "pass", "counts 3 tests"),
        ("junit/mocha-pending.xml", ('skipped="1"', 'skipped="0"'), "pass", "reports 3 tests"),
        ("junit/mocha-pending.xml", ('tests="3" file', 'tests="4" file'), "pass", "reports 4 tests"),
        ("junit/catch2.xml", ('failures="0"', 'failures="1"'), "pass", "reports 1 failures"),
        ("junit/catch2.xml", ('tests="3"', 'tests="1"'), "pass", ""),
        ("junit/node-child-fails.xml", ("cancelled 0", "cancelled 1"), "pass", "count 4 failed"),
        ("junit/surefire-afterall-error.xml", ("executionError", "initializationError"), "pass", "outside any test"),
        ("junit/surefire-afterall-error.xml", ("executionError", ""), "pass", "CartTest failed outside any test"),
        ("junit/surefire-afterall-error.xml", ("executionError", "CartTest"), "pass", "outside any test"),
        ("junit/surefire-afterall-error.xml", ("executionError", "reportsExecutionError"), "pass", ""),
        ("playwright/green.json", ('"unexpected": 0', '"unexpected": 1'), "pass", "unexpected: 1"),
    ],
)
def test_one_change_to_a_file(file, pairs, first, sign):
    reading = changed(file, *pairs)
    assert outcomes(reading).startswith(first)
    assert_sign(reading, sign)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (TRX, {"id": "Shop.CartTests::Adds(count: 2)", "ms": 61500, "cost": 0.25}),
        (TRX, {"id": "Shop.CartTests::Removes (1)", "ms": 1}),
        (NUNIT, {"id": "Shop.CartTests.Adds(2)", "ms": 12, "cost": 0.25}),
        ("go-test/green.jsonl", {"id": "shop/cart::TestAdds", "cost": 0.25}),
        ("go-test/cached.jsonl", {"id": "shop/cart::TestRemoves/one_item", "cached": True}),
        ("go-test/mixed.jsonl", {"id": "shop/mixed::TestFails/sub", "note": "a_test.go:6: got 2, want 3"}),
        ("playwright/green.json", {"id": "shop.spec.js::pays", "cost": 0.25}),
        ("playwright/mixed.json", {"id": "mixed.spec.js::flaky", "passed": False, "note": RETRIED}),
    ],
)
def test_ids_and_what_comes_along(file, expected):
    rows = [to_plain(row, defaults=False) for row in read_file(RUNNERS / file).request.measurements]
    assert expected in [{key: row.get(key) for key in expected} for row in rows]


def test_go_output_that_ends_early_is_incomplete_wherever_it_ends():
    lines = (RUNNERS / "go-test/cached.jsonl").read_text().splitlines(keepends=True)
    assert all(read("".join(lines[:end])).incomplete for end in range(1, len(lines)))
    assert not read("go: downloading a module\n" + "".join(lines)).incomplete
    assert read("FAIL\tshop/broken [build failed]\n" + "".join(lines)).incomplete


def test_a_note_that_quotes_go_is_not_gos_output():
    assert outcomes(read('id,passed,note\na,no,"it said\nFAIL\tshop [build failed]"')) == "fail"
    assert outcomes(read('- id: a\n  passed: no\n  note: |\n    {"Action": "run"}\n')) == "fail"


@pytest.mark.parametrize("colour", ["\x1b[1;32m", "&#27;[32m", "&#x1B;[0m", "&#x001b;[K"])
def test_colours_and_other_forbidden_characters(colour):
    output = f"<system-out>{colour}ready\0\x08&#0;&#xFFFE;&#55357;</system-out>"
    case = f'<testcase name="a&#233;&#9;b"><failure message="{colour}no"/>{output}</testcase>'
    (row,) = read(f"<testsuite>{case}</testsuite>").request.measurements
    assert (row.id, row.note) == ("aé\tb", "no")


@pytest.mark.parametrize(
    ("declared", "actual", "message"),
    [
        ("UTF-8", "cp1252", "not UTF-8.*file.encoding"),
        ("UTF-16", "utf-8", "not in the encoding that it declares.*first line"),
        ("UTF-8", "utf-16", "not in the encoding that it declares"),
        ("UTF-16", "utf-16", None),
        ("windows-1252", "cp1252", None),
    ],
)
def test_encodings(declared, actual, message):
    data = f'<?xml version="1.0" encoding="{declared}"?><testsuite><testcase name="café"/></testsuite>'.encode(actual)
    if message:
        with pytest.raises(InvalidInput, match=message):
            read(data)
    else:
        assert read(data).request.measurements[0].id == "café"


def ids_and_warnings(*paths, qualified):
    found = read_all(map(str, paths), InputFormat(qualified_ids=qualified), lambda *_: None)
    ids = sorted(row.id for reading in found for row in reading.request.measurements)
    return ids, "".join(warning for reading in found for warning in reading.warnings)


@pytest.mark.parametrize("file", ["playwright/green.xml", "playwright/green.json"])
def test_playwrights_projects(file):
    tests = ["shop.spec.js::basket \u203a adds", "shop.spec.js::pays"]
    ids, warning = ids_and_warnings(RUNNERS / file, qualified=False)
    assert ids == sorted(tests * 2)
    assert warning == ""
    apart = [f"{project}::{test}" for project in ("chromium", "firefox") for test in tests]
    assert ids_and_warnings(RUNNERS / file, qualified=True) == (apart, "")


def test_suites_in_different_files_share_an_id_but_machines_do_not(tmp_path):
    for name, suite in (("a", "cart"), ("b", "cart"), ("c", "refund")):
        (tmp_path / name).write_text(f'<testsuite name="{suite}" hostname="{name}"><testcase name="t"/></testsuite>')
    assert ids_and_warnings(tmp_path / "[ab]", qualified=False) == (["t", "t"], "")
    assert ids_and_warnings(f"x/={tmp_path}/*", qualified=True)[0] == ["x/cart::t", "x/cart::t", "x/refund::t"]
    nested = '<testsuite name="a"><testsuite name="b"><testcase name="t"/><testcase classname="b" name="u"/>'
    assert read(nested + "</testsuite>" * 2).suites == ["a::b", "a"]
    assert ids_and_warnings(RUNNERS / NUNIT, qualified=True)[0][0] == "Shop.Tests::net8.0::Shop.CartTests.Adds(2)"


@pytest.mark.parametrize(
    ("code", "row", "incomplete"),
    [
        (0, {"passed": True}, False),
        (1, {"passed": True}, True),
        (1, {"problem": "skipped"}, True),
        (1, {}, True),
        (1, {"passed": False, "note": RETRIED}, True),
        (1, {"passed": False}, False),
        (2, {"problem": "error"}, False),
        (137, {"passed": False}, True),
        (-9, {"passed": False}, True),
    ],
)
def test_which_rows_account_for_an_exit_code(code, row, incomplete):
    add_exit_code(run := pb.EvaluateRequest(measurements=[{"id": "a", **row}]), code)
    assert bool(run.incomplete) == incomplete


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<assemblies><assembly name="a.dll"/></assemblies>', "xUnit.net.*--logger trx"),
        ('<test-results total="1"/>', "NUnit 2.*nunit3-console"),
        (RUNNERS / "unsupported/node.tap", "TAP.*JUnit"),
        ("# a comment\n1..1\nok 1 adds\n", "TAP"),
        (RUNNERS / "unsupported/mocha.json", "Mocha's JSON.*--reporter xunit"),
        (RUNNERS / "unsupported/cucumber.json", "Cucumber's JSON.*junit"),
        ('{"meta": {"protocolVersion": "24"}}\n{"source": {}}', "Cucumber's messages"),
        (RUNNERS / "tables/tau-bench.json", "--map.*task_id, reward"),
        (RUNNERS / "tables/lm-eval.jsonl", "--map.*doc_id"),
        (RUNNERS / "tables/ragas.csv", "--map"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content) if isinstance(content, str) else read_file(content)


@pytest.mark.parametrize(("file", "name"), [(TRX, "trx"), (NUNIT, "nunit"), ("go-test/green.jsonl", "go-test")])
def test_a_forced_format(file, name):
    assert outcomes(read((RUNNERS / file).read_bytes(), forced=name)).startswith("pass pass")
    with pytest.raises(InvalidInput, match=f"is not a {name} file"):
        read("<testsuite/>", forced=name)
