"""The pages about records: lists of them, a decision, a trial, any other record, and the chain."""

from collections import Counter
from collections.abc import Sequence

from gate_service.ledger.entry import Entry
from gate_service.ledger.kind import Kind
from gate_service.model.stages import Stage
from gate_service.reports import accounts, case_table, html, trial_account
from gate_service.server.web import approval_panel, live_plots, timeline
from gate_service.server.web.policy_pages import files_of
from gate_service.server.web.visit import Context, Visit
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

_FINDINGS_A_PAGE = 15


def decisions(visit: Visit) -> Context:
    return {"title": "Decisions", "timeline": timeline.filtered(visit, kind=Kind.DECISION), "with_kind": False}


def records(visit: Visit) -> Context:
    return {"title": "Records", "timeline": timeline.filtered(visit), "with_kind": True}


def decision(visit: Visit) -> Context:
    found = visit.gate.get_decision(
        decision_id=visit.id, include_cases=True, include_measurements=True, include_changes=True
    )
    answer, rows = found.decision, case_table.rows_of(found)
    words, code, mistake = visit.text("find").casefold(), visit.text("code").upper(), ""
    try:
        result = visit.choice("result", "Result", case_table.FILTERS)
    except InvalidInput as error:
        result, mistake, rows = "", str(error), []

    def mentions(*texts: str) -> bool:
        return not words or any(words in text.casefold() for text in texts)

    def findings(all_of_them: Sequence[pb.Reason]) -> Sequence[pb.Reason]:
        return [each for each in all_of_them if each.code == code] if code else all_of_them

    def is_wanted(row: case_table.Row) -> bool:
        said = findings(row.reasons + row.warnings)
        texts = (row.case.id, *(each.message for each in said), *(made.note for made in row.case.measurements))
        return bool((not result or case_table.FILTERS[result](row)) and (said or not code) and mentions(*texts))

    fallen = case_table.fallen(rows)
    if words or code or result:
        rows = list(filter(is_wanted, fallen if result == "worse" else rows))
    may_wait = answer.outcome == pb.OUTCOME_ELIGIBLE and not answer.preview
    return html.decision_context(found) | {
        "panels": approval_panel.panels_of(visit, answer.service, answer.id) if may_wait else [],
        "fallen": fallen[:_FINDINGS_A_PAGE],
        "fallen_count": len(fallen),
        "left_out": "",
        "reasons": visit.page_of(findings(answer.reasons), "reasons", _FINDINGS_A_PAGE),
        "warnings": visit.page_of(findings(answer.warnings), "warnings", _FINDINGS_A_PAGE),
        "cases": visit.page_of(rows, "cases", 50),
        "case_count": len(found.cases),
        "reason_codes": Counter(reason.code for reason in answer.reasons),
        "warning_codes": Counter(warning.code for warning in answer.warnings),
        "results": case_table.FILTERS,
        "chosen": {"result": result, "code": code},
        "mistake": mistake,
        **files_of(visit.gate.get_policy(digest=answer.policy.digest).version),
    }


def trial(visit: Visit) -> Context:
    shown = visit.gate.get_trial(trial_id=visit.id).trial
    its_own = {"service": shown.service, "digest": shown.candidate.digest, "trial_id": shown.id}
    status = visit.gate.get_status(service=shown.service, without_timeline=True)
    step = next((step for here in status.environments for step in here.pending if step.subject_id == shown.id), None)
    stopped = shown.state == Stage.STOPPED and shown.ending not in (Stage.ABANDONED, Stage.OVERRIDDEN)
    rejected = bool(step and step.rejections)
    opinions = (timeline.latest(visit, **its_own, kind=kind).events for kind in (Kind.REJECTION, Kind.APPROVAL))
    return {
        "service": shown.service,
        "trial": shown,
        "tone": "bad" if stopped or rejected else "good" if shown.state == Stage.READY else "warn",
        "rejected": rejected,
        "account": trial_account.of_trial(shown),
        "title_of_reasons": trial_account.title_of_reasons(shown),
        "step": step,
        "panels": approval_panel.panels(visit, status, shown.id),
        "opinions": [] if step else [event for events in opinions for event in events],
        "rates": live_plots.of_trial(visit, shown),
        "timeline": timeline.filtered(visit, **its_own, page_size=25),
    }


def record(visit: Visit) -> Context:
    found = visit.gate.get_record(record_id=visit.id)
    entry, words = Entry(found.record), visit.text("find").casefold()
    attempts = [m for m in accounts.attempts_in(entry) if words in m.id.casefold() or words in m.note.casefold()]
    return {
        "service": found.event.service,
        "event": found.event,
        "panels": approval_panel.panels_of(visit, found.event.service * (entry.kind is Kind.OVERRIDE), found.event.id),
        "account": accounts.of_record(entry),
        "reasons": visit.page_of(entry.reasons, "reasons", _FINDINGS_A_PAGE),
        "attempts": visit.page_of(attempts, "attempts", 50),
        "effects": visit.page_of(entry.body.rollback.effects, "effects", 50),
    }


def chain(visit: Visit) -> Context:
    # Verifying reads every record, so it waits to be asked. A visitor who may not do it is told so at once.
    asks = "verify" in visit.query or not visit.gate.may("VerifyLedger")
    result = visit.gate.verify_ledger() if asks else None
    return {"timeline": timeline.Timeline(visit.gate.list_records(page_size=15).records), "result": result}
