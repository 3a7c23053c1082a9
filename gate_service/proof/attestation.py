"""A decision as an in-toto statement in a DSSE envelope."""

import base64
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from gate_service.ledger.entry import Entry
from gate_service.model.identity import digest_key
from gate_service.parsing.documents import Document
from gate_service.parsing.messages import to_plain
from gate_service.proof.keys import key_id, signer_of
from releasegate import v1 as pb
from releasegate.errors import VerificationFailed

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:releasegate:decision:v1"

_CLOCK_SKEW = timedelta(minutes=5)
_STATED = ("id", "outcome", "decision", "service", "candidate", "policy", "engine", "time", "summary", "checks")


def attest(
    entry: Entry,
    key: Ed25519PrivateKey,
    *,
    eligible: bool,
    approvers: Mapping[str, list[str]],
    overrides: Sequence[pb.Release],
) -> str:
    """A decision that was eligible, and that now passes only by an override, is stated as a hold."""
    decision, candidate = to_plain(entry.body.decision), entry.body.candidate
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": candidate.name or entry.body.service, "digest": _subject(candidate.digest)}],
        "predicateType": PREDICATE_TYPE,
        "predicate": {
            **{name: decision[name] for name in _STATED},
            **({} if eligible else {"outcome": "OUTCOME_HOLD", "decision": "hold"}),
            "codes": entry.codes,
            "suites": decision["suites"],
            "approvers": approvers,
            "overrides": [_override(release) for release in overrides],
            "warnings": Counter(warning.code for warning in entry.body.decision.warnings),
            "sources": [to_plain(source) for source in entry.request.sources],
            "caller": entry.record.caller,
            "receipt": to_plain(entry.receipt),
        },
    }
    payload = json.dumps(statement).encode()
    signature = {"keyid": key_id(key.public_key()), "sig": base64.b64encode(key.sign(_signed(payload))).decode()}
    return json.dumps(
        {"payloadType": PAYLOAD_TYPE, "payload": base64.b64encode(payload).decode(), "signatures": [signature]}
    )


def _override(release: pb.Release) -> dict[str, Any]:
    return {
        "id": release.id,
        "environment": release.environment,
        "caller": release.promoted.caller,
        "time": release.promoted.time.ToJsonString(),
        "codes": list(release.overridden_codes),
        "reviewed_by": release.review.caller,
    }


def verify_attestation(
    envelope: Document,
    keys: Sequence[Ed25519PublicKey],
    digest: str,
    service: str,
    max_age: timedelta,
    now: datetime,
    overridden_in: str = "",
) -> dict[str, Any]:
    """Returns the predicate only if it is signed, about this digest, recent, and eligible or overridden there."""

    def fail(cause: str) -> VerificationFailed:
        return VerificationFailed(f"{envelope.name}: {cause}")

    try:
        payload = _decoded(envelope.value["payload"])
        signatures = [_decoded(signature["sig"]) for signature in envelope.value["signatures"]]
        payload_type = envelope.value["payloadType"]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise fail("is not a DSSE envelope") from None
    if payload_type != PAYLOAD_TYPE or not any(signer_of(_signed(payload), sig, keys) for sig in signatures):
        raise fail("the signature does not match: the file was altered, or signed with another key")
    statement = json.loads(payload)
    if statement.get("predicateType") != PREDICATE_TYPE:
        raise fail("is not a statement about a decision of the gate")
    predicate: dict[str, Any] = statement["predicate"]
    if digest_key(predicate["candidate"]["digest"]) != digest_key(digest):
        raise fail(f"is about {predicate['candidate']['digest']}, not {digest}")
    if service and predicate["service"] != service:
        raise fail(f"is about the service {predicate['service']!r}, not {service!r}")
    overrides = {override["environment"]: override for override in predicate.get("overrides", ())}
    if predicate["outcome"] != "OUTCOME_ELIGIBLE" and overridden_in not in overrides:
        hint = f"; it was overridden in {', '.join(overrides)}, see --accept-override and --env" if overrides else ""
        raise fail(f"the decision was a hold ({', '.join(predicate['codes'])}){hint}")
    age = now - datetime.fromisoformat(overrides.get(overridden_in, predicate)["time"])
    if age > max_age:
        raise fail(f"the decision of {predicate['time']} is older than {max_age}; ask for a new one")
    if age < -_CLOCK_SKEW:
        raise fail(f"the decision is dated {predicate['time']}, in the future; check the clocks")
    return predicate


def _decoded(text: str) -> bytes:
    """DSSE allows both base64 alphabets, and this call reads both. URL-safe writers often drop the padding."""
    return base64.urlsafe_b64decode(text.rstrip("=") + "==")


def _signed(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return f"DSSEv1 {len(PAYLOAD_TYPE)} {PAYLOAD_TYPE} {len(payload)} ".encode() + payload


def _subject(digest: str) -> dict[str, str]:
    """Of an image reference it is the hash alone, which is what cosign looks for."""
    if named := re.fullmatch(r".+@(sha\d+):([0-9a-f]+)", digest) or re.fullmatch(r"([a-z0-9]+):(.+)", digest):
        return {named[1]: named[2]}
    bare = {64: "sha256", 40: "gitCommit"}.get(len(digest)) if re.fullmatch(r"[0-9a-f]+", digest) else None
    return {bare or "custom": digest}
