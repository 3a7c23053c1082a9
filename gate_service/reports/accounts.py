"""What each record says, in the words that the terminal, the saved report and the console share."""

from typing import assert_never

from gate_service.audit.search import RELEASE_FILTERS
from gate_service.decisions.suites import name_of
from gate_service.ledger.entry import Entry
from gate_service.ledger.kinds import Kind
from gate_service.model.identity import components_of
from gate_service.model.stages import PRODUCTION, Route
from gate_service.output import naming
from gate_service.output.words import listing
from gate_service.reports import wording
from gate_service.reports.wording import Fields
from releasegate import v1 as pb

_VERBS = {
    Route.TRIAL: "Promoted by",
    Route.DIRECT: "Released by",
    Route.OVERRIDE: "Overridden by",
    Route.ADOPTION: "Adopted by",
}


def of_event(event: pb.Event) -> Fields:
    """What every record has."""
    return [
        ("Record", event.id),
        ("Time", wording.when(event.time)),
        ("Caller", event.caller),
        ("Service", naming.service(event.service)),
        ("Environment", event.environment),
        *(of_candidate(event.candidate) if event.HasField("candidate") else ()),
        ("Trial", event.trial_id if event.trial_id != event.id else ""),
        ("Policy", naming.policy(event.policy) if event.HasField("policy") else ""),
        *((field.name.replace("_", " ").capitalize(), record_id) for field, record_id in event.marks.ListFields()),
        ("Receipt", wording.receipt(event.receipt)),
    ]


def of_candidate(who: pb.Candidate) -> Fields:
    parts = [("Component", f"{name}: {version}") for name, version in sorted(components_of(who).items())]
    return [("Candidate", wording.candidate(who)), *parts]


def of_origin(request: object) -> Fields:
    """Where a request's evidence came from."""
    files = [("Source", f"{source.name} {source.sha256}") for source in getattr(request, "sources", ())]
    context = sorted(getattr(request, "context", {}).items())
    return [*files, *((f"Context: {name}", naming.address(value)) for name, value in context)]


def of_record(entry: Entry) -> Fields:
    """What is particular to its kind."""
    request = entry.request
    return [
        ("Triggered by", entry.body.person),
        ("Decision", getattr(request, "decision_id", "")),
        *_particulars(entry),
        ("Reason", getattr(request, "reason", "")),
        ("Cut short", getattr(request, "incomplete", "")),
        *of_origin(request),
    ]


def _particulars(entry: Entry) -> Fields:
    body, request = entry.body, entry.request
    match kind := entry.kind:
        case Kind.SUBMISSION:
            return of_submission(body.submission)
        case Kind.OBSERVATION | Kind.TRIAL_STOP | Kind.TRIAL_UPDATE | Kind.ABANDONMENT:
            return [
                ("New observations", f"{len(body.observed.cases):,}" if kind is Kind.OBSERVATION else ""),
                ("Critical", naming.cases(body.observed.critical_cases)),
                ("Conflicting IDs", naming.cases(body.observed.conflicts)),
                ("The trial was then", body.trial.ending or body.trial.state),
            ]
        case Kind.TRIAL_START | Kind.PROMOTION | Kind.RELEASE | Kind.OVERRIDE | Kind.ATTESTATION | Kind.REFUSAL:
            return [
                ("Evidence", body.basis.evidence_id if kind is Kind.PROMOTION else ""),
                ("Approved by", listing(body.basis.history.step.approvers)),
                ("Closed", body.closed_trial_id),
            ]
        case Kind.APPROVAL | Kind.REJECTION:
            return [
                ("Person", body.opinion.person),
                ("About", body.opinion.subject_id),
                ("Evidence", body.opinion.evidence_id),
            ]
        case Kind.ROLLBACK:
            return [
                *of_rollback(body.rollback),
                ("Release", body.rollback.release_id),
                ("Notice", body.rollback.notice),
            ]
        case Kind.POLICY:
            edit, name = body.activation, request.policy.name
            before = naming.policy(pb.PolicyRef(name=name, digest=edit.previous_digest)) if edit.previous_digest else ""
            return [
                ("Before", before),
                ("Loosened", listing(edit.loosened, 100)),
                ("Origin", naming.address(edit.origin)),
            ]
        case Kind.CORRECTION | Kind.WITHDRAWAL:
            made = body.correction
            return [
                ("Case", naming.cases([made.case_id])),
                ("Change", change_of(made)),
                ("Supersedes", made.supersedes),
            ]
        case Kind.VOIDING | Kind.REDACTION:
            return [("About", request.record_id)]
        case Kind.RETIREMENT:
            return [("Case", naming.cases([request.case_id]))]
        case Kind.RECONCILIATION:
            return [("Effect", request.effect_id)]
        case Kind.SELECTION:
            return [(each.name, wording.loss(each, body.selection)) for each in body.selection.candidates]
        case Kind.APPROVAL_NEEDED:
            return [("About", request.subject_id)]
        case Kind.REVISION:
            return [("Revision", body.revision.checksum), ("Same image", body.revision.same_image)]
        case Kind.DECISION | Kind.ADOPTION:
            return []
        case _:
            assert_never(kind)


def attempts_in(entry: Entry) -> list[pb.Measurement]:
    """The worst first."""
    attempts = pb.Evidence.FromString(entry.record.evidence).measurements
    critical = set(entry.body.observed.critical_cases)
    return sorted(
        attempts, key=lambda made: (not (made.critical or made.id in critical), made.passed and not made.problem)
    )


def of_submission(sent: pb.Submission) -> Fields:
    return [
        ("Suite", name_of(sent)),
        ("Cases", f"{sent.case_count:,}"),
        ("Failed", naming.cases(sent.failed_cases, sent.failed, most=5)),
        ("Critical", f"{sent.critical:,}" if sent.critical else ""),
        ("Replaces", sent.replaces),
        ("Refused", sent.refused),
    ]


def of_rollback(done: pb.RollbackResponse) -> Fields:
    place = f"{done.service}, in {done.environment or PRODUCTION}"
    return [
        ("Rolled back", f"{wording.candidate(done.from_candidate)} of {place}"),
        ("Go back to", wording.candidate(done.to_candidate)),
        ("Retained", naming.cases(done.cases)),
    ]


def of_release(release: pb.Release) -> Fields:
    """Why it was let through, and by whom."""
    acts = {
        "Trial started by": release.started,
        "Trial stopped by": release.stopped,
        _VERBS[Route(release.route)]: release.promoted,
        "Reviewed by": release.review,
        "Rolled back by": release.rolled_back,
    }
    return [
        ("Decision", release.decision_id),
        ("Policy", naming.policy(release.policy) if release.decision_id else ""),
        ("Suites", listing(release.suites)),
        ("Evidence", listing(source.name for source in release.sources)),
        ("Earlier holds", f"{release.earlier_holds:,}" if release.earlier_holds else ""),
        ("Waivers", listing(f"{w.code} {w.case} {wording.waiver(w)}" for w in release.waivers)),
        ("Set aside", listing(release.overridden_codes)),
        ("Approved by", listing(release.approvers)),
        *((name, wording.act(act)) for name, act in acts.items() if act.record_id),
        ("Reviewed by", "nobody yet" if is_unreviewed(release) else ""),
    ]


def is_unreviewed(release: pb.Release) -> bool:
    return bool(RELEASE_FILTERS["unreviewed"](release))


def change_of(recorded: pb.Correction) -> str:
    return f"{recorded.field} of {recorded.case_id}: {recorded.original!r} to {recorded.corrected!r}"
