"""What an approver must know, at the top of the page of whatever waits for them."""

from dataclasses import dataclass

from gate_service.reports import differences
from gate_service.server.web.visit import Visit
from releasegate import v1 as pb


@dataclass(frozen=True)
class Panel:
    environment: str
    step: pb.PendingStep
    # The evidence that an approval would be for.
    found: pb.GetDecisionResponse

    @property
    def differences(self) -> list[differences.Difference]:
        return differences.of_decision(self.found.decision, self.found.changes)


def panels(visit: Visit, status: pb.GetStatusResponse, subject_id: str) -> list[Panel]:
    return [
        Panel(here.name, step, visit.gate.get_decision(decision_id=step.decision_id, include_changes=True))
        for here in status.environments
        for step in here.pending
        if step.subject_id == subject_id
        and (step.approvals or step.rejections or any(reason.needs == "approval" for reason in step.lacks))
    ]


def panels_of(visit: Visit, service: str, subject_id: str) -> list[Panel]:
    return panels(visit, visit.gate.get_status(service=service, without_timeline=True), subject_id) if service else []
