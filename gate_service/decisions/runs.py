"""Which of a candidate's runs are judged together, and which suites they make whole."""

from collections.abc import Iterable

from gate_service.facts.cases import Cases
from gate_service.ledger.entry import Entry, copy_of
from gate_service.ledger.state import State, expected_judge
from gate_service.model.identity import components_of, identity
from gate_service.model.measurements import is_unmistakable, results_hash
from gate_service.output.words import listing, shorten
from gate_service.policy.policy import Policy
from releasegate import v1 as pb

_FAILURES_NAMED = 10


class Runs:
    """A run that forgets a component counts for the candidate. So do the failures of one that may be the candidate's.

    `own` is the run that comes with the request. `up_to` leaves out those after that record.
    """

    def __init__(
        self,
        state: State,
        candidate: pb.Candidate,
        *,
        preview: bool = False,
        own: pb.Submission | None = None,
        up_to: int | None = None,
    ) -> None:
        self._state, self._candidate, self.own = state, candidate, own
        found = state.submissions_of(candidate) if state.service else ()
        self._states = [each for each in found if preview or not each.submission.preview]
        # Oldest first.
        self.all = [each.submission for each in self._states if up_to is None or each.submission.receipt.seq <= up_to]
        self.all += [own] if own else []
        named = components_of(candidate).keys()
        self._others = {
            run.id for run in self.all if run.candidate != candidate and components_of(run.candidate).keys() - named
        }
        self._judges = self._judge_of_each()
        mine = [run for run in self.all if run.id not in self._others] if self._others else self.all
        # By suite: its last run, which says how many shards it has, and under which judge.
        self._last = {run.suite: run for run in mine if not run.refused}
        self.counted = list(filter(self._is_under_the_judge, mine) if any(self._judges.values()) else mine)

    @property
    def doubtful(self) -> list[pb.Submission]:
        """Forgetting a flag gives no clean past, but nothing shows that such a run's passes are the candidate's."""

        def is_doubtful(run: pb.Submission) -> bool:
            if run.id in self._others:
                return self._is_under_the_judge(run)
            return not self._judges[run.id] and not self._is_under_the_judge(run)

        return list(filter(is_doubtful, self.all))

    def _judge_of_each(self) -> dict[str, str]:
        """A run from before its suite named a judge is taken to have had the first one."""
        judges = {run.id: run.judge for run in self.all}
        known = {judge.suite: judge for judge in self._state.judges.values()} if self._state.service else {}
        for run in self.all if any(judges.values()) else ():
            if run.judge and run.suite not in known:
                known[run.suite] = pb.Judge(first=run.judge, first_seq=run.receipt.seq or 2**62)
        for run in self.all if known else ():
            if not run.judge and (judge := known.get(run.suite)) and 0 < run.receipt.seq < judge.first_seq:
                judges[run.id] = judge.first
        return judges

    def _is_under_the_judge(self, run: pb.Submission) -> bool:
        return self._judges[run.id] == self._judges[self._last.get(run.suite, run).id]

    def version(self) -> object:
        """It changes with anything that a pool of these runs is made from, bar the policy."""
        if not self._state.service:
            return None
        redacted = tuple(self._state.marks[run.id].redacted_by for run in self.all if run is not self.own)
        first = self._state.results[self.own.results_hash].id if self.own and self.own.unmistakable else ""
        return tuple(run.id for run in self.all), redacted, first, self.facts().SerializeToString()

    def latest(self) -> dict[tuple[str, int], pb.Submission]:
        """By suite and shard, in that order. A decision's own run has the suite ""."""
        accepted = (run for run in self.counted if not run.refused and run.shards == self._last[run.suite].shards)
        return dict(sorted({(run.suite, run.shard): run for run in accepted}.items()))

    def suites(self) -> list[pb.SuiteFacts]:
        of_others = [run for run in self.all if run.id in self._others]
        latest, others = self.latest(), {(run.suite, run.shard) for run in of_others}
        shards = {run.suite: run.shards for run in of_others if not run.refused}
        shards |= {suite: run.shards for suite, run in self._last.items()}

        def lacks(suite: str, count: int) -> str:
            absent = [shard for shard in range(1, count + 1) if (suite, shard) not in latest]
            if any((suite, shard) in others for shard in absent):
                return "was submitted with components that are not named here"
            return f"lacks {'shards' if len(absent) > 1 else 'shard'} {listing(absent)} of {count}" if absent else ""

        return [pb.SuiteFacts(name=suite, lacks=lacks(suite, shards[suite])) for suite in sorted(shards) if suite]

    def missing(self, policy: Policy) -> list[str]:
        """For whoever waits. The rules say what holds."""
        lacks = dict.fromkeys(policy.spec.suites, "was not submitted") | {s.name: s.lacks for s in self.suites()}
        return [f"{suite} {what}" for suite, what in lacks.items() if what]

    def facts(self) -> pb.HistoryFacts:
        """Those that need no measurement."""
        me, judges = identity(self._candidate), []
        held = {each.submission.results_hash or each.submission.id for each in self._states if me in each.held}
        for suite, run in sorted(self._last.items()) if self._state.service else ():
            if expected := expected_judge(self._state, suite, self._judges[run.id]):
                judges.append(pb.ChangedJudge(suite=suite, judge=self._judges[run.id], expected=expected))
        held_already = bool(self.counted) and all((run.results_hash or run.id) in held for run in self.counted)
        return pb.HistoryFacts(suites=self.suites(), changed_judges=judges, held_already=held_already)


