"""Running recorded verdicts again: as they were, for an auditor, or under an edited policy, for its editor.

Both read records through the API and run the rules here, so neither takes a server's word for a verdict.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from functools import lru_cache

from gate_service.decisions.selection import choose
from gate_service.engines.engine import Engine
from gate_service.facts.cases import FACTS_VERSION
from gate_service.facts.comparison import Results, results_of
from gate_service.facts.observations import by_id
from gate_service.ledger.entry import Entry, copy_of
from gate_service.ledger.kind import Kind
from gate_service.model.identity import unique_ids
from gate_service.model.stages import Stage
from gate_service.policy.policy import DECISIONS, Policy
from gate_service.policy.rules import CHECKS
from gate_service.ruling.judge import judge, with_floor
from gate_service.ruling.trials import count_observations, judge_trial, rules_of_trial
from releasegate import GateApi
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

# By older version of the facts.
_LAST_SUMMARY_FIELD = {1: 15}


@dataclass
class Rerun:
    """One record's verdict then and now. A finding is its code, and its case or its controller if it has one."""

    id: str
    service: str
    digest: str
    before: str
    # "redacted" if the evidence is gone.
    after: str
    gained: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    # Other parts of the answer that differ.
    changed: list[str] = field(default_factory=list)
    # Whether a policy's own rules had a say, which could not be run for want of OPA.
    partly: bool = False

    @property
    def result(self) -> str:
        if self.after not in (self.before, "redacted") or self.gained or self.lost or self.changed:
            return "differs"
        return "redacted" if self.after == "redacted" else "partly" if self.partly else "same"


class Replayer:
    def __init__(self, api: GateApi, engine: Engine) -> None:
        self._api = api
        self._engine = engine
        self._stored_policy = lru_cache(maxsize=16)(self._fetch_policy)
        self.entry = lru_cache(maxsize=4)(self._fetch_entry)

    def replay(self, entry: Entry) -> Rerun:
        body = entry.body
        if not _has_verdict(body):
            raise InvalidInput(f"{body.id} is a record of the kind {entry.kind}, and has no verdict to replay")
        if body.HasField("basis") and entry.policy:
            rerun = self._rerun(entry, self._stored_policy(entry.policy.name, entry.policy.digest))
        else:
            rerun = Rerun(body.id, body.service, body.candidate.digest, body.trial.state, body.trial.state)
        if _has_trial_verdict(body):
            self._rerun_trial(entry, rerun)
        return rerun

    def replay_all(self, records: Iterable[pb.Record]) -> Iterator[Rerun]:
        return (self.replay(entry) for entry in map(Entry.checked, records) if _has_verdict(entry.body))

    def backtest(self, records: Iterable[pb.Record], policy: Policy, *, everything: bool) -> Iterator[Rerun]:
        """Each decision keeps its own time and history, so that any difference is the edit's."""
        for entry in map(Entry.checked, records):
            its_own = entry.body.decision.policy.name == policy.name or entry.body.service in policy.services
            if entry.kind is Kind.DECISION and (everything or its_own):
                yield self._rerun(entry, policy)

    def _rerun(self, entry: Entry, policy: Policy) -> Rerun:
        body, basis = entry.body, entry.body.basis
        holder = self.entry(basis.evidence_id) if basis.evidence_id else entry
        rerun = Rerun(
            body.id, body.service, body.candidate.digest, body.decision.decision or _choice(body.selection), "redacted"
        )
        if basis.facts_version > FACTS_VERSION:
            rerun.after = f"unknown: it needs facts of version {basis.facts_version}, so use a newer gate"
            return rerun
        if holder.redacted:
            return rerun
        rerun.partly = bool(policy.own_rules) and not self._engine.has_opa
        if entry.kind is Kind.SELECTION and rerun.partly:
            rerun.after = rerun.before
            return rerun
        if entry.kind is Kind.SELECTION:
            selection = choose(self._engine, policy, holder.whole_request(), body.selection.time.ToDatetime(UTC))
            rerun.after = _choice(selection)
            then, now = _standings(body.selection), _standings(selection)
            parts = {
                "outcome": rerun.before != rerun.after or selection.outcome == body.selection.outcome,
                "routing": selection.routing == body.selection.routing,
            }
        else:
            baseline_id = basis.history.baseline_id if policy.spec.regression else ""
            before = self.entry(baseline_id).body.basis.passing_cases if baseline_id else ()
            time = body.decision.time.ToDatetime(UTC)
            request = holder.whole_request()
            if basis.floor_id:
                request = with_floor(request, self.entry(basis.floor_id).request)
            results = self._release_results(entry, policy, request)
            decision = judge(
                self._engine, policy, request, time, self._history(entry, policy), before, results
            ).decision
            if rerun.partly:
                _take_own_findings(decision, body.decision)
            rerun.after = decision.decision
            then, now = _findings(body.decision.reasons), _findings(decision.reasons)
            parts = {
                "values or order of the reasons": then != now
                or _values(body.decision.reasons) == _values(decision.reasons),
                "outcome": rerun.before != rerun.after or body.decision.outcome == decision.outcome,
                "warnings": _values(body.decision.warnings) == _values(decision.warnings),
                "comparison": body.decision.comparison == decision.comparison
                and body.decision.comparisons == decision.comparisons,
                "summary": body.decision.summary == _as_of(basis.facts_version, decision.summary),
            }
        rerun.gained, rerun.lost = sorted(now - then), sorted(then - now)
        rerun.changed = [name for name, same in parts.items() if not same]
        return rerun

    def _history(self, entry: Entry, policy: Policy) -> pb.HistoryFacts:
        """A run from before there were suites stands for them all, or SUITE_MISSING would hide every other flip."""
        history, ref = entry.body.basis.history, entry.body.decision.policy
        if not policy.spec.suites or history.suites or self._stored_policy(ref.name, ref.digest).spec.suites:
            return history
        history = copy_of(history)
        history.suites.extend(pb.SuiteFacts(name=name) for name in policy.spec.suites)
        return history

    def _release_results(self, entry: Entry, policy: Policy, request: pb.EvaluateRequest) -> Results:
        """What the record kept of them. An edited policy may need more, which only the release's evidence has."""
        basis, ref = entry.body.basis, entry.body.decision.policy
        if not (policy.compares_with_baseline and (decision_id := basis.history.release_decision_id)):
            return {}
        original = self._stored_policy(ref.name, ref.digest)
        required = unique_ids(request.required, original.required, basis.history.retained_cases)
        recorded = zip(required, basis.release_passes, basis.release_verdicts, strict=False)
        kept = {case_id: (passes, verdicts) for case_id, passes, verdicts in recorded if verdicts}
        if policy.digest == ref.digest or (original.compares_with_baseline and not basis.release_verdicts):
            return kept
        evidence = pb.Evidence.FromString(self.entry(decision_id).record.evidence)
        return policy.under_todays_ids(results_of(evidence.measurements) or kept)

    def _rerun_trial(self, entry: Entry, rerun: Rerun) -> None:
        """Counts the record's observations again on top of the record before, and asks the trial's own rules."""
        body, recorded = entry.body, entry.body.trial
        policy = self._stored_policy(recorded.policy.name, recorded.policy.digest)
        basis = body.trial_basis if body.HasField("trial_basis") else pb.TrialBasis(time=entry.time)
        trial = copy_of(self.entry(str(basis.previous_seq)).body.trial if basis.previous_seq else recorded)
        if any(rule.own for rule in rules_of_trial(policy, recorded)) and not self._engine.has_opa:
            rerun.partly = True
            return
        if not basis.previous_seq:
            trial.state = ""
        elif entry.kind is Kind.OBSERVATION and not entry.redacted:
            sent = by_id(entry.whole_request().measurements)
            rows = {case_id: sent[case_id] for case_id in (*body.observed.cases, *body.observed.counted_again)}
            count_observations(
                self._engine, policy, trial, basis.added_critical_cases, rows, basis.time.ToDatetime(UTC)
            )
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
        judge_trial(self._engine, policy, trial, basis)
        then, now = _findings(recorded.reasons), _findings(trial.reasons)
        rerun.gained += sorted(now - then)
        rerun.lost += sorted(then - now)
        if not body.HasField("basis"):
            rerun.after = "redacted" if entry.redacted and trial.state == recorded.state else trial.state
        elif trial.state != (Stage.READY if entry.kind is Kind.PROMOTION else recorded.state):
            rerun.changed.append(f"the trial's state, which is {trial.state}")
        if trial.tally != recorded.tally:
            rerun.changed.append("the trial's counts")

    def _fetch_entry(self, record_id: str) -> Entry:
        return Entry.checked(self._api.get_record(record_id=record_id).record)

    def _fetch_policy(self, name: str, digest: str) -> Policy:
        return Policy.stored(pb.PolicyRef(name=name, digest=digest), self._api.get_policy(digest=digest).version.files)


