"""Exporting, verifying and signing. Every command loads this module, so each function imports its own tools."""

from gate_service.ledger.entry import Entry
from gate_service.ledger.state import identity
from gate_service.ledger.store import Store
from gate_service.usecases.evaluate import Decider
from gate_service.usecases.gate import Call, Gate
from gate_service.usecases.policies import policy_as_it_was
from gate_service.usecases.reasons import in_a_line
from gate_service.usecases.recording import Draft
from gate_service.usecases.trial_state import assess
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
        if entry.outcome == pb.OUTCOME_ELIGIBLE:
            _check_still_eligible(call, store, entry)
    return pb.AttestResponse(envelope=sign(entry, SigningKey(call.gate.signing_key).load()))


def _check_still_eligible(call: Call, store: Store, entry: Entry) -> None:
    """An attestation lets a deployment through offline, where nothing else would stop it."""
    state = store.state(entry.body.service)
    candidate = state.candidates[identity(entry.body.candidate)]
    if store.entry(candidate.decision_id).outcome != pb.OUTCOME_ELIGIBLE:
        raise Refused(f"the candidate has since been held, in {candidate.decision_id}")
    trial = state.trials.find(candidate.release_id)
    if trial and trial.receipt.seq > entry.record.seq and assess(call, store, trial).state == "stopped":
        raise Refused(f"the candidate's trial {trial.id} has since been stopped; see `gate status`")
    again, policy = Draft(pb.RecordBody()), policy_as_it_was(store, entry.body.decision.policy)
    Decider(call).decide(store, again, entry.whole_request(), policy)
    if again.body.decision.outcome != pb.OUTCOME_ELIGIBLE:
        raise Refused(f"the rules hold this candidate now. {in_a_line(again.body.decision.reasons)}")
