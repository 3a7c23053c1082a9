"""Making observations of the traces whose grades have had their time.

The quick grades may be the passes, so nothing counts before then, bar a critical effect. A batch's record and the
marks on its traces are one transaction, so nothing counts twice, whichever replica does it and whenever it is killed.
"""

from collections import defaultdict
from functools import partial

from gate_service.access.callers import GATE_ITSELF
from gate_service.calls.gate import Call, Gate
from gate_service.calls.recording import once_verdicts_are_recorded, record_within
from gate_service.decisions.policy_choice import service_policy
from gate_service.decisions.stored_policies import new_call
from gate_service.facts.drift import MOST_MODELS
from gate_service.ledger import inbox
from gate_service.ledger.store import Store
from gate_service.live import otlp
from gate_service.live.grading import Grader, of_conversation, settle_microseconds
from gate_service.live.receiving import HOUR, REPEATS_COME_FOR
from gate_service.model.measurements import has_verdict
from gate_service.model.stages import Route
from gate_service.releases.observations import Telemetry, draft_batch
from gate_service.releases.trial_verdict import trial_now
from releasegate import v1 as pb
from releasegate.errors import GateError

# Each transaction holds the ledger's write lock, so it is kept short.
_TRACES_A_RECORD, _DELETED_AT_ONCE = 1000, 5000
_GRADES_COME_FOR = 24 * HOUR
_MOST_TURNS = 1000
# Work, and what it now comes to.
_Ready = tuple[pb.LiveWork, pb.Measurement]


def settle(gate: Gate) -> bool:
    """One round for each service. Returns whether there was anything to do. One service's fault keeps no other back."""
    with gate.ledger.reading() as store:
        now = inbox.microseconds(store.not_before_last_record(gate.clock()))
        calls = [new_call(gate, store, GATE_ITSELF, service) for service in inbox.services_due(store.sql, now)]
        has_expired = inbox.has_expired(store.sql, now)
    faults = []
    for call in calls:
        try:
            once_verdicts_are_recorded(call, partial(_settle_service, call))
        except GateError as error:
            faults.append(error)
    if has_expired:
        with gate.ledger.writing() as store:
            inbox.forget_expired(store.sql, now, _DELETED_AT_ONCE)
    if faults:
        raise faults[0]
    return bool(calls) or has_expired


def _settle_service(call: Call) -> None:
    with call.gate.ledger.turn_of(call.service), call.gate.ledger.writing() as store:
        _Round(call, store).run()


class _Round:
    def __init__(self, call: Call, store: Store) -> None:
        self._call, self._store, self._now = call, store, inbox.microseconds(call.now)
        self._state, self._policy = store.state(call.service), service_policy(call, store)
        self._releases: dict[str, tuple[pb.Release, Grader]] = {}
        self._rows: dict[str, inbox.Row] = {}
        self._ready: dict[str, list[_Ready]] = defaultdict(list)
        self._orphans = 0

    def run(self) -> None:
        due = inbox.due(self._store.sql, self._call.service, self._now, _TRACES_A_RECORD)
        # A conversation comes before its turns, which may give it more to wait for.
        for key, work in sorted(due.items(), key=lambda item: not item[1].turns):
            self._look_at(key, work)
        releases = [self._releases[release_id][0] for release_id in self._ready]
        for release in releases:
            if release.route == Route.TRIAL:
                trial_now(self._call, self._store, release.id)
        # The control first, so that its trial is judged on both arms' work of the same time.
        for release in sorted(releases, key=lambda release: not release.HasField("current_since")):
            self._record(release, sorted(self._ready[release.id], key=lambda ready: ready[0].time))
        inbox.put(self._store.sql, self._call.service, self._rows)
        if self._orphans:
            inbox.count(self._store.sql, self._now, [(self._call.service, "no root span", self._orphans, "")])

    def _look_at(self, key: str, work: pb.LiveWork) -> None:
        grader = self._grader_of(work.release_id) if work.release_id else None
        if grader and 0 < work.settles <= self._now:
            attempt = of_conversation(work, grader.most) if work.turns else grader.measurement(key, work)
            kept = REPEATS_COME_FOR if has_verdict(attempt) and not work.turns else _GRADES_COME_FOR
            self._rows[key] = inbox.Row(work, max(self._now, work.time) + kept, pending=False)
        elif grader and not work.counted.critical and (work.turns or grader.is_critical(work)):
            attempt = pb.Measurement(id=work.conversation if work.turns else key, critical=True, problem="skipped")
            self._rows[key] = inbox.Row(work, work.settles or self._now + REPEATS_COME_FOR, pending=True)
        else:
            self._orphans += 0 if work.time else len(work.grades)
            self._rows[key] = inbox.Row(work, work.settles or self._now, pending=bool(work.settles))
            return
        if self._policy.spec.live.unit == "conversation" and work.conversation and not work.turns:
            self._add_turn(work, attempt)
        else:
            self._ready[work.release_id].append((work, attempt))

    def _grader_of(self, release_id: str) -> Grader:
        if release_id not in self._releases:
            release = self._state.releases[release_id]
            self._releases[release_id] = release, Grader(self._policy, release.environment)
        return self._releases[release_id][1]

    def _add_turn(self, turn: pb.LiveWork, attempt: pb.Measurement) -> None:
        """A conversation settles once its last turn has had time to be followed by another."""
        key, sql = inbox.conversation_key(turn.release_id, turn.conversation), self._store.sql
        found = self._rows[key].work if key in self._rows else inbox.find(sql, self._call.service, [key]).get(key)
        whole = found or pb.LiveWork(release_id=turn.release_id, conversation=turn.conversation)
        if len(whole.turns) < _MOST_TURNS or attempt.id in whole.turns or not attempt.passed or attempt.critical:
            whole.turns[attempt.id].CopyFrom(attempt)
        otlp.add_models(whole, turn.models)
        whole.time, whole.settles = max(whole.time, turn.time), self._now + settle_microseconds(self._policy)
        at_once = not whole.counted.critical and any(each.critical for each in whole.turns.values())
        self._rows[key] = inbox.Row(whole, self._now if at_once else whole.settles, pending=True)
        turn.counted.critical = attempt.critical

    def _record(self, release: pb.Release, ready: list[_Ready]) -> None:
        trial = self._state.environment(release.environment).open_trial()
        began = trial.start_time.ToMicroseconds() if trial and trial.id != release.id else 0
        for as_control in (False, True):
            if part := [(work, attempt) for work, attempt in ready if (work.time >= began) == as_control]:
                counted = {attempt.id: [work.counted] for work, attempt in part if work.HasField("counted")}
                models = sorted({model for work, _ in part for model in work.models})[:MOST_MODELS]
                request = pb.ObserveTrialRequest(trial_id=release.id, measurements=[attempt for _, attempt in part])
                telemetry = Telemetry(counted, models, as_control)
                prepare = partial(
                    draft_batch, self._call, release=release, request=request, sent=request, telemetry=telemetry
                )
                record_within(self._call, self._store, request, prepare)
        for work, attempt in ready:
            # A turn that is still to be graded does not take back the verdict that its conversation had.
            if has_verdict(attempt) or not has_verdict(work.counted):
                work.counted.CopyFrom(attempt)
            work.counted.MergeFrom(pb.Measurement(critical=attempt.critical or None))
