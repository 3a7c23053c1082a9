"""A person's no to a candidate in one environment."""

from gate_service.ledger.change import Change
from gate_service.ledger.kinds.approval import Approval
from gate_service.ledger.state import rejection_key
from gate_service.output.words import shorten


class Rejection(Approval):
    tone = "bad"

    def apply(self, change: Change) -> None:
        change.list_environment()
        change.here.rejections[rejection_key(self.body.opinion)] = self.body.opinion

    def line(self) -> str:
        return f"{shorten(self.body.opinion.person)} rejected {self.body.opinion.subject_id}"
