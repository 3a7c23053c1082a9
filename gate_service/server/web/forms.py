"""What a visitor can do in the console. Each form is one call of the API, under a request ID that the page gave it."""

from dataclasses import dataclass

from gate_service.server.admission import Admitted
from releasegate import v1 as pb


@dataclass(frozen=True)
class Form:
    call: str
    button: str
    # The request's field that names what it is about, and the others that the page fills in.
    about: str
    fields: tuple[str, ...] = ()

    def send(self, gate: Admitted, typed: dict[str, str]) -> None:
        given = {name: typed.get(name, "").strip() for name in (self.about, *self.fields, "reason")}
        given["request_id"] = typed.get("request_id", "") and f"{self.call}-{typed['request_id']}"
        gate.call(self.call, getattr(pb, f"{self.call}Request")(**given))


FORMS = {
    "approve": Form("Approve", "Approve", "record_id", ("environment", "decision_id", "policy_digest")),
    "reject": Form("Reject", "Reject", "record_id", ("environment",)),
    "stop": Form("StopTrial", "Stop the trial", "trial_id"),
    "rollback": Form("Rollback", "Record a rollback", "leaving", ("service",)),
    "reconcile": Form("Reconcile", "Reconcile", "effect_id", ("service",)),
}
