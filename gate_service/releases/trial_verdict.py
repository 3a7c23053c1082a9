"""Asking the rules how a trial stands."""

from gate_service.calls.gate import Call
from gate_service.calls.recording import Draft, UnrecordedVerdict
from gate_service.decisions.policy_choice import service_policy
from gate_service.decisions.stored_policies import policy_as_it_was
from gate_service.facts.trial_rates import carried_into
from gate_service.ledger.entry import Entry
from gate_service.ledger.kind import Kind
from gate_service.ledger.state import records_of
from gate_service.ledger.store import Store
from gate_service.model.stages import Stage
from gate_service.policy.patterns import Patterns
from gate_service.policy.policy import Policy
from gate_service.ruling.trials import judge_trial
from releasegate import v1 as pb


def stored_trial(store: Store, trial_id: str) -> pb.Trial:
    started = store.brief(trial_id, Kind.TRIAL_START).body
    return store.state(started.service).trials[started.id]


def trial_now(call: Call, store: Store, trial_id: str) -> pb.Trial:
    """The trial at this moment. Nobody sees a verdict on a running trial that is not on disk."""
    trial = stored_trial(store, trial_id)
    if trial.ending == Stage.PROMOTED:
        reassess(call, store, trial)
    elif is_running(trial):
        stored_state = trial.state
        if catch_late_critical_cases(call, store, trial) or (
            reassess(call, store, trial) and trial.state != stored_state
        ):
            raise UnrecordedVerdict(pb.StopTrialRequest(trial_id=trial.id), _draft_verdict)
    return trial


def _draft_verdict(call: Call, store: Store, draft: Draft) -> Entry | None:
    """A change of state that no caller asked for, such as an expiry."""
    trial = stored_trial(store, draft.body.request.trial_stop.trial_id)
    if not is_running(trial):
        return store.entry(trial.id)
    draft.body.observed.critical_cases.extend(catch_late_critical_cases(call, store, trial))
    stored_state, basis = trial.state, reassess(call, store, trial)
    if trial.state == stored_state:
        return store.entry(trial.id)
    if is_running(trial):
        draft.body.request.trial_update.trial_id = trial.id
        draft.body.id = draft.body.id.replace(Kind.TRIAL_STOP.noun, Kind.TRIAL_UPDATE.noun)
    draft_trial(draft, trial, basis)
    return None


def is_running(trial: pb.Trial) -> bool:
    return not trial.ending and trial.state != Stage.STOPPED


def reassess(
    call: Call, store: Store, trial: pb.Trial, *, by_hand: bool = False, voiding: str = "", policy: Policy | None = None
) -> pb.TrialBasis | None:
    """Brings its state and reasons up to now, and returns what the rules read. A closed trial has no verdict."""
    if trial.ending not in ("", Stage.PROMOTED):
        return None
    state = store.state(trial.service)
    harm = [setback for setback in state.harm_to(trial.candidate) if setback.record_id != voiding]
    basis = pb.TrialBasis(
        previous_seq=trial.receipt.seq,
        time=store.not_before_last_record(call.now),  # A later call may have overtaken this one.
        critical_records=records_of(harm, pb.Setback.KIND_CRITICAL)[:3],
        rolled_back=bool(records_of(harm, pb.Setback.KIND_ROLLBACK)),
        decision_voided=bool(state.marks[trial.decision_id].voided_by),
        stopped_by_hand=by_hand,
    )
    if trial.terms.HasField("confidence") and is_running(trial):
        others = state.environment(trial.environment).trials_of(trial.candidate)
        trial.carried.CopyFrom(carried_into(trial, [other for other in others if other.id != trial.id]))
    if trial.terms.HasField("control") and is_running(trial):
        watch = state.watches[state.environment(trial.environment).latest.release_id]
        if watch.control_trial_id == trial.id:
            trial.control.CopyFrom(watch.control)
    judge_trial(call.gate.engine(), policy or policy_as_it_was(call.gate, store, trial.policy), trial, basis)
    return basis


def added_critical_cases(call: Call, store: Store, trial: pb.Trial) -> list[str]:
    """The patterns of today's critical.cases that the trial's policy did not have."""
    known = policy_as_it_was(call.gate, store, trial.policy).spec.critical.cases
    return sorted(set(service_policy(call, store).spec.critical.cases).difference(known))


def catch_late_critical_cases(call: Call, store: Store, trial: pb.Trial) -> list[str]:
    """Counts the earlier failures that a pattern added since makes critical, and returns their IDs."""
    if not trial.tally.failures or not (added := Patterns(added_critical_cases(call, store, trial))):
        return []
    failed = store.state(trial.service).failed_observations.values(f"{trial.id}/")
    caught = sorted({case_id for batch in failed for case_id in batch.failed_cases if case_id in added})
    trial.tally.critical += len(caught)
    return caught


def draft_trial(draft: Draft, trial: pb.Trial, basis: pb.TrialBasis | None) -> None:
    draft.concerns(trial.service, trial.candidate, trial.environment)
    draft.body.trial.CopyFrom(trial)
    draft.body.trial.ClearField("receipt")
    if basis:
        draft.body.trial_basis.CopyFrom(basis)
