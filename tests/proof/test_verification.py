"""Corners of the chain, checkpoints, keys and attestations. Each test fails if one condition there is changed."""

import base64
import json
import random
from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives import serialization as pem
from harness import DATA, hash_again, ok

from gate_service.ledger.chain import GENESIS, alteration, link, with_contents
from gate_service.ledger.entry import Entry
from gate_service.ledger.ledger import Ledger
from gate_service.proof.checkpoints import append_checkpoint, sign_checkpoint, verified_checkpoints
from gate_service.proof.export import export_line, opa_log_line, read_export
from gate_service.proof.keys import SigningKey, read_public_keys
from gate_service.proof.verification import import_records, verify_chain, verify_ledger
from releasegate import v1 as pb
from releasegate.errors import InvalidInput, Refused, Unavailable, VerificationFailed

RELEASED = DATA / "released"
NOW = datetime(2030, 1, 1, tzinfo=UTC)


def quietly(*progress):
    pass


def receipt(record):
    return pb.Receipt(seq=record.seq, hash=record.hash)


def sealed_after(record, kind, body):
    return link(with_contents(body, b""), receipt(record) if record else GENESIS, NOW, kind, "someone")


@pytest.fixture
def records(gate):
    gate.release("v1")
    return list(gate.all_records())


@pytest.fixture
def key(tmp_path):
    return SigningKey(tmp_path / "a/new/folder/key.pem")


# The chain.


def test_the_released_export_verifies_and_is_imported(gate):
    receipts = verified_checkpoints(RELEASED / "checkpoint-1.jsonl", read_public_keys([RELEASED / "key-1.pub"]))
    released = list(read_export(RELEASED / "export-1.jsonl", quietly))
    result = verify_chain(released, receipts)
    assert (result.fault, result.covered_seq, result.redacted) == ("", len(released), 1)
    assert import_records(gate.gate.ledger, released).verified
    assert {release.environment for release in gate.list_releases().releases} == {"production"}


def test_an_import_is_safe_to_repeat_and_takes_no_other_chain(records, tmp_path, opened):
    ledger = opened(Ledger(str(tmp_path / "new.db")))
    assert [import_records(ledger, records).head for _ in range(2)] == [receipt(records[-1])] * 2
    for other in (records[:-1], [*records, records[0]]):
        with pytest.raises(Refused, match="other records"):
            import_records(ledger, other)


@pytest.mark.parametrize("field", ["evidence", "evidence_salt"])
def test_half_a_redaction_is_an_alteration(records, field):
    records[1].ClearField(field)
    assert alteration(records[1]) == "evidence"


def test_a_redaction_is_not_counted_while_the_evidence_is_there(gate, records):
    gate.redact(record_id="2", reason="private")
    redacted = list(gate.all_records())
    assert [verify_chain(chain, ()).redacted for chain in (redacted, [*records, redacted[-1]])] == [1, 0]


def test_a_fault_says_where_it_is(records):
    first, other = receipt(records[0]), pb.Receipt(seq=3, hash="0" * 64)
    replaced = sealed_after(None, records[0].kind, records[0].body)
    for chain, receipts, seq, words in [
        (records, [first, other], 3, "rewritten between records 2 and 3"),
        (records[:2], [other], 3, "record 3 is missing"),
        ([replaced, *records[1:]], [], 1, "record 1 was edited and hashed again"),
        ([sealed_after(None, "decision", records[0].body)], [], 1, "record 1 is of a kind"),
        ([sealed_after(None, "later", b"")], [], 1, "record 1 is of a kind"),
        ([sealed_after(None, "decision", b"\xff")], [], 1, "its body cannot be read"),
    ]:
        result = verify_chain(chain, receipts)
        assert (result.verified, result.fault_seq, words in result.fault) == (False, seq, True), result.fault
    assert verify_chain([], []).verified


def test_a_kind_from_a_later_version_is_named():
    with pytest.raises(VerificationFailed, match="does not know its kind"):
        _ = Entry(sealed_after(None, "later", b"")).kind


@pytest.mark.parametrize("flaw", ["an ID that is taken", "a decision that is absent"])
def test_a_well_sealed_record_that_does_not_fit_is_a_fault(gate, records, monkeypatch, flaw):
    body = Entry(records[2]).body
    if flaw == "a decision that is absent":
        body.id, body.request.trial_start.decision_id = "trial-0", "decision-0"
    chain = [*records, sealed_after(records[-1], "trial_start", body.SerializeToString())]
    with gate.gate.ledger.reading() as store:
        monkeypatch.setattr(store, "records", lambda: chain)
        assert f"record {len(chain)} does not fit" in verify_ledger(store, (), quietly).fault


