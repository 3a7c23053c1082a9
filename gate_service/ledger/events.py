"""Each record, told in a line."""

from typing import assert_never

from gate_service.ledger.entry import Entry
from gate_service.ledger.kinds import Kind, asked_for
from gate_service.ledger.store import Store
from gate_service.model.stages import PRODUCTION
from gate_service.output.words import count_of, listing, shorten
from releasegate import v1 as pb

STEP_CODES = {"UPSTREAM_NOT_PROMOTED", "SOAK_TOO_SHORT", "ENVIRONMENT_CLOSED", "APPROVAL_MISSING", "APPROVAL_REJECTED"}


def event_of(entry: Entry, store: Store | None = None) -> pb.Event:
    """With a store, it shows what later records did to this one."""
    body = entry.body
    if entry.damaged:
        text = "DAMAGED: it does not match its hashes; run `gate audit verify`"
        return pb.Event(
            id=body.id, kind=entry.record.kind, service=body.service, receipt=entry.receipt, text=text, damaged=True
        )
    marks = store.state(body.service).marks.find(body.id) if store else None
    text = _text(entry)
    if entry.environment != PRODUCTION:
        text = f"{entry.environment}: {text}"
    if marks:
        text += "".join(f" [{field.name.removesuffix('_by')}]" for field, _ in marks.ListFields())
    if reason := getattr(entry.request, "reason", ""):
        text += f": {reason}"
    return pb.Event(
        id=body.id,
        kind=entry.kind,
        time=entry.time,
        caller=entry.record.caller,
        service=body.service,
        candidate=body.candidate if body.HasField("candidate") else None,
        outcome=entry.outcome,
        codes=entry.codes,
        policy=entry.policy,
        environment=body.environment,
        activation=body.activation if body.HasField("activation") else None,
        summary=body.decision.summary if entry.kind is Kind.DECISION else None,
        preview=body.decision.preview or body.submission.preview,
        trial_id=trial_id_of(entry),
        rates=body.trial.rates,
        text=text,
        marks=marks,
        receipt=entry.receipt,
    )


def trial_id_of(entry: Entry) -> str:
    body = entry.body
    named = (body.trial.id, getattr(entry.request, "trial_id", ""), body.rollback.release_id, body.opinion.subject_id)
    return next((each for each in (*named, body.closed_trial_id) if each.startswith(f"{Kind.TRIAL_START.noun}-")), "")


def _text(entry: Entry) -> str:
    body, request = entry.body, entry.request
    codes = f" ({listing(entry.codes, 4)})" if entry.codes else ""
    correction = body.correction
    match kind := entry.kind:
        case Kind.DECISION:
            return f"{'preview: ' if body.decision.preview else ''}{body.decision.decision}{codes}"
        case Kind.SELECTION:
            return f"selected {body.selection.selected}" if body.selection.selected else "review: none is eligible"
        case Kind.POLICY:
            return f"policy {request.policy.name} in force as {request.policy.digest[:19]}{_changes(body.activation)}"
        case Kind.TRIAL_START:
            return f"trial started from {request.decision_id}" + (
                body.closed_trial_id and f", in place of {body.closed_trial_id}"
            )
        case Kind.OBSERVATION:
            return f"{entry.observations:,} observed; the trial is {body.trial.state}{codes}"
        case Kind.REFUSAL:
            return f"{asked_for(body).noun} refused{codes}"
        case Kind.ROLLBACK:
            return f"rolled back to {shorten(body.rollback.to_candidate.digest, 22) or 'no release'}"
        case Kind.OVERRIDE:
            if body.HasField("decision") and STEP_CODES.issuperset(entry.codes):
                return f"OVERRIDE: shipped {request.decision_id} without the steps that it needs{codes}"
            return f"OVERRIDE: shipped despite the hold {request.decision_id}"
        case Kind.SUBMISSION:
            return _submission(body.submission)
        case Kind.RELEASE:
            return f"{request.decision_id} released without a trial"
        case Kind.APPROVAL | Kind.REJECTION:
            verb = "approved" if kind is Kind.APPROVAL else "rejected"
            return f"{shorten(body.opinion.person)} {verb} {body.opinion.subject_id}"
        case Kind.APPROVAL_NEEDED:
            return f"{request.subject_id} awaits approval"
        case Kind.RECONCILIATION:
            return f"effect {shorten(request.effect_id)} reconciled"
        case Kind.RETIREMENT:
            return f"case {shorten(request.case_id)} retired"
        case Kind.VOIDING:
            return f"{request.record_id} voided"
        case Kind.REDACTION:
            return f"evidence of {request.record_id} redacted"
        case Kind.CORRECTION | Kind.WITHDRAWAL:
            return f"correction of {shorten(correction.field)} in {shorten(correction.case_id)} ({correction.state})"
        case Kind.PROMOTION:
            return "promoted"
        case Kind.TRIAL_STOP:
            return f"trial stopped{codes}"
        case Kind.TRIAL_UPDATE:
            return f"the trial is {body.trial.state}"
        case Kind.ABANDONMENT:
            return "trial abandoned"
        case Kind.REVISION:
            note = f"; same image: {shorten(body.revision.same_image)}" if body.revision.same_image else ""
            further = "" if body.revision.rollout_of else "further "
            return f"{further}revision {shorten(body.revision.checksum)} seen{note}"
        case Kind.ADOPTION:
            return "adopted"
        case Kind.ATTESTATION:
            return f"{request.decision_id} attested"
        case _:
            assert_never(kind)


def _submission(sent: pb.Submission) -> str:
    part = f" {sent.shard}/{sent.shards}" if sent.shards > 1 else ""
    counts = f"{count_of(sent.case_count, 'case')}, {sent.failed:,} failed" + (
        f", {sent.critical:,} critical" if sent.critical else ""
    )
    verb = "refused" if sent.refused else "submitted again" if sent.replaces else "submitted"
    return f"{'preview: ' if sent.preview else ''}{shorten(sent.suite)}{part} {verb} ({counts})"


def _changes(activation: pb.Activation) -> str:
    loosened = listing(map(shorten, activation.loosened))
    return (activation.origin and f", from {shorten(activation.origin)}") + (loosened and f"; LOOSENED: {loosened}")
