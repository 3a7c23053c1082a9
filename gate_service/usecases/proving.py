"""Exporting, verifying and signing. Every command loads this module, so each function imports its own tools."""

from gate_service.ledger.state import identity
from gate_service.usecases.gate import Call, Gate
from gate_service.usecases.trials import releasable_decision
from releasegate import v1 as pb
from releasegate.errors import Refused


def export_records(call: Call, request: pb.ExportRecordsRequest) -> pb.ExportRecordsResponse:
    with call.gate.ledger.reading() as store:
        return pb.ExportRecordsResponse(records=store.stretch(request.after_seq), head_seq=store.head().seq)


def verify_ledger(call: Call, request: pb.VerifyLedgerRequest) -> pb.VerifyLedgerResponse:
    from gate_service.proof.verification import verify_ledger as verify

    with call.gate.ledger.reading() as store:
        return verify(store, request.receipts, call.gate.progress)


def create_checkpoint(call: Call, request: pb.CreateCheckpointRequest) -> pb.CreateCheckpointResponse:
    return pb.CreateCheckpointResponse(checkpoint=checkpoint_now(call.gate))


def checkpoint_now(gate: Gate) -> pb.Checkpoint:
    from gate_service.proof.checkpoints import sign_checkpoint
    from gate_service.proof.keys import SigningKey

    # A reader sees only what is committed, so no checkpoint names a record that could still be lost.
    with gate.ledger.reading() as store:
        head = store.head()
    return sign_checkpoint(head, gate.clock(), SigningKey(gate.signing_key).load())


def get_public_keys(call: Call, request: pb.GetPublicKeysRequest) -> pb.GetPublicKeysResponse:
    from gate_service.proof.keys import SigningKey

    key = SigningKey(call.gate.signing_key)
    return pb.GetPublicKeysResponse(current=key.public(), retired=key.retired())


def attest(call: Call, request: pb.AttestRequest) -> pb.AttestResponse:
    from gate_service.proof.attestation import attest as sign
    from gate_service.proof.keys import SigningKey

    with call.gate.ledger.reading() as store:
        entry = releasable_decision(store, request.decision_id, "be attested")
        state = store.state(entry.body.service)
        candidate = state.candidates[identity(entry.body.candidate)]
        held = store.entry(candidate.decision_id).outcome != pb.OUTCOME_ELIGIBLE
        trial = state.trials[candidate.release_id]
        stopped = trial.state == "stopped" and trial.receipt.seq > entry.record.seq
    # An attestation lets a deployment through offline, where nothing else would stop it.
    if entry.outcome == pb.OUTCOME_ELIGIBLE and (
        held or stopped or candidate.rolled_back or candidate.critical_records
    ):
        raise Refused("the candidate has since been held, stopped or rolled back; see `gate status`")
    return pb.AttestResponse(envelope=sign(entry, SigningKey(call.gate.signing_key).load()))
