"""Running again what a record said of a trial or of a release's watch, on top of the record before."""

from collections.abc import Callable
from datetime import UTC
from typing import Protocol

from gate_service.audit.rerun import Rerun, findings_of
from gate_service.engines.engine import Engine
from gate_service.facts.observations import Rows, by_id, complete_tally
from gate_service.ledger.entry import Entry, copy_of
from gate_service.ledger.kind import Kind
from gate_service.model.stages import Stage
from gate_service.policy.policy import Policy
from gate_service.releases.watch import change_watch
from gate_service.ruling.trials import count_observations, judge_trial, judge_watch, rules_of_trial, stand_in_trial
from releasegate import v1 as pb


class Records(Protocol):
    @property
    def engine(self) -> Engine: ...
    @property
    def entry(self) -> Callable[[str], Entry]: ...
    @property
    def stored_policy(self) -> Callable[[str, str], Policy]: ...


def rerun_trial(records: Records, entry: Entry, rerun: Rerun) -> None:
    """Counts the record's observations again, and asks the rules that the trial began under."""
    body, recorded, engine = entry.body, entry.body.trial, records.engine
    policy = records.stored_policy(recorded.policy.name, recorded.policy.digest)
    basis = body.trial_basis if body.HasField("trial_basis") else pb.TrialBasis(time=entry.time)
    trial = copy_of(records.entry(str(basis.previous_seq)).body.trial if basis.previous_seq else recorded)
    if any(rule.own for rule in rules_of_trial(policy, recorded)) and not engine.has_opa:
        rerun.partly = True
        return
    if not basis.previous_seq:
        trial.state = ""
    elif entry.kind is Kind.OBSERVATION and not entry.redacted:
        now = basis.time.ToDatetime(UTC)
        counted = count_observations(engine, policy, trial, basis.added_critical_cases, _counted_rows(entry), now)
        _compare_outcomes(counted, body.observed, rerun)
        complete_tally(trial.tally, body.observed)
        trial.tally.ClearField("cut_batches")
        trial.tally.cut_batches.extend(recorded.tally.cut_batches)
        trial.tally.more_cut_batches = recorded.tally.more_cut_batches
    elif entry.kind is not Kind.PROMOTION:
        trial.tally.CopyFrom(recorded.tally)
    if entry.kind is Kind.TRIAL_START:
        trial.ClearField("tally")
    if entry.kind is Kind.PROMOTION:
        trial.ending = ""
    trial.carried.CopyFrom(recorded.carried)
    trial.control.CopyFrom(recorded.control)
    judge_trial(engine, policy, trial, basis)
    then, now_found = findings_of(recorded.reasons), findings_of(trial.reasons)
    rerun.gained += sorted(now_found - then)
    rerun.lost += sorted(then - now_found)
    if not body.HasField("basis"):
        rerun.after = "redacted" if entry.redacted and trial.state == recorded.state else trial.state
    elif trial.state != (Stage.READY if entry.kind is Kind.PROMOTION else recorded.state):
        rerun.changed.append(f"the trial's state, which is {trial.state}")
    if trial.tally != recorded.tally:
        rerun.changed.append("the trial's counts")


def rerun_watch(records: Records, entry: Entry, rerun: Rerun) -> None:
    body, basis, engine = entry.body, entry.body.watch_basis, records.engine
    policy, now = records.stored_policy(body.watch.policy.name, body.watch.policy.digest), basis.time.ToDatetime(UTC)
    if entry.kind is Kind.OBSERVATION and not body.HasField("trial") and not entry.redacted:
        trial = stand_in_trial(policy, body.watch.release_id, entry.environment, body.candidate)
        rerun.partly = any(rule.own for rule in rules_of_trial(policy, trial, "case")) and not engine.has_opa
        if not rerun.partly:
            counted = count_observations(engine, policy, trial, (), _counted_rows(entry), now)
            _compare_outcomes(counted, body.observed, rerun)
    watch = copy_of(records.entry(str(basis.previous_seq)).body.watch if basis.previous_seq else basis.first)
    change_watch(watch, body, basis)
    judge_watch(engine, policy, watch, now)
    then, found = findings_of(body.watch.alarms), findings_of(watch.alarms)
    rerun.gained += sorted(found - then)
    rerun.lost += sorted(then - found)
    if (watch.counts, watch.detectors) != (body.watch.counts, body.watch.detectors):
        rerun.changed.append("the watch's counts")


def _counted_rows(entry: Entry) -> Rows:
    sent, observed = by_id(entry.whole_request().measurements), entry.body.observed
    if observed.from_telemetry:
        return sent
    ids = dict.fromkeys((*observed.cases, *observed.counted_again, *observed.completed))
    # Before a record kept its outcomes, rows that conflicted were counted last.
    return {case_id: sent[case_id] for case_id in (filter(ids.__contains__, sent) if observed.outcomes else ids)}


def _compare_outcomes(counted: pb.Observed, recorded: pb.Observed, rerun: Rerun) -> None:
    if recorded.outcomes not in (b"", counted.outcomes):
        rerun.changed.append("the observations' outcomes")
