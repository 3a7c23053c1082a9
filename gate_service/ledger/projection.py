"""How each record changes the query tables. Nothing else writes them, so they can be rebuilt and checked."""

from collections.abc import Callable
from typing import assert_never

from gate_service.ledger.briefs import stored_brief
from gate_service.ledger.database import Sql
from gate_service.ledger.entry import Entry
from gate_service.ledger.environment_changes import EnvironmentChanges
from gate_service.ledger.kinds import Kind
from gate_service.ledger.service_changes import ServiceChanges
from gate_service.ledger.state import State
from gate_service.model.identity import digest_key


def project(sql: Sql, entry: Entry, look_up: Callable[[str], Entry]) -> None:
    record, body = entry.record, entry.body
    sql.run(
        "INSERT INTO record_index VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(record.seq, body.id, getattr(entry.request, "request_id", "") or None, record.kind, record.time),
        *(record.caller, body.service, digest_key(body.candidate.digest), entry.outcome, body.environment),
        stored_brief(entry),
    )
    if entry.kind is Kind.DECISION and not body.service:
        return
    state = State(sql, body.service)
    service, environment = ServiceChanges(state, entry, look_up), EnvironmentChanges(state, entry, look_up)
    if body.HasField("trial"):
        environment.save_trial()
    match kind := entry.kind:
        case Kind.DECISION:
            service.decision()
        case Kind.SUBMISSION:
            service.submission()
        case Kind.RELEASE:
            environment.direct_release()
        case Kind.APPROVAL:
            environment.approval()
        case Kind.REJECTION:
            environment.rejection()
        case Kind.REVISION:
            environment.revision()
        case Kind.APPROVAL_NEEDED:
            environment.approval_needed()
        case Kind.POLICY:
            service.policy()
        case Kind.TRIAL_START:
            environment.trial_start()
        case Kind.OBSERVATION | Kind.TRIAL_STOP:
            service.observed()
        case Kind.PROMOTION:
            environment.promotion()
        case Kind.ROLLBACK:
            service.rollback()
            environment.rollback()
        case Kind.ADOPTION:
            environment.adoption()
        case Kind.OVERRIDE:
            environment.override()
        case Kind.RECONCILIATION:
            service.reconciliation()
        case Kind.RETIREMENT:
            service.retirement()
        case Kind.VOIDING:
            service.voiding()
        case Kind.CORRECTION:
            service.correction()
        case Kind.WITHDRAWAL:
            service.withdrawal()
        case Kind.REDACTION:
            service.redaction()
        case Kind.ATTESTATION:
            service.attestation()
        case Kind.REFUSAL:
            service.refusal()
        case Kind.SELECTION | Kind.ABANDONMENT | Kind.TRIAL_UPDATE:
            pass
        case _:
            assert_never(kind)
