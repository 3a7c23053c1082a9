"""Taking in a batch of OTLP. Once it is acknowledged, all that matters of it is on disk."""

from collections import Counter
from typing import Any

from gate_service.access.callers import MANAGER, OBSERVER, PIPELINE, Caller
from gate_service.calls.gate import Gate
from gate_service.decisions.policy_choice import service_policy
from gate_service.decisions.stored_policies import new_call
from gate_service.ledger import inbox
from gate_service.ledger.store import Store
from gate_service.live import otlp
from gate_service.live.grading import Grader, settle_microseconds
from gate_service.model.identity import digest_key
from gate_service.model.limits import MAX_TELEMETRY_BYTES, MAX_TRACES_A_BATCH
from gate_service.model.stages import PRODUCTION
from gate_service.output import wording
from gate_service.releases.observations import release_of
from releasegate import v1 as pb
from releasegate.errors import Forbidden, InvalidInput, Refused

HOUR = 3600 * 10**6
# How long an exporter or its queue may take. A trace's ID is kept for that long, so that a repeat counts nothing.
REPEATS_COME_FOR = 2 * HOUR
_CLOCK_SKEW = HOUR // 12
_TRACES_A_TRANSACTION = 1000


def check_role(caller: Caller) -> None:
    if caller.role not in (OBSERVER, PIPELINE, MANAGER):
        raise Forbidden(f"sending telemetry needs the role observer or pipeline, not {caller.role}")


def refuse(gate: Gate, caller: Caller, error: InvalidInput) -> InvalidInput:
    """Exporters drop such a batch with hardly a word, so it is counted. Nobody can say whose it was."""
    with gate.ledger.writing() as store:
        inbox.count(store.sql, inbox.microseconds(gate.clock()), [("", "batch refused", 1, f"{caller.name}: {error}")])
    return error


def receive(gate: Gate, caller: Caller, signal: otlp.Signal, data: bytes, *, is_json: bool = False) -> Any:
    """Returns the response."""
    check_role(caller)
    try:
        if len(data) > MAX_TELEMETRY_BYTES:
            raise InvalidInput(f"the batch is larger than {MAX_TELEMETRY_BYTES // 2**20} MiB")
        senders = [each for each in otlp.senders_in(otlp.decode(signal, data, is_json=is_json)) if each.traces]
        if sum(len(sender.traces) for sender in senders) > MAX_TRACES_A_BATCH:
            raise InvalidInput(f"the batch has more than the limit of {MAX_TRACES_A_BATCH:,} traces")
    except InvalidInput as error:
        raise refuse(gate, caller, error) from None
    rejected, parts = Counter[str](), [(sender, item) for sender in senders for item in sender.traces.items()]
    for start in range(0, len(parts), _TRACES_A_TRANSACTION):
        with gate.ledger.writing() as store:
            intake = _Intake(gate, caller, store)
            for sender, (trace_id, work) in parts[start : start + _TRACES_A_TRANSACTION]:
                intake.add(sender, trace_id, work)
            intake.save()
        rejected.update({fate: count for (_, fate), count in intake.fates.items() if fate != inbox.RECEIVED})
    causes = "; ".join(f"{count} set aside: {fate}" for fate, count in rejected.items())
    return signal.response(
        partial_success={signal.rejected: rejected.total(), "error_message": causes} if causes else None
    )


class _Intake:
    def __init__(self, gate: Gate, caller: Caller, store: Store) -> None:
        self._gate, self._caller, self._store = gate, caller, store
        self._now = inbox.microseconds(store.not_before_last_record(gate.clock()))
        self._origins: dict[tuple[str, str, bytes], tuple[str, str, str]] = {}
        self._by_sender: dict[int, tuple[str, str, str]] = {}
        self._accepted: dict[str, list[tuple[str, pb.LiveWork]]] = {}
        self._examples: dict[tuple[str, str], str] = {}
        # By service and fate.
        self.fates: Counter[tuple[str, str]] = Counter()

    def add(self, sender: otlp.Sender, trace_id: str, work: pb.LiveWork) -> None:
        if id(sender) not in self._by_sender:
            key = sender.service, sender.environment, sender.candidate.SerializeToString(deterministic=True)
            self._by_sender[id(sender)] = self._origins.get(key) or self._origins.setdefault(key, self._origin(sender))
        service, work.release_id, fault = self._by_sender[id(sender)]
        # A grade needs no version, since its trace's span has one.
        if service and not work.time and fault.endswith("version"):
            fault = ""
        fault = fault or self._fault_of(trace_id, work)
        self.fates[service, fault or inbox.RECEIVED] += bool(work.time) + len(work.grades)
        if fault:
            where = sender.environment or PRODUCTION
            self._examples[service, fault] = f"{sender.service} {wording.build(sender.candidate)} in {where}"
        else:
            self._accepted.setdefault(service, []).append((trace_id, work))

    def _origin(self, sender: otlp.Sender) -> tuple[str, str, str]:
        """The service, the release, and what is wrong. Only a known service gets counts of its own."""
        state, environment = self._store.state(sender.service), sender.environment or PRODUCTION
        if not self._caller.sees(sender.service):
            return "", "", "the token is not for this service"
        if not sender.service or not state.latest.names() + state.environments.names():
            return "", "", "unknown service"
        if self._caller.environments and environment not in self._caller.environments:
            return sender.service, "", "the token is not for this environment"
        here = state.environment(environment)
        try:
            return sender.service, release_of(state, here, sender.candidate).id, ""
        except Refused:
            is_shared = here.open_trial() and here.by_digest.find(digest_key(sender.candidate.digest))
            return sender.service, "", "components needed beside the version" if is_shared else "unknown version"

    def _fault_of(self, trace_id: str, work: pb.LiveWork) -> str:
        if len(trace_id) != 32 or not trace_id.strip("0"):
            return "no trace ID"
        if work.time > self._now + _CLOCK_SKEW:
            return "from the future"
        return "too old" if 0 < work.time < self._now - REPEATS_COME_FOR else ""

    def save(self) -> None:
        for service, parts in self._accepted.items():
            policy = service_policy(new_call(self._gate, self._store, self._caller, service), self._store)
            grader, settles = Grader(policy, PRODUCTION), self._now + settle_microseconds(policy)
            known, rows = inbox.find(self._store.sql, service, {trace_id for trace_id, _ in parts}), {}
            for trace_id, part in parts:
                work = known.get(trace_id)
                if work is None or _merge(work, part):
                    work = known[trace_id] = work or part
                    work.settles = work.settles or (settles if work.time else 0)
                    at_once = work.release_id and not work.counted.critical and grader.is_critical(work)
                    due = self._now if at_once else work.settles or self._now + REPEATS_COME_FOR
                    rows[trace_id] = inbox.Row(work, due, pending=True)
            inbox.put(self._store.sql, service, rows)
        counts = ((*key, count, self._examples.get(key, "")) for key, count in self.fates.items() if count)
        inbox.count(self._store.sql, self._now, counts)


def _merge(work: pb.LiveWork, part: pb.LiveWork) -> bool:
    """Whether the part said anything new."""
    before = work.SerializeToString(deterministic=True)
    if not work.release_id or (part.time and not work.time and not work.HasField("counted")):
        work.release_id = part.release_id
    work.time, work.ms = max(work.time, part.time), max(work.ms, part.ms)
    work.crashed |= part.crashed
    work.conversation = work.conversation or part.conversation
    otlp.add_models(work, part.models)
    for name, grade in part.grades.items():
        otlp.add_grade(work, name, grade)
    return work.SerializeToString(deterministic=True) != before
