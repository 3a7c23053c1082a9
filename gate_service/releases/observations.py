"""Recording live work. A file, a call and settled telemetry all end in `draft_batch`."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate_service.calls.gate import Call
from gate_service.calls.recording import Draft, record
from gate_service.decisions.policy_choice import service_policy
from gate_service.decisions.stored_policies import policy_as_it_was
from gate_service.facts.observations import Rows, by_id, complete_tally
from gate_service.ledger.entry import Entry, copy_of
from gate_service.ledger.state import Environment, State, expected_judge
from gate_service.ledger.store import Store
from gate_service.model.identity import components_of, digest_key, identity, may_be_the_same
from gate_service.model.measurements import is_unmistakable, results_hash
from gate_service.model.stages import LIVE, Route, Stage
from gate_service.model.validation import check_candidate, check_effects, check_given, check_measurements, check_name
from gate_service.output import wording
from gate_service.output.words import shorten
from gate_service.releases import environments, lifecycle
from gate_service.releases.batches import Batch, hash_of
from gate_service.releases.trial_verdict import added_critical_cases, draft_trial, reassess, stored_trial, trial_now
from gate_service.releases.trials import trial_answer
from gate_service.releases.watch import draft_watch, watch_now
from gate_service.ruling.trials import count_observations, stand_in_trial
from releasegate import v1 as pb
from releasegate.errors import InvalidInput, Refused

_NAMED = 5
_CUT_BATCHES_NAMED = 10


@dataclass(frozen=True)
class Telemetry:
    """What the inbox knows of a batch besides its rows."""

    counted: Rows
    models: Sequence[str]
    # False for work from before the running trial began.
    as_control: bool


def observe_trial(call: Call, request: pb.ObserveTrialRequest) -> pb.ObserveTrialResponse:
    _check_batch(request)
    with call.gate.ledger.reading() as store:
        stored_trial(store, request.trial_id)
    return pb.ObserveTrialResponse(trial=trial_answer(call, request, _record_batch(call, request)))


def observe(call: Call, request: pb.ObserveRequest) -> pb.ObserveResponse:
    check_given(request, "service")
    check_candidate(request.candidate, needs_digest=True)
    _check_batch(request)
    with call.gate.ledger.reading() as store:
        here = environments.of_service(call, store, request.environment)
        release = release_of(store.state(call.service), here, request.candidate)
    shared = {name: getattr(request, name) for name in ("measurements", "incomplete", "sources", "judge", "request_id")}
    _record_batch(call, pb.ObserveTrialRequest(trial_id=release.id, **shared))
    with call.gate.ledger.reading() as store:
        here = store.state(call.service).environment(release.environment)
        trial = trial_now(call, store, release.id) if release.route == Route.TRIAL else None
        if not (current := here.current()) or current.id != release.id:
            return pb.ObserveResponse(trial=trial)
        if not trial or trial.state != Stage.STOPPED:
            trial = other if (other := lifecycle.open_trial(call, store, here)) and other.terms.control.share else None
        return pb.ObserveResponse(trial=trial, watch=watch_now(call, store, current))


def release_of(state: State, here: Environment, who: pb.Candidate) -> pb.Release:
    """The trial or release that this work belongs to. One that has ended still takes it, for its bad news."""
    trial, current = here.open_trial(), here.current()
    live = [each for each in (trial, current) if each and may_be_the_same(each.candidate, who)]
    exact = [each for each in live if identity(each.candidate) == identity(who)]
    if len(live) > 1 and not exact:
        raise Refused(f"the trial and the current release both have the digest {who.digest}; name the components")
    if found := exact or live:
        return state.releases[found[0].id]
    began = here.by_candidate.find(identity(who)) or (
        None if components_of(who) else here.by_digest.find(digest_key(who.digest))
    )
    if not began:
        raise Refused(f"{state.service} has had no trial or release of {wording.build(who)} in {here.name}")
    return state.releases[began.to]


def _check_batch(request: pb.ObserveTrialRequest | pb.ObserveRequest) -> None:
    check_measurements(request.measurements)
    check_effects(request.measurements)
    check_name(request.judge, "judge")
    if not request.measurements and not request.incomplete:
        raise InvalidInput("measurements: there is no observation to record")


def _record_batch(call: Call, request: pb.ObserveTrialRequest) -> Entry:
    results = results_hash(request.measurements, ()) if is_unmistakable(request.measurements) else ""

    def prepare(store: Store, draft: Draft) -> Entry | None:
        state, batch = store.state(call.service), request
        release = state.releases[request.trial_id]
        first = state.results.find(results)
        if first and digest_key(first.candidate.digest) != digest_key(release.candidate.digest):
            raise InvalidInput(
                f"EVIDENCE_REUSED: these observations were sent for {first.candidate.digest}, in {first.id}; "
                "send this candidate's own"
            )
        if expected := expected_judge(state, LIVE, request.judge):
            batch = copy_of(request)
            batch.incomplete = f"JUDGE_CHANGED: send it with --judge {expected}, or have a manager run `gate baseline`"
        if release.route == Route.TRIAL:
            trial_now(call, store, release.id)
        draft.body.observed.results_hash = results
        return draft_batch(call, store, draft, release, batch, sent=request)

    entry = record(call, request, prepare, rehearse=True)
    observed = entry.body.observed
    _refuse_conflicts(observed.conflicts, len(observed.cases) + len(observed.counted_again))
    return entry


def draft_batch(
    call: Call,
    store: Store,
    draft: Draft,
    release: pb.Release,
    request: pb.ObserveTrialRequest,
    *,
    sent: pb.ObserveTrialRequest,
    telemetry: Telemetry | None = None,
) -> Entry | None:
    """The caller has seen to it that its trial's verdict up to now is on disk."""
    has_trial = release.route == Route.TRIAL
    if has_trial:
        trial = stored_trial(store, release.id)
        policy, added = policy_as_it_was(call.gate, store, trial.policy), added_critical_cases(call, store, trial)
    else:
        policy, added = service_policy(call, store), []
        trial = stand_in_trial(policy, release.id, release.environment, release.candidate)
        trial.service, draft.policy = release.service, policy
    engine, now, observed = call.gate.engine(), store.not_before_last_record(call.now), draft.body.observed

    def outcomes(rows: Rows) -> bytes:
        return count_observations(engine, policy, copy_of(trial), added, rows, now).outcomes if rows else b""

    batch = Batch(store, trial, request, outcomes, telemetry.counted if telemetry else None)
    cut, made_whole, rows = batch.as_cut(draft.body.id), batch.made_whole(), batch.to_count()
    if not (rows or cut or made_whole):
        _refuse_conflicts(batch.conflicts, 0)
        return store.entry(release.id)
    if telemetry and not policy.own_rules and not policy.groups:
        rows = _without_the_ids_of_passes(rows, batch.completed)
    observed.MergeFrom(count_observations(engine, policy, trial, added, rows, now))
    observed.MergeFrom(pb.Observed(cut_batch=cut, completed_batches=sorted(made_whole)))
    observed.MergeFrom(pb.Observed(completed=batch.completed, taken_back=bytes(batch.taken_back)))
    if telemetry:
        observed.MergeFrom(pb.Observed(from_telemetry=True, models=telemetry.models))
    else:
        observed.MergeFrom(
            pb.Observed(cases=batch.new, conflicts=batch.conflicts[:_NAMED], counted_again=batch.bad_news)
        )
        observed.counted_again_hashes.extend(map(hash_of, batch.bad_news.values()))
    if batch.completed or request is not sent or telemetry:
        # A row that completes another takes some of its values, and the record must replay by itself.
        recorded, kept = copy_of(request), rows if telemetry else by_id(request.measurements) | rows
        recorded.ClearField("measurements")
        recorded.measurements.extend(attempt for attempts in kept.values() for attempt in attempts)
        draft.record_instead(recorded, sent=sent)
    draft.concerns(release.service, release.candidate, release.environment)
    if release.HasField("current_since"):
        draft_watch(call, store, draft, release, as_control=not telemetry or telemetry.as_control)
    if has_trial:
        complete_tally(trial.tally, observed)
        _draft_verdict(call, store, draft, trial, batch, added)
    return None


