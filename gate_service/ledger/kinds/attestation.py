"""A decision that was signed."""

from gate_service.ledger.change import Change
from gate_service.ledger.meaning import StepMeaning


class Attestation(StepMeaning):
    def apply(self, change: Change) -> None:
        with change.state.candidates.editing(change.identity) as candidate:
            candidate.attestation_id = self.body.id

    def line(self) -> str:
        return f"{self.request.decision_id} attested"
