"""gate run, with real runners."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from harness import GATE, ROOT, clean_environment, write_policy

GREEN = "id,passed\na,yes\n"


def runner(then="", *, file="r.csv", content=GREEN, mode="w"):
    return (
        "--",
        sys.executable,
        "-c",
        f"import os, sys; print({content!r}, end='', file=open({file!r}, {mode!r}), flush=True); {then}",
    )


@pytest.fixture(autouse=True)
def required(cli):
    cli.write("required.txt", "a\n")


def codes(decision):
    return [reason["code"] for reason in decision["reasons"]]


def run(cli, *arguments, code):
    return cli("run", "--require", "required.txt", *arguments, code=code)


def test_the_readmes_way(cli):
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    words = shlex.split(re.search(r"(?m)^gate (run .*)", page)[1], comments=True)
    words[words.index("pytest") : words.index("pytest")] = [sys.executable, "-m"]
    (cli.folder / "required.txt").unlink()
    cli("init", cli.write("results.xml", '<testsuite><testcase classname="test_a" name="test_a"/></testsuite>'))
    cli.write("test_a.py", "def test_a(): pass")
    assert "Decision: eligible" in cli(*words).stdout
    cli.write("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1")
    assert "exited with 1, and no row accounts for that" in cli(*words, code=1).stdout


def test_a_failure_that_the_policy_allows_accounts_for_the_exit_code(cli):
    write_policy(cli.folder / "lenient", {"pass": {"min_rate": 0.5}})
    cli.write("required.txt", "a\nb\n")
    run(cli, "r.csv", "--policy", "lenient", *runner("sys.exit(1)", content=GREEN + "b,no\n"), code=0)
    killed = runner("os.kill(os.getpid(), 9)", content=GREEN + "b,no\n")
    assert "was killed" in run(cli, "r.csv", "--policy", "lenient", *killed, code=1).stdout


def test_an_earlier_runs_file_is_never_read_or_deleted(cli):
    cli.write("r.csv", GREEN)
    assert "left by an earlier run" in run(cli, "r.csv", "--", sys.executable, "-c", "", code=2).stderr
    assert (cli.folder / "r.csv").read_text() == GREEN
    assert "earlier run" in run(cli, "r.csv", *runner(content="b,yes\n", mode="a"), code=2).stderr
    done = run(cli, "*.csv", *runner(file="new.csv", content="id,passed\nb,yes"), code=1)
    assert "CASE_MISSING" in done.stdout
    assert "not read: r.csv" in done.stderr


def test_arguments_reach_the_command_as_they_are_and_json_stays_json(cli):
    cli.write("required.txt", "x/a\n")
    words = ["$HOME; *", "--suite", "--", "--help"]
    done = run(cli, "x/=*.csv", "--format", "json", *runner("print(sys.argv[1:])"), *words, code=0)
    assert done.stdout.startswith("{")
    assert done.stderr == f"{words}\n"


def test_with_a_suite_it_submits(cli):
    cli.env = {"GATE_LEDGER": "ledger.db"}
    subject = "--service", "shop", "--digest", "v1"
    run(cli, "r.csv", "--suite=unit", *subject, *runner("sys.exit(1)"), code=0)
    assert codes(cli.json("check", "--submitted", *subject, code=1)) == ["RUN_INCOMPLETE"]
    assert "gate submit" in cli("check", "--submitted", *subject, "--exit-code", "1", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["r.csv"], "after --"),
        (["r.csv", "--", "no-such-runner"], "no-such-runner: cannot be run"),
        (["r.csv", "--polcy", "p", *runner()], "--policy"),
        (["r.csv", "--exit-code", "0", *runner()], "--exit-code"),
        ([*runner()], "Name the result files"),
        (["r.csv", "--", sys.executable, "-c", "exit(4)"], "exited with 4 and did not write it"),
    ],
)
def test_bad_usage(cli, arguments, message):
    assert message in run(cli, *arguments, code=2).stderr
    assert os.listdir(cli.folder) == ["required.txt"]


@pytest.mark.parametrize(("verdict", "form", "code"), [("yes", "text", 0), ("yes", "json", 0), ("no", "text", 1)])
def test_a_closed_pipe_costs_neither_the_report_nor_the_exit_code(cli, verdict, form, code):
    cli.write("r.csv", f"id,passed,owner\na,{verdict},me")
    reader, writer = os.pipe()
    os.close(reader)
    command = [*GATE, "check", "r.csv", "--require", "required.txt", "--format", form, "--report", "html=f.html"]
    with open(writer, "wb") as pipe:
        assert subprocess.call(command, cwd=cli.folder, env=clean_environment(), stdout=pipe, stderr=pipe) == code
        assert subprocess.call([*GATE, "check", "absent.csv"], cwd=cli.folder, stdout=pipe, stderr=pipe) == 2
    assert "</html>" in (cli.folder / "f.html").read_text(encoding="utf-8")
