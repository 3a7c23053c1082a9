"""One request for a page: who asks, what they typed, and which links would work for them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode

from gate_service.ledger.kind import Kind
from gate_service.output.words import listing, shorten
from gate_service.parsing.messages import as_time
from gate_service.server.admission import Admitted
from releasegate import v1 as pb
from releasegate.errors import InvalidInput, NotFound

T = TypeVar("T")
Context = dict[str, Any]

# Each with the call that its page needs.
_NAVIGATION = (
    ("/", "Overview", "ListServices"),
    ("/decisions", "Decisions", "ListDecisions"),
    ("/releases", "Releases", "ListReleases"),
    ("/records", "Records", "ListRecords"),
    ("/policies", "Policies", "ListPolicies"),
    ("/chain", "Chain", "VerifyLedger"),
)
_ROWS_A_PAGE = 100


@dataclass(frozen=True)
class Links:
    path: str
    # None if the visitor is not known.
    gate: Admitted | None = None

    def may(self, operation: str) -> bool:
        return self.gate is not None and self.gate.may(operation)

    @property
    def navigation(self) -> list[tuple[str, str]]:
        return [(path, name) for path, name, operation in _NAVIGATION if path == "/" or self.may(operation)]

    def to(self, kind: str, name: str, service: str) -> str:
        if kind == "record":
            address = self._to_record(name)
            return "" if address == self.path else address
        query = {"service": {"name": name}, "policy": {"digest": name}, "case": {"service": service, "id": name}}[kind]
        return f"/{kind}?{urlencode(query)}"

    def _to_record(self, record_id: str) -> str:
        noun = record_id.rpartition("-")[0]
        if noun in (Kind.DECISION.noun, Kind.TRIAL_START.noun):
            return f"/{noun}s/{quote(record_id)}"
        # A policy's record belongs to no service.
        may_read = self.may("GetRecord") and (noun != Kind.POLICY.noun or self.may("VerifyLedger"))
        return f"/records/{quote(record_id)}" if may_read else ""


@dataclass(frozen=True)
class Page(Generic[T]):
    """A part of a list, and the addresses of the parts beside it."""

    items: Sequence[T]
    first: int
    total: int
    previous: str
    next: str


@dataclass(frozen=True)
class Visit:
    """Its errors name a field as the form does."""

    gate: Admitted
    query: Mapping[str, str]
    # The record that the path names.
    id: str = ""

    def may_open_policy_of(self, event: pb.Event) -> bool:
        """A service's records include the edit that stopped binding it, whose files are for other services to read."""
        # With one pattern between them, this version binds what the one before did.
        if len(event.activation.services) > 1 and not self.gate.may("VerifyLedger"):
            try:
                self.gate.get_policy(digest=event.policy.digest)
            except NotFound:
                return False
        return True

    def text(self, name: str) -> str:
        return self.query.get(name, "").strip()

    def choice(self, name: str, label: str, choices: Collection[str]) -> str:
        if (chosen := self.text(name).lower()) not in ("", *choices):
            raise InvalidInput(
                f"{label}: there is no {shorten(self.text(name))!r}; choose among {listing(choices, 30)}"
            )
        return chosen

    def period(self) -> Context:
        times = {}
        for name, label in (("since", "From"), ("until", "Before")):
            try:
                times[name] = as_time(self.text(name)) if self.text(name) else None
            except ValueError:
                raise InvalidInput(
                    f"{label}: {shorten(self.text(name))!r} is no date; write one as 2030-01-31"
                ) from None
        if times["since"] and times["until"] and times["until"] <= times["since"]:
            raise InvalidInput("Before: must be later than From. To see one day, give the day after it")
        return times

    def is_date(self, name: str) -> bool:
        """Whether a date field can show it. Anything else goes in a text field, so that it can be mended."""
        return bool(re.fullmatch(r"(\d{4}-\d\d-\d\d)?", self.text(name)))

    def address(self, **changed: object) -> str:
        return "?" + urlencode({name: value for name, value in {**self.query, **changed}.items() if value})

    def older(self, token: str) -> str:
        return self.address(page_token=token) if token else ""

    def page_of(self, items: Sequence[T], name: str, size: int = _ROWS_A_PAGE) -> Page[T]:
        """`name` is the parameter that has the page's number, and the heading that its links go to."""
        last = max(1, -(-len(items) // size))
        asked = self.text(name)
        number = min(max(int(asked), 1), last) if asked.isdecimal() and len(asked) < 10 else 1
        beside = [f"{self.address(**{name: n})}#{name}" if 1 <= n <= last else "" for n in (number - 1, number + 1)]
        start = (number - 1) * size
        return Page(items[start : start + size], start + 1, len(items), *beside)
