"""Recording what a trial's candidate did on live work."""

from collections.abc import Sequence

from gate_service.calls.gate import Call
from gate_service.calls.recording import Draft, record
from gate_service.decisions.stored_policies import policy_as_it_was
from gate_service.facts.observations import Rows, by_id
from gate_service.ledger.entry import Entry
from gate_service.ledger.store import Store
from gate_service.model.identity import key_of
from gate_service.model.stages import Stage
from gate_service.model.validation import check_effects, check_measurements
from gate_service.output.words import shorten
from gate_service.releases.trial_verdict import added_critical_cases, draft_trial, reassess, trial_now
from gate_service.releases.trials import trial_answer
from gate_service.ruling.trials import count_observations
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

_NAMED = 5
_CUT_BATCHES_NAMED = 10


def observe_trial(call: Call, request: pb.ObserveTrialRequest) -> pb.ObserveTrialResponse:
    check_measurements(request.measurements)
    check_effects(request.measurements)
    if not request.measurements and not request.incomplete:
        raise InvalidInput("measurements: there is no observation to record")

    def prepare(store: Store, draft: Draft) -> Entry | None:
        trial = trial_now(call, store, request.trial_id)
        batch = _Batch(store, trial, request)
        cut, completed = batch.as_cut(draft.body.id), batch.completed()
        if not (batch.new or batch.bad_news or cut or completed):
            _refuse_conflicts(batch.conflicts, 0)
            return store.entry(trial.id)
        policy, added = policy_as_it_was(call.gate, store, trial.policy), added_critical_cases(call, store, trial)
        was_stopped, observed = trial.state == Stage.STOPPED, draft.body.observed
        now = store.not_before_last_record(call.now)
        observed.CopyFrom(count_observations(call.gate.engine(), policy, trial, added, batch.new | batch.bad_news, now))
        observed.cases.extend(batch.new)
        observed.conflicts.extend(batch.conflicts[:_NAMED])
        observed.counted_again.extend(batch.bad_news)
        observed.counted_again_hashes.extend(map(_hash, batch.bad_news.values()))
        observed.MergeFrom(pb.Observed(cut_batch=cut, completed_batches=sorted(completed)))
        # Every record of the trial repeats its tally, so that names only a few.
        waiting = [each for each in (*batch.cut_before, cut) if each and each.record_id not in completed]
        trial.tally.ClearField("cut_batches")
        trial.tally.cut_batches.extend(waiting[:_CUT_BATCHES_NAMED])
        trial.tally.more_cut_batches = len(waiting[_CUT_BATCHES_NAMED:])
        if basis := reassess(call, store, trial):
            basis.added_critical_cases.extend(added)
        draft_trial(draft, trial, basis)
        observed.stopped_trial = trial.state == Stage.STOPPED and not was_stopped
        return None

    entry = record(call, request, prepare, rehearse=True)
    observed = entry.body.observed
    _refuse_conflicts(observed.conflicts, len(observed.cases) + len(observed.counted_again))
    return pb.ObserveTrialResponse(trial=trial_answer(call, request, entry))


def _refuse_conflicts(conflicts: Sequence[str], counted: int) -> None:
    if conflicts:
        raise InvalidInput(
            f"the observation {shorten(conflicts[0])!r} was sent before with other or redacted content; "
            f"the batch's new rows and bad news were counted all the same ({counted:,}). "
            "Give each observation its own ID, as PREFIX=FILE does"
        )