def _draft_verdict(call: Call, store: Store, draft: Draft, trial: pb.Trial, batch: Batch, added: list[str]) -> None:
    observed, was_stopped = draft.body.observed, trial.state == Stage.STOPPED
    cuts = (*batch.cut_before, *[observed.cut_batch] * observed.HasField("cut_batch"))
    waiting = [cut for cut in cuts if cut.record_id not in observed.completed_batches]
    # Every record of the trial repeats its tally, so that names only a few.
    trial.tally.ClearField("cut_batches")
    trial.tally.cut_batches.extend(waiting[:_CUT_BATCHES_NAMED])
    trial.tally.more_cut_batches = len(waiting[_CUT_BATCHES_NAMED:])
    if basis := reassess(call, store, trial):
        basis.added_critical_cases.extend(added)
    draft_trial(draft, trial, basis)
    observed.stopped_trial = trial.state == Stage.STOPPED and not was_stopped


def _without_the_ids_of_passes(rows: Rows, completed: Rows) -> Rows:
    """A trace's ID would be most of its bytes. Those of the slowest, and of any with a score, may yet be asked for."""
    slowest, numbered = max((attempts[0].ms for attempts in rows.values()), default=0), Rows()
    for case_id, (attempt, *_) in rows.items():
        is_plain = (attempt.passed or attempt.problem == "skipped") and not (attempt.critical or attempt.false_refusal)
        if is_plain and not attempt.scores and attempt.ms < slowest and case_id not in completed:
            attempt = copy_of(attempt)
            attempt.id = f"#{len(numbered)}"
        numbered[attempt.id] = [attempt]
    return numbered


def _refuse_conflicts(conflicts: Sequence[str], counted: int) -> None:
    if conflicts:
        raise InvalidInput(
            f"the observation {shorten(conflicts[0])!r} was sent before with other or redacted content; "
            f"the batch's new rows and bad news were counted all the same ({counted:,}). "
            "Give each observation its own ID, as PREFIX=FILE does"
        )
