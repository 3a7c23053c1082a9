"""Which records are news, and what a receiver is told of them."""

from dataclasses import dataclass
from typing import Any

from gate_service.ledger.briefs import Brief
from gate_service.ledger.kind import Kind
from gate_service.ledger.ledger import audit_fields
from gate_service.ledger.meaning import EventType, meaning_of
from gate_service.ledger.store import Store
from gate_service.output.words import listing, printable

_HEADLINES = {
    EventType.HOLD: "{candidate} is held",
    EventType.READY: "the trial of {candidate} is ready",
    EventType.STOPPED: "the trial of {candidate} has stopped",
    EventType.APPROVAL_NEEDED: "{subject_id} of {candidate} awaits approval",
    EventType.PROMOTED: "{candidate} was promoted",
    EventType.OVERRIDE: "{candidate} was shipped by an override",
    EventType.ROLLBACK: "{candidate} was rolled back",
    EventType.POLICY: "the policy {policy} is in force as {policy_digest}",
}


@dataclass(frozen=True)
class Notice:
    type: EventType
    seq: int
    # Empty for a policy, which has the patterns of the services that it binds, or bound until now, instead.
    service: str
    policy_services: tuple[str, ...]
    data: dict[str, Any]

    def as_webhook(self) -> dict[str, Any]:
        return {"type": self.type, "timestamp": self.data["time"], "data": self.data}

    def as_slack_message(self) -> dict[str, Any]:
        data = self.data
        where = " in ".join(filter(None, (self.service, data["environment"])))
        codes = f" ({listing(data['codes'], 5)})" if data["codes"] else ""
        lines = [
            (where and f"{where}: ") + _HEADLINES[self.type].format_map(data) + codes,
            f"{data['record_id']} by {data['caller']}",
        ]
        text = "\n".join(map(printable, lines)).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        # Slack shows the block, in which nothing becomes a link or a mention. Its alerts show `text`.
        block = {"type": "section", "text": {"type": "plain_text", "text": text[:3000], "emoji": False}}
        return {"text": text, "mrkdwn": False, "unfurl_links": False, "blocks": [block]}


def notice_of(store: Store, brief: Brief) -> Notice | None:
    """It depends on the ledger alone, so every replica makes the same one, however much later."""
    if not (event := meaning_of(brief).event(store.brief)):
        return None
    # The record of a step names its decision in the basis, which a brief lacks.
    entry = brief if brief.kind is Kind.DECISION else store.entry(brief.body.id)
    body, policy = entry.body, entry.policy
    data = audit_fields(entry) | {
        "record_id": body.id,
        "environment": body.environment,
        "trial_id": body.trial.id,
        "policy": policy.name if policy else "",
    }
    if event is EventType.APPROVAL_NEEDED:
        data |= {"step": entry.request.step, "subject_id": entry.request.subject_id}
    return Notice(event, entry.record.seq, body.service, tuple(body.activation.services), data)
