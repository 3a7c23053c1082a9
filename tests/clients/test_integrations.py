"""What ships beside the gate: the pytest plugin, deployment files and examples."""

import pytest
import yaml
from harness import ROOT, Opa, Server, ok, write_policy

from gate_service.access.grants import create_token
from gate_service.readers.formats import read_file
from gate_service.readers.merging import run_of

SUITE = """
import pytest

@pytest.mark.case_id("approval/{action}")
@pytest.mark.parametrize("action", ["close", "delete"])
def test_approval(gate_case, action):
    gate_case.critical(action == "delete")
    gate_case.critical(False)
    gate_case.cost(0.1)
    gate_case.cost(0.2)
    gate_case.score("grounded", 0.9)
    gate_case.latency(7)
    gate_case.trace(stored=["k"], context=[], output={"f": "v"}, needed_person=False)
    assert action == "close"

@pytest.mark.case_id("later")
@pytest.mark.skip
def test_later(): ...

def test_plain(subtests):
    for n in range(3):
        with subtests.test(n=n):
            assert n < 3
"""


def test_the_pytest_plugin(pytester):
    pytester.makepyfile(test_agent=SUITE)
    pytester.runpytest_subprocess("--junitxml=out.xml", "--strict-markers", "-W", "error")
    run = run_of(read_file(pytester.path / "out.xml"), None)
    close, delete, later, plain = run.measurements
    assert (close.id, close.passed, close.critical, close.cost, close.ms) == ("approval/close", True, False, 0.3, 7)
    assert (dict(close.scores), close.trace.stored) == ({"grounded": 0.9}, ["k"])
    assert (delete.id, delete.passed, delete.critical) == ("approval/delete", False, True)
    assert (later.id, later.problem, plain.id, plain.passed, run.incomplete) == (
        "later",
        "skipped",
        "test_agent::test_plain",
        True,
        "",
    )


RERUN_SUITE = """
import pytest

scores = [0.2, 0.9, 0.95]

@pytest.mark.case_id("judged")
@pytest.mark.flaky(reruns=2)
def test_judged(gate_case):
    score = scores.pop(0)
    gate_case.score("grounded", score)
    gate_case.critical(score == 0.2)
    gate_case.cost(1)
    assert score > 0.9
"""


def test_each_rerun_reports_its_own_values(pytester):
    pytester.makepyfile(test_agent=RERUN_SUITE)
    pytester.runpytest_subprocess("--junitxml=out.xml")
    attempts = run_of(read_file(pytester.path / "out.xml"), None).measurements
    assert [(m.id, m.passed, m.scores["grounded"], m.critical, m.cost) for m in attempts] == [
        ("judged", False, 0.2, True, 1),
        ("judged", False, 0.9, False, 1),
        ("judged", True, 0.95, False, 1),
    ]


def test_a_deselected_test_holds_by_name(pytester, cli):
    pytester.makepyfile(test_app="def test_one(): ...\ndef test_two(): ...")
    pytester.runpytest_subprocess(f"--junitxml={cli.folder}/out.xml")
    required = cli.write("required.txt", cli("cases", "out.xml").stdout)
    cli("check", "out.xml", "--require", required)
    pytester.runpytest_subprocess(f"--junitxml={cli.folder}/out.xml", "--deselect", "test_app.py::test_two")
    assert "CASE_MISSING  test_app::test_two" in cli("check", "out.xml", "--require", required, code=1).stdout


def deployment_settings(kind):
    if kind == "compose":
        return yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["gate"]["environment"]
    pod = next(yaml.safe_load_all((ROOT / "deploy/kubernetes/gate.yaml").read_text()))["spec"]["template"]["spec"]
    return {variable["name"]: variable.get("value", "") for variable in pod["containers"][0]["env"]}


@pytest.mark.parametrize("kind", ["compose", "kubernetes"])
def test_a_server_starts_with_the_deployments_settings(kind, postgres, opened, tmp_path):
    settings = {
        name: value.lstrip("/") for name, value in deployment_settings(kind).items() if name.startswith("GATE_")
    }
    settings |= {"GATE_LEDGER": postgres.new_database(), "GATE_OPA_URL": opened(Opa()).url}
    [policy] = yaml.safe_load((ROOT / "deploy/kubernetes/policies.yaml").read_text())["data"].values()
    write_policy(tmp_path / settings["GATE_POLICIES"] / "assistant", policy)
    (access := tmp_path / settings["GATE_ACCESS"]).parent.mkdir(exist_ok=True)
    token = create_token(access, "me", "manager", ["*"])
    client = opened(Server(tmp_path, settings=settings)).client(token=token)
    decision = client.evaluate(service="assistant", candidate={"digest": "v1"}, required=["a"], measurements=[ok("a")])
    assert (decision.decision, decision.policy.name, decision.engine.name) == (
        "eligible for limited trial",
        "assistant",
        "opa",
    )
    assert client.get_public_keys().current
    assert (tmp_path / settings["GATE_SIGNING_KEY"]).exists()


@pytest.mark.parametrize("name", ["gate.yaml", "postgres.yaml"])
def test_pods_keep_to_the_restricted_level_of_kubernetes(name):
    pod = next(yaml.safe_load_all((ROOT / "deploy/kubernetes" / name).read_text()))["spec"]["template"]["spec"]
    assert (
        pod["securityContext"].items() >= {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}.items()
    )
    for container in (*pod.get("initContainers", ()), *pod["containers"]):
        needed = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        assert container["securityContext"].items() >= needed.items()
    assert {key for volume in pod.get("volumes", ()) for key in volume} <= {"name", "configMap", "secret", "emptyDir"}
