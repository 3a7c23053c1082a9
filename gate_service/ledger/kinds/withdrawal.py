"""A correction that was taken back."""

from gate_service.ledger.change import Change
from gate_service.ledger.kinds.correction import Correction
from gate_service.ledger.state import subject_key


class Withdrawal(Correction):
    def apply(self, change: Change) -> None:
        change.state.corrections[self.body.correction.id] = self.entry.stamped(self.body.correction)
        del change.state.active_corrections[subject_key(self.body.correction)]
