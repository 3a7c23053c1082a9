"""Recording what a trial's candidate did on live work."""

from collections import defaultdict
from collections.abc import Iterable

from gate_service.documents.text import shorten
from gate_service.facts.cases import Facts, case_facts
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
    if not request.measurements:
        raise InvalidInput("measurements: there is no observation to record")

    def step(store: Store, draft: Draft) -> Entry | None:
        trial = assess(call, stored_trial(store, request.trial_id))
        new = _not_yet_counted(store, trial, _by_id(request.measurements))
        run = pb.EvaluateRequest(measurements=[attempt for attempts in new.values() for attempt in attempts])
        cases = case_facts(run, policy_as_it_was(store, trial.policy), pb.HistoryFacts()).by_id
        # If rows were lost they may be the bad ones, so what is left can count against the trial but not for it.
        counted = [i for i in new if not (request.incomplete and _clean(trial, cases[i], new[i]))]
        if not counted:
            return store.entry(trial.id)
        observed = draft.body.observed
        for case_id in counted:
            count_observation(trial, case_id, cases[case_id])
            observed.cases.append(case_id)
            if cases[case_id].critical:
                observed.critical_cases.append(case_id)
            for effect in (effect for attempt in new[case_id] for effect in attempt.effects):
                observed.effects.add(id=normal_id(effect.id), open=effect.ambiguous, trial_id=trial.id, case_id=case_id)
        draft_trial(draft.body, assess(call, trial))
        return None

    return pb.ObserveTrialResponse(trial=trial_answer(call, request, record(call, request, step)))


def _by_id(measurements: Iterable[pb.Measurement]) -> Attempts:
    attempts = defaultdict(list)
    for measurement in measurements:
        attempts[normal_id(measurement.id)].append(measurement)
    return attempts


def _not_yet_counted(store: Store, trial: pb.Trial, sent: Attempts) -> Attempts:
    counted = store.state(trial.service).observations.of_ids(sent, f"{trial.id}/")
    batches: dict[str, Attempts] = {}
    for case_id, pointer in counted.items():
        if pointer.to not in batches:
            batches[pointer.to] = _by_id(store.entry(pointer.to).whole_request().measurements)
        if _content(batches[pointer.to][case_id]) != _content(sent[case_id]):
            raise InvalidInput(
                f"the observation {shorten(case_id)!r} is in {pointer.to} with other content, so nothing was recorded; "
                "give each observation its own ID, as PREFIX=FILE does"
            )
    return {case_id: attempts for case_id, attempts in sent.items() if case_id not in counted}


def _content(attempts: list[pb.Measurement]) -> list[bytes]:
    return sorted(attempt.SerializeToString(deterministic=True) for attempt in attempts)


def _clean(trial: pb.Trial, case: Facts, attempts: list[pb.Measurement]) -> bool:
    alone = pb.Trial(terms=trial.terms)
    count_observation(alone, "", case)
    tally = alone.tally
    slow = any(slowest.ms > slowest.max_ms for slowest in tally.slowest)
    harm = tally.failures or tally.errors or tally.false_refusals or tally.critical or slow
    return not harm and not any(attempt.effects for attempt in attempts)
