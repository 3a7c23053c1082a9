"""Each line of decisions.jsonl is a policy, a request, and the ordered reasons or `invalid`."""

import json
from contextlib import closing

import pytest
from google.protobuf import json_format
from harness import DATA, Server, pairs, program, write_policy

from gate_service.audit.replay import Replayer
from gate_service.ledger.entry import Entry
from gate_service.readers.formats import read_file
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

CASES = [json.loads(line) for line in (DATA / "decisions.jsonl").read_text(encoding="utf-8").splitlines()]
VALID = [case for case in CASES if not case.get("invalid")]


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def check_answer_and_record(api, case, request, decision):
    assert pairs(decision.reasons) == case["reasons"]
    assert decision.decision == ("hold" if case["reasons"] else "eligible for limited trial")
    assert decision.outcome == (pb.OUTCOME_HOLD if case["reasons"] else pb.OUTCOME_ELIGIBLE)
    assert all(reason.message and reason.remedy for reason in decision.reasons)
    entry = Entry.checked(api.get_record(record_id=decision.id).record)
    assert entry.stamped(entry.body.decision) == decision
    recorded = entry.whole_request()
    recorded.request_id = request.request_id
    assert recorded == request
    return entry


def decide(gate, case):
    gate.use(case["policy"])
    (path := gate.folder / "request.json").write_text(json.dumps(case["request"]))
    request = read_file(path).request
    return request, gate.evaluate(request)


@named(VALID)
def test_in_process(gate_on_each_engine, case):
    gate = gate_on_each_engine
    entry = check_answer_and_record(gate, case, *decide(gate, case))
    assert Replayer(gate, gate.gate.engine()).replay(entry).result == "same"


@named([case for case in CASES if case.get("invalid")])
def test_invalid_input_is_no_decision(gate_on_each_engine, case):
    with pytest.raises(InvalidInput):
        decide(gate_on_each_engine, case)
    assert not list(gate_on_each_engine.all_records())


@pytest.fixture(scope="module", params=["embedded", "opa"])
def client(request, tmp_path_factory):
    if request.param == "opa":
        program("opa")
    folder = tmp_path_factory.mktemp("conformance")
    for index, case in enumerate(VALID):
        write_policy(folder / f"policies/p{index}", case["policy"])
    with closing(Server(folder, "--policies", "policies", "--engine", request.param)) as server:
        yield server.client()


@named(VALID)
def test_over_grpc(client, case):
    request = json_format.ParseDict(case["request"], pb.EvaluateRequest(policy=f"p{VALID.index(case)}"))
    check_answer_and_record(client, case, request, client.evaluate(request))
