"""What an auditor of one service can take away, and prove."""

import json
from datetime import timedelta

import pytest
from harness import ok

from gate_service.access.callers import Caller
from gate_service.access.grants import create_token
from gate_service.ledger.chain import is_withheld
from gate_service.ledger.entry import Entry
from gate_service.proof.verification import verify_chain
from releasegate import v1 as pb
from releasegate.errors import Forbidden


def test_an_auditor_of_one_service_verifies_its_export_offline(gate, serve, cli, tmp_path):
    gate.use({"services": ["bot"]})
    gate.release("v1", ok("our-case"))
    gate.use({"services": ["payroll"], "description": "their-policy"})
    gate.release("their-digest", ok("their-case"), service="payroll")
    token = create_token(tmp_path / "access.yaml", "outsider", "auditor", ["bot"])
    server = serve("--ledger", gate.location, "--access", "access.yaml")
    cli.env = {"GATE_SERVER": server.address, "GATE_TOKEN": token}
    cli("audit", "export", code=2)
    cli("audit", "export", "--service", "payroll", code=2)
    cli("audit", "checkpoint", "--service", "bot", "--out", "checkpoint")
    cli.write("key.pub", cli("audit", "key").stdout)
    export = cli("audit", "export", "--service", "bot").stdout
    assert "our-case" in export
    assert not any(word in export for word in ("payroll", "their-"))
    lines = [json.loads(line) for line in export.splitlines()]
    assert [any(line["stored"].values()) for line in lines] == [True] * 5 + [False] * 6
    assert len(cli("audit", "export", "--service", "bot", "--format", "opa").stdout.splitlines()) == 1

    cli.env = {}
    verify = "audit", "verify", "--checkpoint", "checkpoint", "--key", "key.pub"
    out = cli(*verify, "--partial", cli.write("part", export)).stdout
    assert "of 6 records it has only the envelope" in out
    assert "covers every record" in out
    assert "--partial" in cli(*verify, "part", code=1).stdout
    cli("audit", "import", "part", code=1)
    for forged in (
        export.replace("our-case", "any-case"),
        "\n".join(map(json.dumps, [*lines[:7], lines[7] | {"caller": "token:another"}, *lines[8:]])),
        "\n".join(map(json.dumps, lines[:6] + lines[7:])),
        "\n".join(map(json.dumps, lines[:-1])),
    ):
        assert "NOT VERIFIED" in cli(*verify, "--partial", cli.write("forged", forged), code=1).stdout


def test_a_period_comes_with_its_policies_and_its_later_redactions(gate_on_each_database):
    gate, days = gate_on_each_database, []
    for day in range(3):
        gate.ahead = timedelta(days=day)
        days.append(gate.gate.clock())
        gate.check(f"v{day}")
        gate.check(f"v{day}", service="other")
    gate.redact(record_id="4", reason="private")
    gate.redact(record_id="5", reason="private")
    head = gate.verify_ledger().head
    gate.caller = Caller("token:outsider", "auditor", ("bot",))
    records = list(gate.all_records(service="bot", since=days[1], until=days[2]))
    shown = [(r.kind, Entry(r).body.candidate.digest) for r in records if not is_withheld(r)]
    assert shown == [("policy", ""), ("decision", "v1"), ("redaction", "v1")]
    assert verify_chain(records, [head], partial=True) == pb.VerifyLedgerResponse(
        verified=True, head=head, covered_seq=9, redacted=1, withheld=6
    )
    with pytest.raises(Forbidden):
        gate.export_records(since=days[1])


def test_a_partial_export_goes_on_over_pages(gate):
    for n in range(3):
        gate.check(f"v{n}", ok("a", note="x" * 1_500_000))
        gate.check(f"v{n}", service="other")
    assert len(gate.export_records(service="bot").records) < 7
    assert [record.seq for record in gate.all_records(service="bot")] == list(range(1, 8))
