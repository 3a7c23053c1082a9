"""Corners of attestations."""

import base64
import json
from datetime import UTC, datetime, timedelta

import pytest

from gate_service.parsing.documents import Document
from gate_service.proof.attestation import verify_attestation
from gate_service.proof.keys import SigningKey
from releasegate.errors import VerificationFailed

NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("digest", "named"),
    [
        ("sha256:" + "a" * 64, {"sha256": "a" * 64}),
        ("a" * 64, {"sha256": "a" * 64}),
        ("a" * 40, {"gitCommit": "a" * 40}),
        ("z" * 40, {"custom": "z" * 40}),
    ],
)
def test_the_subject_names_the_service_and_the_kind_of_digest(gate, digest, named):
    envelope = json.loads(gate.attest(decision_id=gate.check(digest).id).envelope)
    assert json.loads(base64.b64decode(envelope["payload"]))["subject"] == [{"name": "bot", "digest": named}]


@pytest.mark.parametrize("value", [{}, [], {"payload": "a"}])
def test_a_file_that_is_no_envelope_is_named(value):
    with pytest.raises(VerificationFailed, match="file: is not a DSSE envelope"):
        verify_attestation(Document("file", value), [], "v1", "", timedelta(hours=1), NOW)


def test_a_decision_may_be_five_minutes_ahead_of_the_verifiers_clock(gate):
    decision = gate.check("v1")
    envelope = Document("file", json.loads(gate.attest(decision_id=decision.id).envelope))
    given = envelope, [SigningKey(gate.gate.signing_key).load().public_key()], "v1", "", timedelta(hours=1)
    earliest = decision.time.ToDatetime(UTC) - timedelta(minutes=5)
    assert verify_attestation(*given, earliest)["id"] == decision.id
    with pytest.raises(VerificationFailed, match="in the future"):
        verify_attestation(*given, earliest - timedelta(seconds=1))
