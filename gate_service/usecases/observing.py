"""Recording what a trial's candidate did on live work."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from gate_service.documents.text import shorten
from gate_service.facts.cases import case_facts
from gate_service.facts.observations import count_observation
from gate_service.ledger.entry import Entry
from gate_service.ledger.store import Store
from gate_service.usecases.gate import Call
from gate_service.usecases.policies import policy_as_it_was
from gate_service.usecases.recording import Draft, record
from gate_service.usecases.trial_state import assess, draft_trial, stored_trial
from gate_service.usecases.trials import trial_answer
from gate_service.validation import check_measurements, normal_id
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

Attempts = dict[str, list[pb.Measurement]]


def observe_trial(call: Call, request: pb.ObserveTrialRequest) -> pb.ObserveTrialResponse:
    check_measurements(request.measurements)
    if not request.measurements and not request.incomplete:
        raise InvalidInput("measurements: there is no observation to record")

    def step(store: Store, draft: Draft) -> Entry | None:
        trial = assess(call, stored_trial(store, request.trial_id))
        new = _not_yet_counted(store, trial, _by_id(request.measurements))
        if not new and trial.tally.incomplete == request.incomplete:
            return store.entry(trial.id)
        run = pb.EvaluateRequest(measurements=[attempt for attempts in new.values() for attempt in attempts])
        cases = case_facts(run, policy_as_it_was(store, trial.policy), pb.HistoryFacts()).by_id
        observed, was_stopped = draft.body.observed, trial.state == "stopped"
        for case_id, attempts in new.items():
            count_observation(trial, case_id, cases[case_id])
            observed.cases.append(case_id)
            if cases[case_id].critical:
                observed.critical_cases.append(case_id)
            for effect in (effect for attempt in attempts for effect in attempt.effects):
                observed.effects.add(id=normal_id(effect.id), open=effect.ambiguous, trial_id=trial.id, case_id=case_id)
                trial.tally.ambiguous_effects += effect.ambiguous
        trial.tally.incomplete = request.incomplete
        draft_trial(draft.body, assess(call, trial))
        observed.stopped_trial = trial.state == "stopped" and not was_stopped
        return None

    return pb.ObserveTrialResponse(trial=trial_answer(call, request, record(call, request, step)))


def _by_id(measurements: Iterable[pb.Measurement]) -> Attempts:
    attempts = defaultdict(list)
    for measurement in measurements:
        attempts[normal_id(measurement.id)].append(measurement)
    return attempts


def _not_yet_counted(store: Store, trial: pb.Trial, sent: Attempts) -> Attempts:
    counted = store.state(trial.service).observations.of_ids(sent, f"{trial.id}/")

    @cache
    def batch(record_id: str) -> Attempts | None:
        entry = store.entry(record_id)
        return None if entry.redacted else _by_id(entry.whole_request().measurements)

    for case_id, pointer in counted.items():
        earlier, attempts = batch(pointer.to), sent[case_id]
        # What was redacted cannot be compared, so only a repeat that does no harm is taken on trust.
        same = all(map(_harmless, attempts)) if earlier is None else _content(earlier[case_id]) == _content(attempts)
        if not same:
            raise InvalidInput(
                f"the observation {shorten(case_id)!r} is in {pointer.to} with other or redacted content, so nothing "
                "was recorded; give each observation its own ID, as PREFIX=FILE does"
            )
    return {case_id: attempts for case_id, attempts in sent.items() if case_id not in counted}


def _content(attempts: list[pb.Measurement]) -> list[bytes]:
    return sorted(attempt.SerializeToString(deterministic=True) for attempt in attempts)


def _harmless(attempt: pb.Measurement) -> bool:
    return attempt.passed and not (attempt.problem or attempt.critical or attempt.false_refusal or attempt.effects)
