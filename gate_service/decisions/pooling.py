"""A candidate's runs as one. Verdicts and scores add up. What may be the harness's fault goes by the latest run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

from gate_service.calls.gate import Call
from gate_service.decisions.retired import retained_ids, still_asked
from gate_service.decisions.runs import Runs
from gate_service.ledger.entry import copy_of
from gate_service.ledger.store import Store
from gate_service.model.identity import digest_key, normal_id, unique_ids
from gate_service.model.limits import MAX_POOLED_ATTEMPTS
from gate_service.model.measurements import explains_exit_code, has_failed, has_verdict, listed_id
from gate_service.output.wording import suite_of
from gate_service.output.words import shorten
from gate_service.policy.policy import Policy
from releasegate import v1 as pb
from releasegate.errors import Refused

# Attempts, each with the ID of the case that it counts for.
_Rows = list[tuple[str, pb.Measurement]]


@dataclass
class Pool:
    # The request itself, if there was nothing to add or change. The measurements that came with it are the first.
    request: pb.EvaluateRequest
    facts: pb.HistoryFacts
    # The other runs that it rests on.
    run_ids: list[str]


def pool_of(call: Call, store: Store, policy: Policy, request: pb.EvaluateRequest, runs: Runs) -> Pool:
    if _stands_alone(store, request, runs):
        return Pool(request, runs.facts(), [])
    pooling = _Pooling(call, store, policy, request, runs)
    for run in reversed(runs.counted):
        pooling.add(run)
    for run in runs.doubtful:
        pooling.add_failures(run)
    return pooling.result()


def _stands_alone(store: Store, request: pb.EvaluateRequest, runs: Runs) -> bool:
    """Most runs are a candidate's first, and there is nothing to add to them or to rename."""
    own = runs.own
    if not own or len(runs.all) > 1 or own.exit_code:
        return False
    if own.unmistakable and store.state(request.service).results.find(own.results_hash):
        return False
    return not any(map(attrgetter("project"), chain(request.measurements, request.baseline)))