def test_a_long_ledger_is_listed_from_its_newest_record(gate):
    last = [gate.check("v1", service="") for _ in range(130)][-1]
    assert gate.list_records().records[0].id == last.id


def test_large_records_are_exported_a_few_at_a_time(gate):
    text = base64.b64encode(random.Random(1).randbytes(1_200_000)).decode()
    for _ in range(3):
        gate.check("v1", ok("a", note=text))
    assert 1 < len(gate.export_records().records) < len(list(gate.all_records())) == 4


def test_an_edited_line_of_an_export_is_named(records, tmp_path):
    (path := tmp_path / "export").write_text(f"{export_line(records[0])}\n{{}}\n")
    assert (
        verify_chain(read_export(path, quietly), ()).fault == f"record 2: {path}:2 is not a whole record of an export"
    )


def test_an_export_has_its_keys_in_one_order(gate):
    gate.check("v1", context=dict.fromkeys("hgfedcba", "x"))
    exported = json.loads(export_line(list(gate.all_records())[-1]))
    assert "".join(exported["body"]["request"]["decision"]["context"]) == "abcdefgh"


def test_the_opa_log_has_the_answer_that_was_given(records):
    event = json.loads(opa_log_line(records[1]))
    assert (event["result"]["id"], event["result"]["outcome"]) == (event["decision_id"], "OUTCOME_ELIGIBLE")


# Checkpoints and keys.


def test_each_checkpoint_of_a_file_must_be_signed_by_a_key_that_is_given(key, tmp_path):
    path, heads = tmp_path / "checkpoints", [pb.Receipt(seq=n, hash=str(n) * 64) for n in (1, 2)]
    append_checkpoint(path, sign_checkpoint(heads[0], NOW, key.load()))
    assert key.retired() == []
    key.rotate()
    append_checkpoint(path, sign_checkpoint(heads[1], NOW, key.load()))
    (tmp_path / "all.pub").write_text("".join([key.public(), *key.retired()]))
    keys = read_public_keys([tmp_path / "all.pub"])
    assert verified_checkpoints(path, keys) == heads
    with pytest.raises(VerificationFailed, match=r":1: .*another key"):
        verified_checkpoints(path, keys[:1])

    first = json.loads(path.read_text().splitlines()[0])
    assert first["version"] == 1
    path.write_text(json.dumps(first, indent=2))
    assert verified_checkpoints(path, keys) == heads[:1]
    for change in ({"seq": 2}, {"signature": "!" + first["signature"]}):
        path.write_text(json.dumps(first | change))
        with pytest.raises(VerificationFailed, match="altered"):
            verified_checkpoints(path, keys)
    path.write_text("\n")
    with pytest.raises(InvalidInput, match="no checkpoint"):
        verified_checkpoints(path, keys)


def test_a_key_or_a_checkpoint_that_cannot_be_written_says_so(key, tmp_path):
    (file := tmp_path / "a file").touch()
    with pytest.raises(Unavailable, match="cannot be written"):
        append_checkpoint(file / "checkpoints", sign_checkpoint(GENESIS, NOW, key.load()))
    with pytest.raises(Unavailable, match="cannot be written"):
        SigningKey(file / "key.pem").load()


def test_a_file_that_is_no_usable_key_is_named(key, tmp_path):
    locked = key.load().private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.BestAvailableEncryption(b"word"))
    for content in (locked, b"-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n"):
        (path := tmp_path / "wrong.pem").write_bytes(content)
        with pytest.raises(InvalidInput, match=r"wrong\.pem: expected an Ed25519 private key"):
            SigningKey(path).load()
        with pytest.raises(InvalidInput, match=r"wrong\.pem: expected an Ed25519 public key"):
            read_public_keys([path])


# Attestations.


FORGED = "forged-content"


def stored(gate, seq):
    return next(record for record in gate.all_records() if record.seq == seq)


def test_a_record_that_was_edited_and_hashed_again_breaks_the_chain(gate):
    edited, _ = gate.check("v1", service=""), gate.check("v2")
    record = stored(gate, edited.receipt.seq)
    body = pb.RecordBody.FromString(record.body)
    body.request.decision.context["by"] = FORGED
    record.body = body.SerializeToString()
    hash_again(gate, record)
    assert gate.get_decision(decision_id=edited.id).request.context["by"] == FORGED
    result = gate.verify_ledger()
    assert (result.verified, result.fault_seq) == (False, record.seq)
    assert "hashed again" in result.fault
