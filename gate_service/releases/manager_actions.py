"""What only a release manager may do to history. Each step takes a reason, and each hold has one as its way out."""

from typing import Any

from gate_service.calls.gate import Call
from gate_service.calls.recording import Draft, Prepare, record
from gate_service.decisions.history import cases_of_release
from gate_service.facts.trial_rates import total_of
from gate_service.ledger.entry import Entry
from gate_service.ledger.events import event_of
from gate_service.ledger.meaning import kinds_that
from gate_service.ledger.store import Store
from gate_service.model.identity import identity, key_of, may_be_the_same, normal_id
from gate_service.model.stages import PRODUCTION, Route, Step
from gate_service.model.validation import check_candidate, check_given
from gate_service.output.words import listing, shorten
from gate_service.releases import environments, lifecycle
from gate_service.releases.recheck import Recheck
from gate_service.releases.trial_verdict import draft_trial, reassess
from releasegate import v1 as pb
from releasegate.errors import NotFound, Refused


def adopt(call: Call, request: pb.AdoptRequest) -> pb.AdoptResponse:
    check_given(request, "service")
    check_candidate(request.candidate, needs_digest=True)

    def prepare(store: Store, draft: Draft) -> Entry | None:
        state = store.state(request.service)
        here = environments.of_service(call, store, request.environment)
        earlier = state.releases[here.by_candidate[identity(request.candidate)].to]
        if earlier.route == Route.ADOPTION and not earlier.HasField("rolled_back"):
            return store.entry(earlier.id)
        lifecycle.check_adoption(store, state, here, request.candidate)
        draft.concerns(request.service, request.candidate, here.name)
        return None

    return pb.AdoptResponse(event=record_action(call, request, prepare))


def override(call: Call, request: pb.OverrideRequest) -> pb.OverrideResponse:
    check_given(request, "reason")
    recheck = Recheck(call)

    def prepare(store: Store, draft: Draft) -> Entry | None:
        decision = lifecycle.releasable_decision(store, request.decision_id, "be overridden")
        here = store.state(call.service).environment(request.environment or PRODUCTION)
        standing = lifecycle.of_decision(call, store, here, decision)
        if standing.move(Step.OVERRIDE) is lifecycle.REPEAT and standing.release.route == Route.OVERRIDE:
            return store.entry(standing.id)
        lifecycle.check_override(store, here, decision)
        recheck.passes(store, draft, decision, Step.OVERRIDE, here)  # To record all that is set aside.
        if (trial := lifecycle.open_trial(call, store, here)) and may_be_the_same(
            trial.candidate, decision.body.candidate
        ):
            draft.body.closed_trial_id = trial.id
        return None

    def still_stands(store: Store, earlier: Entry) -> None:
        lifecycle.of_release(call, store, earlier.body.id).check_still_stands(Step.OVERRIDE)

    return pb.OverrideResponse(event=event_of(record(call, request, prepare, rehearse=True, on_repeat=still_stands)))


def reconcile(call: Call, request: pb.ReconcileRequest) -> pb.ReconcileResponse:
    def prepare(store: Store, draft: Draft) -> Entry | None:
        state, key = store.state(request.service), key_of(normal_id(request.effect_id))
        if state.open_effects.find(key):
            draft.concerns(request.service)
            return None
        if done := state.reconciliations.find(key):
            return store.entry(done.to)
        still_open = listing(effect.id for effect in state.open_effects.values()) or "none"
        raise NotFound(f"{request.service} has no open effect {shorten(request.effect_id)!r}; open: {still_open}")

    return pb.ReconcileResponse(event=record_action(call, request, prepare))


def retire(call: Call, request: pb.RetireRequest) -> pb.RetireResponse:
    def prepare(store: Store, draft: Draft) -> Entry | None:
        state, case_id = store.state(request.service), normal_id(request.case_id)
        if corrections := [c.id for c in state.corrections_in_force() if c.case_id == case_id]:
            raise Refused(f"the case has an active correction; run `gate correction withdraw {corrections[0]}` first")
        if state.retained.values(key_of(case_id)) or case_id in cases_of_release(call.gate, store, state):
            draft.concerns(request.service)
            return None
        if done := state.retirements.find(key_of(case_id)):
            return store.entry(done.to)
        retained = listing(case.case_id for case in state.retained_cases()) or "none"
        raise NotFound(
            f"{request.service} does not retain {shorten(case_id)!r}, and its release did not require it; "
            f"retained: {retained}"
        )

    return pb.RetireResponse(event=record_action(call, request, prepare))


def void(call: Call, request: pb.VoidRequest) -> pb.VoidResponse:
    def prepare(store: Store, draft: Draft) -> Entry | None:
        voided = store.entry(request.record_id, *kinds_that(lambda kind: kind.voidable)).body
        state = store.state(voided.service)
        if done := state.marks[voided.id].voided_by:
            return store.entry(done)
        if not voided.service or voided.decision.preview or voided.submission.preview:
            raise Refused(f"{voided.id} is in no service's history, so there is nothing to void")
        if voided.request.HasField("trial_stop") and not voided.observed.critical_cases:
            raise Refused(f"{voided.id} is a stop, which is for good; ask for a new decision, and start again")
        # A stop that this record has caused is stored first, so that the trial does not run again without it.
        for name in state.environments.names():
            lifecycle.open_trial(call, store, state.environment(name))
        draft.concerns(voided.service, voided.candidate)
        if voided.HasField("trial"):
            trial = state.trials[voided.trial.id]
            trial.tally.voided_records += 1
            trial.tally.voided.CopyFrom(total_of(trial.tally.voided, voided.observed.counts))
            trial.tally.critical -= len(voided.observed.critical_cases)
            draft_trial(draft, trial, reassess(call, store, trial, voiding=voided.id))
        return None

    return pb.VoidResponse(event=record_action(call, request, prepare))


def record_action(call: Call, request: Any, prepare: Prepare) -> pb.Event:
    check_given(request, "reason")
    return event_of(record(call, request, prepare))