class _Batch:
    """What was sent, set against what the trial has counted."""

    def __init__(self, store: Store, trial: pb.Trial, request: pb.ObserveTrialRequest) -> None:
        self._store, self._why_cut = store, request.incomplete
        self.cut_before = store.state(trial.service).cut_batches[trial.id].cut_batches
        self._sent = sent = by_id(request.measurements)
        observations = store.state(trial.service).observations
        counted = observations.of_ids(sent, f"{trial.id}/")
        entries = {record_id: store.entry(record_id) for record_id in {pointer.to for pointer in counted.values()}}
        self._repeated_records = set(entries)
        earlier = {key: by_id(e.whole_request().measurements) for key, e in entries.items() if not e.redacted}
        old = counted.keys() | (_carried_over(store, trial, sent) if trial.terms.HasField("confidence") else set())
        self.new = {case_id: attempts for case_id, attempts in sent.items() if case_id not in old}
        self.conflicts = [
            case_id
            for case_id, attempts in sent.items()
            if case_id in counted and not _is_repeat(attempts, earlier.get(counted[case_id].to, {}).get(case_id))
        ]
        # A row that conflicts may be another observation under a reused ID, so its bad news counts, once.
        bad = {_hash(sent[case_id]): case_id for case_id in self.conflicts if not all(map(_harmless, sent[case_id]))}
        known = observations.of_ids(bad, f"again/{trial.id}/")
        self.bad_news = {case_id: sent[case_id] for key, case_id in bad.items() if key not in known}
        self._sent_before = any(
            attempts.keys() == sent.keys() and entries[key].request.incomplete == self._why_cut
            for key, attempts in earlier.items()
        )

    def as_cut(self, record_id: str) -> pb.Tally.CutBatch | None:
        """What the trial must wait for, if this batch was cut short and it does not wait for that already."""
        if not self._why_cut or self._sent_before:
            return None
        why = shorten(self._why_cut, 200)
        alike = (cut for cut in self.cut_before if shorten(cut.why, 200) == why)
        if not self.new and not all(cut.observations or self._counted_by(cut) for cut in alike):
            return None
        return pb.Tally.CutBatch(record_id=record_id, why=why, observations=len(self.new))

    def completed(self) -> set[str]:
        whole = not self._why_cut and not self.conflicts
        return {cut.record_id for cut in self.cut_before if whole and self._completes(cut)}

    def _completes(self, cut: pb.Tally.CutBatch) -> bool:
        """No older batch can do it: one must have the rows that the cut one brought, or if none, a new row."""
        if cut.observations and cut.record_id not in self._repeated_records:
            return False
        brought = self._counted_by(cut)
        return self._sent.keys() >= brought if brought else bool(self.new)

    def _counted_by(self, cut: pb.Tally.CutBatch) -> set[str]:
        return set(self._store.entry(cut.record_id).body.observed.cases)


def _carried_over(store: Store, trial: pb.Trial, sent: Rows) -> set[str]:
    """The rows that are in the counts of another trial of the candidate, so that a restart counts none twice."""
    state, carried = store.state(trial.service), set[str]()
    trials = state.environment(trial.environment).trials_of(trial.candidate)
    for other in (other for other in trials if other.id != trial.id):
        counted = state.observations.of_ids(sent, f"{other.id}/")
        entries = (store.entry(record_id) for record_id in {pointer.to for pointer in counted.values()})
        earlier = {
            e.body.id: {} if e.redacted else by_id(e.whole_request().measurements)
            for e in entries
            if not state.marks[e.body.id].voided_by
        }
        before = {case_id: earlier[at.to].get(case_id) for case_id, at in counted.items() if at.to in earlier}
        same = {case_id for case_id, attempts in before.items() if _is_repeat(sent[case_id], attempts)}
        # If one row differs, the sender numbers each trial's observations afresh, and all of them are new.
        if all(case_id in same for case_id, attempts in before.items() if attempts):
            # Under another policy, an old failure may now be critical.
            carried |= {i for i in same if other.policy == trial.policy or all(map(_harmless, sent[i]))}
    return carried


def _is_repeat(attempts: list[pb.Measurement], earlier: list[pb.Measurement] | None) -> bool:
    """What was redacted cannot be compared, so only a repeat that does no harm is taken on trust."""
    return all(map(_harmless, attempts)) if earlier is None else _hash(earlier) == _hash(attempts)


def _hash(attempts: list[pb.Measurement]) -> str:
    return key_of(repr(sorted(attempt.SerializeToString(deterministic=True) for attempt in attempts)))


def _harmless(attempt: pb.Measurement) -> bool:
    return attempt.passed and not (attempt.problem or attempt.critical or attempt.false_refusal or attempt.effects)
