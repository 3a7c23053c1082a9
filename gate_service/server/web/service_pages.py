"""The pages about services: the overview, one service, its releases, and one of its cases."""

import difflib
from collections.abc import Sequence

from gate_service.audit.search import RELEASE_FILTERS
from gate_service.ledger.kind import Kind
from gate_service.output import wording
from gate_service.output.figures import duration, percent
from gate_service.output.words import shorten
from gate_service.reports import case_table, needs, plots
from gate_service.server.web import live_plots, timeline
from gate_service.server.web.visit import Context, Visit
from releasegate import v1 as pb
from releasegate.errors import InvalidInput, NotFound, VerificationFailed

_SERVICES_A_PAGE = 30
_BUILDS_DRAWN = 30
_BUILDS_OF_A_CASE = 25


class UnknownService(NotFound):
    def __init__(self, name: str, known: Sequence[str]) -> None:
        super().__init__(f"No record names the service {shorten(name)!r}")
        self.near = difflib.get_close_matches(name[:200].lower(), known, n=3)


def overview(visit: Visit) -> Context:
    """Of the services on its other pages, it asks only those in which something may need a person."""
    listed, quiet = visit.gate.list_services(), visit.site.sweeper.quiet_services()
    page = visit.page_of(listed.services, "services", _SERVICES_A_PAGE)
    statuses, found = [], list[needs.Need]()
    for name in (name for name in listed.services if name in page.items or name not in quiet):
        try:
            status = visit.gate.get_status(service=name, without_timeline=True)
        except VerificationFailed as error:
            found.append(needs.Need(name, "Damaged record", str(error), "gate audit verify"))
            continue
        found += needs.of_service(status)
        statuses += [status] if name in page.items else []
    for entry in visit.gate.list_policies().policies:
        if entry.error:
            found.append(needs.Need("", "Refused policy edit", f"{entry.policy.name}: {entry.error}"))
        if entry.folder_digest:
            found.append(needs.Need("", "A policy's folder is behind", wording.behind(entry)))
    found.sort(key=lambda need: not need.urgent)
    return {"services": statuses, "page": page, "needs": found, "feed": listed.feed}


def service(visit: Visit) -> Context:
    name = _known_service(visit, "name")
    status = visit.gate.get_status(service=name, without_timeline=True)
    decisions = timeline.latest(visit, service=name, kind=Kind.DECISION, page_size=_BUILDS_DRAWN).events
    builds = [event for event in reversed(decisions) if not (event.damaged or event.preview or event.marks.voided_by)]
    means = [
        (e, e.summary.mean if e.summary.HasField("mean") else e.summary.pass_rate) for e in builds if e.summary.required
    ]
    p95s = [(event, event.summary.p95_ms) for event in builds if event.summary.HasField("p95_ms")]
    return {
        "service": name,
        "status": status,
        "needs": list(needs.of_service(status)),
        "mean": plots.series("Mean share of passes", _points(means), percent, most=1),
        "p95": plots.series("p95 latency", _points(p95s), duration),
        "watched": {here.name: live_plots.of_release(visit, here) for here in status.environments},
        "retained": visit.page_of(status.retained_cases, "retained", 20),
        "timeline": timeline.filtered(visit, service=name, page_size=25),
    }


def releases(visit: Visit) -> Context:
    context: Context = {"filters": RELEASE_FILTERS, "releases": (), "beside": ("", ""), "mistake": "", "only": ""}
    try:
        context["only"] = visit.choice("only", "Show", RELEASE_FILTERS)
        texts: Context = {name: visit.text(name) for name in ("service", "environment", "page_token")}
        page = visit.gate.list_releases(**texts, **visit.period(), only=context["only"], page_size=20)
        if not page.releases:
            visit.check_known(texts["service"], texts["environment"])
    except InvalidInput as error:
        return context | {"mistake": str(error)}
    return context | {"releases": page.releases, "beside": visit.beside(page)}


def case(visit: Visit) -> Context:
    name = _known_service(visit, "service") if visit.text("service") else ""
    if not (case_id := visit.text("id")):
        raise InvalidInput("The address names no case. Open a decision, and follow the link on one of its cases")
    start = visit.text("page_token")
    if visit.text("decision"):  # The decision whose link was followed comes first.
        start = str(visit.gate.get_decision(decision_id=visit.text("decision")).decision.receipt.seq + 1)
    decisions = timeline.latest(visit, service=name, kind=Kind.DECISION, page_size=_BUILDS_OF_A_CASE, page_token=start)
    rows: list[tuple[pb.Event, case_table.Row | None]] = []
    for event in decisions.events:
        if event.damaged or event.marks.redacted_by:
            rows.append((event, None))
            continue
        found = visit.gate.get_decision(decision_id=event.id, case_id=case_id, include_measurements=True)
        rows += [(event, row) for row in case_table.rows_of(found)]
    timed = [(e, row.case) for e, row in reversed(rows) if row and row.case.HasField("ms") and not e.marks.voided_by]
    points = [
        plots.Point(n, case.ms, _name_of(event), limit is not None and case.ms > limit, limit)
        for n, (event, case) in enumerate(timed)
        for limit in [case.max_ms if case.HasField("max_ms") else None]
    ]
    plot = plots.series("Slowest attempt", points, duration)
    return {"service": name, "case_id": case_id, "rows": rows, "plot": plot, "timeline": decisions}


def _known_service(visit: Visit, parameter: str) -> str:
    """A misspelt name must not read as a healthy service."""
    name, known = visit.text(parameter), visit.gate.list_services().services
    if name not in known:
        raise UnknownService(name, list(known))
    return name


def _points(values: Sequence[tuple[pb.Event, float]]) -> list[plots.Point]:
    return [plots.Point(n, value, _name_of(e), e.outcome == pb.OUTCOME_HOLD) for n, (e, value) in enumerate(values)]


def _name_of(event: pb.Event) -> str:
    return event.candidate.name or wording.short_build(event.candidate) or f"record {event.receipt.seq}"