def _take_own_findings(decision: pb.EvaluateResponse, recorded: pb.EvaluateResponse) -> None:
    """In place of the errors of rules that could not be run. These two checks come last."""
    for found, before in ((decision.reasons, recorded.reasons), (decision.warnings, recorded.warnings)):
        del found[sum(reason.check not in CHECKS[-2:] for reason in found) :]
        found.extend(reason for reason in before if reason.check in CHECKS[-2:])
    decision.outcome = pb.OUTCOME_HOLD if decision.reasons else pb.OUTCOME_ELIGIBLE
    decision.decision = DECISIONS[decision.outcome]


def _has_verdict(body: pb.RecordBody) -> bool:
    return body.HasField("basis") or _has_trial_verdict(body)


def _has_trial_verdict(body: pb.RecordBody) -> bool:
    """A record of format 1 does not say what stopped its trial, so only one that let it go on is replayed."""
    goes_on = body.trial.state in (Stage.WAITING, Stage.READY) or body.request.HasField("promotion")
    return body.HasField("trial_basis") or (body.HasField("trial") and goes_on)


def _as_of(facts_version: int, summary: pb.Summary) -> pb.Summary:
    """Without the fields that were added later."""
    for described, _ in summary.ListFields():
        if described.number > _LAST_SUMMARY_FIELD.get(facts_version, described.number):
            summary.ClearField(described.name)
    return summary


def _findings(reasons: Sequence[pb.Reason]) -> set[str]:
    return {f"{reason.code} {reason.case_id}".strip() for reason in reasons}


def _values(reasons: Sequence[pb.Reason]) -> list[tuple[str, str, str, float, float]]:
    """Without the wording, which may change between releases and engines."""
    return [(reason.code, reason.case_id, reason.group, reason.observed, reason.limit) for reason in reasons]


def _choice(selection: pb.SelectResponse) -> str:
    return f"{selection.decision} {selection.selected}".strip()


def _standings(selection: pb.SelectResponse) -> set[str]:
    findings = {f"{s.name}: {finding}" for s in selection.candidates for finding in _findings(s.reasons)}
    return findings | {f"group {group.group}: {group.selected or 'review'}" for group in selection.groups}
