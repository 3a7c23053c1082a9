"""The read-only console. Each page asks the gate as its visitor, so it shows nothing that the API would refuse."""

from collections.abc import Callable
from functools import partial

from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from gate_service.ledger.kind import KINDS
from gate_service.reports import html
from gate_service.server.admission import Admission
from gate_service.server.web import policy_pages, record_pages, service_pages, timeline
from gate_service.server.web.credentials import credentials_of, status_of
from gate_service.server.web.visit import Context, Links, Visit
from releasegate.errors import GateError, NotFound, Unauthenticated

_HEADERS = {"X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Give a token as the password"'}
_templates = html.environment("gate_service.server.web")
_templates.globals.update(tone_of=timeline.tone_of, label_of=timeline.label_of, kinds=KINDS, outcomes=timeline.OUTCOMES)

PAGES: dict[str, tuple[str, Callable[[Visit], Context]]] = {
    "/": ("overview.html", service_pages.overview),
    "/service": ("service.html", service_pages.service),
    "/releases": ("releases.html", service_pages.releases),
    "/case": ("case.html", service_pages.case),
    "/decisions": ("records.html", record_pages.decisions),
    "/decisions/{id}": ("decision.html", record_pages.decision),
    "/trials/{id}": ("trial.html", record_pages.trial),
    "/records": ("records.html", record_pages.records),
    "/records/{id}": ("record.html", record_pages.record),
    "/chain": ("chain.html", record_pages.chain),
    "/policies": ("policies.html", policy_pages.policies),
    "/policy": ("policy.html", policy_pages.policy),
    "/policies/diff": ("diff.html", policy_pages.diff),
}


def routes(admission: Admission) -> list[Route]:
    return [Route(path, partial(_page, admission, path)) for path in PAGES]


def unknown_address(admission: Admission, request: Request, error: Exception) -> HTMLResponse:
    page = _page(admission, "(unknown)", request)
    # A tool with a mistyped address is told so, whatever its credentials.
    return page if page.status_code == 404 else _error_page(Links(""), _no_such_page())


def _page(admission: Admission, path: str, request: Request) -> HTMLResponse:
    links = Links(request.url.path)
    try:
        with admission.admitted(path, credentials_of(request)) as gate:
            links = Links(request.url.path, gate)
            if path not in PAGES:
                raise _no_such_page()
            template, load = PAGES[path]
            visit = Visit(gate, dict(request.query_params), request.path_params.get("id", ""))
            context = load(visit)
            page = _templates.get_template(template).render(context, visit=visit, links=links)
    except GateError as error:
        return _error_page(links, error)
    mistake = context.get("mistake") or getattr(context.get("timeline"), "mistake", "")
    return HTMLResponse(page, 400 if mistake else 200, _HEADERS)


def _no_such_page() -> NotFound:
    return NotFound("The console has no page at this address")


def _error_page(links: Links, error: GateError) -> HTMLResponse:
    status = status_of(error)
    page = _templates.get_template("error.html").render(error=error, status=status, links=links)
    return HTMLResponse(page, status, _HEADERS | _CHALLENGE if isinstance(error, Unauthenticated) else _HEADERS)
