"""The one way into the ledger: no record, no answer."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf.message import Message

from gate_service.access.callers import GATE_ITSELF
from gate_service.calls.gate import Call
from gate_service.ledger.entry import Entry, request_key, split_request
from gate_service.ledger.kind import Kind
from gate_service.ledger.store import Contents, Store
from gate_service.model.identity import key_of
from gate_service.policy.folders import origin_of
from gate_service.policy.loosening import loosened
from gate_service.policy.policy import Policy
from releasegate import v1 as pb
from releasegate.errors import InvalidInput, NotFound, VerificationFailed

T = TypeVar("T")
_FURTHER_REHEARSALS = 2


@dataclass
class Draft:
    """A record in the making. Its ID and its request are filled in."""

    body: pb.RecordBody
    # The policy that it was judged by, which the ledger must hold too.
    policy: Policy | None = None
    evidence: bytes = b""

    def record_instead(self, whole: Message, sent: Message) -> None:
        """Records a request that was filled in from the ledger, so that it replays by itself."""
        kept, self.evidence = split_request(whole)
        self.body.request.CopyFrom(kept)
        self.body.sent_hash = _hash(sent)

    def concerns(self, service: str, candidate: pb.Candidate | None = None, environment: str = "") -> None:
        self.body.service, self.body.environment = service, environment
        if candidate is not None and candidate.ByteSize():
            self.body.candidate.CopyFrom(candidate)


# Fills in the draft from what the ledger says now. If that is done already, it returns the record that did it.
Prepare = Callable[[Store, Draft], Entry | None]
# Raises if the answer that a request ID was given no longer stands.
RepeatCheck = Callable[[Store, Entry], object]


def record(
    call: Call, request: Any, prepare: Prepare, *, rehearse: bool = False, on_repeat: RepeatCheck | None = None
) -> Entry:
    """Returns once the record is on disk.

    `prepare` runs under the write lock, unless it may be slow. Then it is rehearsed without the lock, and its draft is
    kept if the service has gained no record meanwhile. Otherwise it is rehearsed again, while this process's other
    writes to the service wait. Only a write that other processes keep overtaking ends up under the lock.
    """
    kept, evidence = split_request(request)
    record_id = _new_id(kept)
    ledger = call.gate.ledger

    def answer_or_draft(store: Store) -> Entry | Draft:
        if earlier := _earlier_answer(store, call.service, request):
            if on_repeat and earlier.kind is not Kind.REFUSAL:
                on_repeat(store, earlier)
            return earlier
        draft = Draft(pb.RecordBody(id=record_id, request=kept, person=call.caller.named_person), evidence=evidence)
        return prepare(store, draft) or draft

    def rehearsed() -> Entry | None:
        """None if another write overtook it."""
        with ledger.reading() as store:
            seen = store.head().seq
            if isinstance(prepared := answer_or_draft(store), Entry):
                return prepared
        contents = Contents(prepared.body, prepared.evidence)
        with ledger.turn_of(call.service), ledger.writing() as store:
            answered = store.answer_to(call.service, request_key(request))
            if answered or store.moved_since(seen, call.service):
                return None
            return _append(call, store, prepared.policy, contents)

    def under_the_lock() -> Entry:
        with ledger.writing() as store:
            if isinstance(prepared := answer_or_draft(store), Entry):
                return prepared
            return _append(call, store, prepared.policy, Contents(prepared.body, prepared.evidence))

    def with_the_services_turn() -> Entry:
        with ledger.turn_of(call.service):
            for _ in range(_FURTHER_REHEARSALS if rehearse else 0):
                if entry := rehearsed():
                    return entry
            return under_the_lock()

    first_try = rehearsed() if rehearse else None
    entry = first_try or with_the_services_turn()
    if call.service:
        ledger.work_off_backlog(call.service)
    return entry


def record_within(call: Call, store: Store, request: Message, prepare: Prepare) -> Entry:
    """For a writer that has other rows to change in the same transaction."""
    kept, evidence = split_request(request)
    draft = Draft(pb.RecordBody(id=_new_id(kept), request=kept), evidence=evidence)
    return prepare(store, draft) or _append(call, store, draft.policy, Contents(draft.body, draft.evidence))


def _append(call: Call, store: Store, policy: Policy | None, contents: Contents) -> Entry:
    # Only a server's watcher says which version is in force, or a replica that lags would put an old one back.
    if policy and (call.gate.load_policy or not store.state("").policy_files.find(policy.digest)):
        activate(store, call.caller.name, call.now, policy)
    return store.append(call.caller.name, call.now, contents)


class UnrecordedVerdict(Exception):
    """Time or another record has changed how a trial or a release stands. Nobody may see that before it is on disk."""

    def __init__(self, request: Message, prepare: Callable[[Call, Store, Draft], Entry | None]) -> None:
        self.request, self.prepare = request, prepare


def once_verdicts_are_recorded(call: Call, work: Callable[[], T]) -> T:
    """Records each such verdict that the work comes upon, and runs it again."""
    while True:
        try:
            return work()
        except UnrecordedVerdict as found:
            unasked = replace(call, caller=GATE_ITSELF)
            record(unasked, found.request, partial(found.prepare, unasked))


def activate(
    store: Store, caller: str, now: datetime, policy: Policy, *, served: bool = False, reason: str = ""
) -> None:
    """Records that a version is in use, or with `served` in force on every server, unless it is so already."""
    state, name = store.state(""), key_of(policy.name)
    last_used = state.activations[name].to
    last_served = state.served[name].policy.digest if served else None
    if last_used == policy.digest and last_served in (None, policy.digest):
        return
    files = None if state.policy_files.find(policy.digest) else policy.files
    request = pb.RecordedRequest(policy=pb.PolicyVersion(policy=policy.ref, files=files))
    activation = _activation(store, last_served or last_used, policy)
    activation.served, activation.reason = served, reason
    store.append(caller, now, Contents(pb.RecordBody(id=_new_id(request), request=request, activation=activation)))


def _activation(store: Store, previous_digest: str, policy: Policy) -> pb.Activation:
    origin = origin_of(Path(policy.folder)) if policy.folder else ""
    activation, versions = pb.Activation(previous_digest=previous_digest, origin=origin), [policy]
    if previous_digest:
        try:
            stored = store.entry(store.state("").policy_files[previous_digest].to).request
            versions.append(Policy.stored(stored.policy, stored.files))
            activation.loosened.extend(loosened(versions[1], policy))
        except (VerificationFailed, NotFound):
            activation.loosened.append("unknown, since the version before is damaged")
    activation.services.extend(sorted({pattern for each in versions for pattern in each.spec.services or ["*"]}))
    return activation


def _earlier_answer(store: Store, service: str, request: Any) -> Entry | None:
    entry = store.answer_to(service, request_key(request))
    if entry and not _is_same(entry, request):
        raise InvalidInput(f"request_id: {request.request_id!r} was used for another request; use a new one")
    return entry


def _is_same(entry: Entry, request: Any) -> bool:
    if type(entry.request) is not type(request):
        return False
    return entry.body.sent_hash == _hash(request) if entry.body.sent_hash else entry.whole_request() == request


def _hash(request: Message) -> str:
    return hashlib.sha256(request.SerializeToString(deterministic=True)).hexdigest()


def _new_id(request: pb.RecordedRequest) -> str:
    return f"{Kind(str(request.WhichOneof('kind'))).noun}-{os.urandom(8).hex()}"