def facts_of_decided_runs(state: State, decision: Entry) -> pb.HistoryFacts:
    """For a later step, which judges the runs that the decision had."""
    body, then = decision.body, decision.body.basis.history
    facts = Runs(state, body.candidate, up_to=decision.record.seq).facts()
    facts.ClearField("suites")
    facts.suites.extend(then.suites)
    facts.changed_submissions.extend(changed_submissions(state, decision))
    facts.evidence_time.CopyFrom(then.evidence_time if then.HasField("evidence_time") else body.decision.time)
    facts.earlier_attempts = then.earlier_attempts
    facts.reused_records.extend(then.reused_records)
    return facts


def changed_submissions(state: State, decision: Entry) -> list[str]:
    runs = {run.id: run for run in Runs(state, decision.body.candidate).all}
    voided = [used for used in decision.body.decision.submissions if used not in runs]
    return [*voided, *(run.id for run in runs.values() if run.suite and run.receipt.seq > decision.record.seq)]


def described_run(request: pb.EvaluateRequest | pb.SubmitRequest) -> pb.Submission:
    """What can be said of it without a policy."""
    is_kept = bool(request.service)
    return pb.Submission(
        candidate=copy_of(request.candidate),
        preview=request.preview,
        judge=request.judge,
        results_hash=results_hash(request.measurements, request.sources) if is_kept and request.measurements else "",
        unmistakable=is_kept and is_unmistakable(request.measurements),
        attempts=len(request.measurements),
        incomplete=shorten(request.incomplete, 2000),
        exit_code=request.exit_code,
    )


def count_failures(run: pb.Submission, policy: Policy, cases: Cases, reasons: Iterable[pb.Reason]) -> None:
    """Fills in the run. A case can pass and still be held."""
    held = {reason.case_id for reason in reasons if policy.codes[reason.code].is_failure}
    measured = [case for case in cases.all if case.attempts]
    # Those that outlive a redaction come first.
    failed = sorted(
        (case.passes == case.verdicts and case.id not in held, case.id)
        for case in measured
        if case.verdicts + case.errors > case.passes or case.id in held
    )
    run.case_count, run.failed = len(measured), len(failed)
    run.failed_cases[:] = [case_id for _, case_id in failed[:_FAILURES_NAMED]]
    run.critical = sum(1 for case in measured if case.critical)