class _Pooling:
    """It is given the newest run first."""

    def __init__(self, call: Call, store: Store, policy: Policy, request: pb.EvaluateRequest, runs: Runs) -> None:
        self._call, self._store, self._policy, self._request, self._runs = call, store, policy, request, runs
        self._state, self._facts = store.state(request.service), runs.facts()
        others = [run for run in (*runs.counted, *runs.doubtful) if run is not runs.own]
        if sum({run.results_hash or run.id: run.attempts for run in others}.values()) > MAX_POOLED_ATTEMPTS:
            raise Refused(f"the candidate's runs have over {MAX_POOLED_ATTEMPTS:,} attempts; send a new candidate")
        self._ids = [run.id for run in sorted(others, key=lambda run: run.receipt.seq)]
        self._entries = {run.id: store.entry(run.id) for run in runs.counted if run.suite}
        lists = (
            still_asked(call.gate, store, policy, run.policy, run.receipt.seq, self._entries[run.id].request.required)
            for run in runs.counted
            if run.suite and not run.refused
        )
        self._more_required = unique_ids(*lists)
        retained = retained_ids(self._state, policy) if request.service else []
        self._wanted = set(unique_ids(request.required, self._more_required, policy.required, retained))
        self._last_of_slots = {run.id for run in runs.latest().values()}
        self._latest: _Rows = []
        self._earlier: _Rows = []
        # By case: whether its latest attempts were cached.
        self._measured: dict[str, bool] = {}
        # By results_hash: whether they are certain to be a copy of a run that still speaks for the harness.
        self._seen: dict[str, bool] = {}
        self._signs: list[str] = []
        self._sources = {(source.name, source.sha256): source for source in request.sources}
        self._context = dict(request.context)

    def add(self, run: pb.Submission) -> None:
        if run.results_hash in self._seen:
            is_live = self._seen[run.results_hash] or (run.id in self._last_of_slots and bool(run.suite))
            # Sending the same results again without their exit code does not make the run whole.
            self._signs += (
                self._cut_short(run, self._rows(run)) if is_live and (run.incomplete or run.exit_code) else ()
            )
            return
        rows = self._rows(run)
        fresh = {case_id for case_id, _ in rows}.difference(self._measured)
        is_live = run.id in self._last_of_slots or not fresh.isdisjoint(self._wanted)
        if original := self._original_of(run):
            if not is_live:
                return
            self._facts.reused_records.append(original)
        if run.results_hash:
            is_certain = run.unmistakable or (bool(self._sources) and any(attempt.ms for _, attempt in rows))
            self._seen[run.results_hash] = is_live and is_certain
        if is_live:
            self._signs += self._cut_short(run, rows)
            if run is not self._runs.own:
                self._facts.evidence_time.CopyFrom(run.time)
        for row in rows:
            case_id, attempt = row
            if case_id not in fresh:
                # A cached answer is an earlier one over again.
                if has_failed(attempt) or (has_verdict(attempt) and not (attempt.cached or self._measured[case_id])):
                    self._earlier.append(row)
            # A row that stands for a broken harness has an ID that no whole run will ever have.
            elif is_live or (has_verdict(attempt) and not run.incomplete):
                self._latest.append(row)
                self._measured[case_id] = attempt.cached

    def add_failures(self, run: pb.Submission) -> None:
        if run.results_hash not in self._seen:
            self._earlier += [row for row in self._rows(run) if has_failed(row[1])]
            self._seen |= {run.results_hash: False} if run.results_hash else {}

    def _rows(self, run: pb.Submission) -> _Rows:
        if run is self._runs.own:
            return self._named(self._request.measurements)
        entry = self._entries.get(run.id) or self._store.entry(run.id)
        self._sources |= {(source.name, source.sha256): source for source in entry.request.sources}
        self._context = dict(entry.request.context) | self._context if run.suite else self._context
        if entry.redacted:  # Its passes are gone, and its failures are not forgotten.
            attempts: Sequence[pb.Measurement] = [pb.Measurement(id=case, passed=False) for case in run.failed_cases]
        else:
            attempts = pb.Evidence.FromString(entry.record.evidence).measurements[: None if run.suite else run.attempts]
        rows = self._named(attempts)
        unlisted = {case_id for case_id, _ in rows if case_id not in self._wanted}
        if not unlisted:
            return rows
        asked = set(still_asked(self._call.gate, self._store, self._policy, run.policy, run.receipt.seq, unlisted))
        renamed = ((i if i in self._wanted else self._policy.todays_id(i), attempt) for i, attempt in rows)
        return [(case_id, attempt) for case_id, attempt in renamed if case_id in self._wanted or case_id in asked]

    def _named(self, attempts: Iterable[pb.Measurement]) -> _Rows:
        return [(listed_id(attempt, self._wanted), attempt) for attempt in attempts]

    def _original_of(self, run: pb.Submission) -> str:
        first = self._state.results.find(run.results_hash) if run.unmistakable else None
        return first.id if first and digest_key(first.candidate.digest) != digest_key(run.candidate.digest) else ""

    def _cut_short(self, run: pb.Submission, rows: _Rows) -> list[str]:
        signs = [self._request.incomplete if run is self._runs.own else run.incomplete]
        if run.exit_code and not any(case in self._wanted and explains_exit_code(attempt) for case, attempt in rows):
            signs.append(f"the runner exited with {run.exit_code}, and no required case accounts for that")
        where = f"{suite_of(run)}: " if run.suite else "" if run is self._runs.own else f"{run.id}: "
        return [] if run.refused else [where + sign for sign in signs if sign]

    def result(self) -> Pool:
        request, rows, baseline = self._request, self._latest + self._earlier, self._named(self._request.baseline)
        self._facts.earlier_attempts = len(self._earlier)
        incomplete = "; ".join(dict.fromkeys(filter(None, (request.incomplete, *self._signs))))
        renamed = any(attempt.project and case != normal_id(attempt.id) for case, attempt in (*rows, *baseline))
        if not (self._ids or renamed or incomplete != request.incomplete):
            return Pool(request, self._facts, [])
        whole = copy_of(request)
        for name, chosen in (("measurements", rows), ("baseline", baseline)):
            whole.ClearField(name)
            (attempts := getattr(whole, name)).extend(attempt for _, attempt in chosen)
            for index, (case_id, attempt) in enumerate(chosen):
                if case_id != attempt.id:
                    attempts[index].id, attempts[index].project = case_id, ""
        whole.required[:] = unique_ids(request.required, self._more_required)
        whole.incomplete = shorten(incomplete, max(len(request.incomplete), 4000))
        whole.ClearField("sources")
        whole.sources.extend(self._sources[key] for key in sorted(self._sources))
        whole.context.update(self._context)
        return Pool(whole, self._facts, self._ids)
