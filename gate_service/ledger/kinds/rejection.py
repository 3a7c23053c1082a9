"""A person's no to a candidate in one environment."""

from gate_service.ledger.change import Change
from gate_service.ledger.kinds.approval import Approval
from gate_service.ledger.state import rejection_key
from gate_service.model.stages import Route
from gate_service.output.words import shorten


class Rejection(Approval):
    tone = "bad"

    def apply(self, change: Change) -> None:
        change.list_environment()
        change.here.rejections[rejection_key(self.body.opinion)] = self.body.opinion
        release = change.state.releases[self.body.opinion.subject_id]
        if release.route == Route.OVERRIDE:
            release.rejected.CopyFrom(change.act())
            change.state.releases[release.id] = release

    def line(self) -> str:
        return f"{shorten(self.body.opinion.person)} rejected {self.body.opinion.subject_id}"
