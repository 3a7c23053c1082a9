"""A decision as one page that needs nothing else, and the templates that the console shares with it."""

import re
from collections.abc import Iterable
from typing import Any, Protocol

import jinja2
from markupsafe import Markup, escape

from gate_service.ledger.kind import Kind
from gate_service.output import naming, wording
from gate_service.output.figures import duration, figure, percent
from gate_service.output.naming import Naming
from gate_service.output.words import number, printable, shorten
from gate_service.reports import accounts, case_table, differences, plots, trial_account
from releasegate import v1 as pb

# A saved report has every case with a reason or a warning, up to the first of these, and fills up to the second.
_MOST_ROWS, _ROWS = 20_000, 1000
_RECORD_ID = re.compile(rf"(?<![\w-])((?:{'|'.join(kind.noun for kind in Kind)})-[0-9a-f]{{16}})(?![\w-])")


class Links(Protocol):
    def to(self, kind: str, name: str, service: str) -> str:
        """The address of a record, a case, a service or a policy. Empty if the reader could not open it."""


def environment(*packages: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package) for package in (*packages, "gate_service.reports")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        wording=wording, plots=plots, naming=naming, accounts=accounts, trial_account=trial_account
    )
    templates.filters.update(figure=figure, percent=percent)
    templates.filters.update(number=number, duration=duration, shorten=shorten, printable=printable)
    templates.filters.update(prose=prose, linked=linked, short_digests=short_digests, thousands="{:,}".format)
    return templates


def short_digests(text: str) -> str:
    """As lists show them, which is enough for a filter."""
    return re.sub(r"\b(?:sha\d+:)?[0-9a-f]{40,}\b", lambda found: shorten(found[0], 22), text)


def prose(text: str) -> str:
    """Keeps the lines and spaces that people write, and spells out what could hide or reorder text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t\xa0\u202f" else printable(c) for c in text.replace("\r\n", "\n"))


@jinja2.pass_context
def linked(context: jinja2.runtime.Context, text: str, service: str | None = None) -> Markup:
    """Text as text, with a link on each name that it has."""
    links: Links | None = context.get("links")
    owner = context.get("service", "") if service is None else service

    def link(kind: str, shown: str, name: str) -> Markup:
        if kind == "address":
            address = name if re.fullmatch(r"(?i)https?://[!-~]+", name) else ""
        else:
            address = links.to(kind, name, owner) if links else ""
        return Markup('<a href="{}">{}</a>').format(address, printable(shown)) if address else escape(printable(shown))

    if isinstance(text, Naming):
        return Markup(", ").join(link(text.kind, shown, name) for shown, name in text.names) + text.tail
    parts = _RECORD_ID.split(text)
    return Markup().join(link("record", part, part) if n % 2 else _with_code(part) for n, part in enumerate(parts))


def _with_code(text: str) -> Markup:
    """The gate's own sentences put its commands and keys in backticks."""
    parts = re.split(r"`([^`\n]+)`", prose(text))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


def decision_context(found: pb.GetDecisionResponse) -> dict[str, Any]:
    decision = found.decision
    harmed = any(event.bad for event in found.changes.later)
    held = decision.outcome != pb.OUTCOME_ELIGIBLE
    return {
        "decision": decision,
        "service": decision.service,
        "changes": found.changes,
        "differences": differences.of_decision(decision, found.changes),
        "tone": "bad" if held or harmed else "warn" if decision.preview or decision.marks.voided_by else "good",
        "headline": decision.decision.capitalize() + (" then, with bad news since" if harmed and not held else ""),
        "bars": plots.latency_bars(found),
        "record": list(_record(found)),
    }


def _record(found: pb.GetDecisionResponse) -> Iterable[tuple[str, str]]:
    decision = found.decision
    yield from ((f"Checks {state}", names) for state, names in wording.checks_by_state(decision).items())
    event = pb.Event(id=decision.id, time=decision.time, caller=found.caller, service=decision.service)
    for part in ("candidate", "policy", "marks", "receipt"):
        if decision.HasField(part):  # type: ignore[arg-type, unused-ignore]
            getattr(event, part).CopyFrom(getattr(decision, part))
    yield from accounts.of_event(event)
    yield "Submissions", ", ".join(decision.submissions)
    yield "Engine", f"{decision.engine.name} {decision.engine.version}"
    yield from accounts.of_origin(found.request)


def render(found: pb.GetDecisionResponse) -> str:
    rows = case_table.rows_of(found)
    notable = sum(1 for row in rows if row.reasons or row.warnings or row.case.critical)
    shown = rows[: min(max(notable, _ROWS), _MOST_ROWS)]
    left_out = ""
    if len(shown) < len(rows):
        which = "every case" if notable <= len(shown) else f"the first of the {notable:,} cases"
        left_out = (
            f"This report lists {len(shown):,} of {len(rows):,} cases, with {which} with a reason or a warning. "
            f"`gate audit show {found.decision.id} --format json` has all."
        )
    fallen = case_table.fallen(rows)
    cases = {"rows": shown, "left_out": left_out, "fallen": fallen[:_MOST_ROWS], "fallen_count": len(fallen)}
    return environment().get_template("report.html").render(decision_context(found) | cases)
