"""What one record changes in a service's history, which all its environments share."""

import json
from collections.abc import Callable, Collection, Iterable
from typing import Any

from gate_service.ledger.entry import Entry
from gate_service.ledger.kinds import Kind
from gate_service.ledger.state import State, setback_key, subject_key, submission_key
from gate_service.model.identity import digest_key, identity, key_of, normal_id, unique_ids
from gate_service.model.stages import CorrectionState
from releasegate import v1 as pb

# A server's activations are recorded under this name.
POLICY_WATCHER = "server:policy-watcher"
_MOST_ANSWERS = 3
_ITEMS_A_ROW = 100
_SUITE_MISSING = ("coverage", "SUITE_MISSING")


def held_on_own_evidence(decision: pb.EvaluateResponse) -> bool:
    """A hold for the candidate's past, a broken rule or a job that is late says nothing against what was measured."""
    found = {(reason.check, reason.code) for reason in decision.reasons if reason.check not in ("history", "policy")}
    # Whatever failed in the submissions that had come is kept with them.
    early = _SUITE_MISSING in found and (decision.submissions or not decision.summary.attempts)
    return not early and bool(found - {_SUITE_MISSING, ("coverage", "CASE_DROPPED")})


def sent_a_baseline(decision: pb.EvaluateResponse) -> bool:
    return any(each.pairs and not each.baseline_id for each in (decision.comparison, *decision.comparisons))


class ServiceChanges:
    def __init__(self, state: State, entry: Entry, look_up: Callable[[str], Entry]) -> None:
        self._state = state
        self._entry = entry
        self._look_up = look_up
        self._body = entry.body
        self._request = entry.request
        self._id = entry.body.id
        self._identity = identity(entry.body.candidate)

    def decision(self) -> None:
        decision, basis = self._body.decision, self._body.basis
        if decision.summary.critical:
            self._set_back(pb.Setback.KIND_CRITICAL_IN_PREVIEW if decision.preview else pb.Setback.KIND_CRITICAL)
        held = not decision.preview and held_on_own_evidence(decision)
        if decision.submissions:
            for used in self._state.submissions_of(self._body.candidate):
                if used.submission.id in decision.submissions:
                    used.decision_ids.append(self._id)
                    if held:
                        used.held.append(self._identity)
                    self._state.submissions[submission_key(used.submission)] = used
        if decision.preview:
            return
        self._state.latest[Kind.DECISION] = pb.LatestRecord(
            id=self._id, candidate=self._body.candidate, policy=decision.policy, policy_folder=basis.policy_folder
        )
        if held:
            self._set_back(pb.Setback.KIND_HOLD, self._demands())
        elif all(reason.check == "history" for reason in decision.reasons):
            self._answer_holds()
        with self._state.candidates.editing(self._identity) as candidate:
            candidate.decision_id = self._id
            candidate.holds += held
        self._state.digests[digest_key(self._body.candidate.digest)] = pb.DigestState(decision_id=self._id)
        self._measured({*basis.passing_cases, *basis.other_cases}.difference(basis.history.seen_cases))

    def submission(self) -> None:
        sent = self._entry.stamped(self._body.submission)
        self._state.submissions[submission_key(sent)] = pb.SubmissionState(submission=sent)
        if sent.critical:
            self._set_back(pb.Setback.KIND_CRITICAL_IN_PREVIEW if sent.preview else pb.Setback.KIND_CRITICAL)
        if not sent.preview:
            self._state.latest[Kind.SUBMISSION] = pb.LatestRecord(
                id=self._id, candidate=sent.candidate, policy=sent.policy, policy_folder=sent.policy_folder
            )

    def _demands(self) -> str:
        request = self._request
        own_terms = request.HasField("max_ms") or request.HasField("max_cost") or sent_a_baseline(self._body.decision)
        limited = self._id if own_terms else ""
        return key_of(json.dumps([list(request.required), self._body.decision.policy.digest, limited]))

    def _answer_holds(self) -> None:
        candidate, basis, demands = self._body.candidate, self._body.basis, self._demands()
        still_open = self._state.open_holds(candidate)
        named = {hold.decision_id for hold in basis.history.unanswered_holds}
        unmet = {hold.demands for hold in still_open if hold.record_id in named}
        for hold in self._state.setbacks_of(candidate, pb.Setback.KIND_HOLD):
            if hold in still_open:
                answers = hold.demands not in unmet and (basis.facts_version > 1 or self._covers(hold))
            else:  # A second answer outlasts the void of the first.
                answers = hold.demands == demands and len(hold.answers) < _MOST_ANSWERS
            if answers:
                hold.answers.add(decision_id=self._id, candidate=candidate)
                self._state.setbacks[setback_key(hold)] = hold

    def _covers(self, hold: pb.Setback) -> bool:
        """For a decision of format 1, which does not say what it left unanswered."""
        shown = unique_ids(self._request.required, self._body.basis.passing_cases)
        return set(shown).issuperset(unique_ids(self._look_up(hold.record_id).request.required))

    def policy(self) -> None:
        ref = self._request.policy
        self._state.activations[key_of(ref.name)] = pb.Pointer(to=ref.digest)
        if self._entry.record.caller == POLICY_WATCHER:
            self._state.served[key_of(ref.name)] = pb.Pointer(to=ref.digest)
        if self._request.files:
            self._state.policy_files[ref.digest] = pb.Pointer(to=self._id)

    def refusal(self) -> None:
        with self._state.candidates.editing(self._identity) as candidate:
            candidate.refusal_id = self._id

    def attestation(self) -> None:
        with self._state.candidates.editing(self._identity) as candidate:
            candidate.attestation_id = self._id

    def observed(self) -> None:
        state, observed, trial = self._state, self._body.observed, f"{self._body.trial.id}/"
        state.observations.add_ids(observed.cases, pb.Pointer(to=self._id), trial)
        state.observations.add_ids(observed.counted_again_hashes, pb.Pointer(to=self._id), f"again/{trial}")
        self._measured(observed.cases)
        if self._entry.kind is Kind.OBSERVATION:
            for person in self._entry.people:
                state.observers[trial + key_of(person)] = pb.Pointer(to=person)
        state.failed_observations.put_all(self._in_parts(trial, "failed_cases"))
        state.effects.put_all(self._in_parts(f"{self._identity}/", "effects"))
        state.open_effects.put_all({key_of(effect.id): effect for effect in observed.effects if effect.open})
        self._track_cut_batches()
        if observed.critical_cases:
            self._set_back(pb.Setback.KIND_CRITICAL)
            self._retain(observed.critical_cases, "critical in trial")
        if observed.stopped_trial:
            with state.candidates.editing(self._identity) as candidate:
                candidate.holds += 1

    def _in_parts(self, prefix: str, field: str) -> dict[str, pb.Observed]:
        """A row for each item would hold the lock long, and SQLite reads a very long row whenever it passes its key."""
        items, seq = getattr(self._body.observed, field), self._entry.record.seq
        return {
            f"{prefix}{seq:020}/{start:06}": pb.Observed(**{field: items[start : start + _ITEMS_A_ROW]})
            for start in range(0, len(items), _ITEMS_A_ROW)
        }

    def _track_cut_batches(self) -> None:
        trial, observed = self._body.trial, self._body.observed
        cuts = list(trial.tally.cut_batches)
        if trial.tally.more_cut_batches:
            completed = set(observed.completed_batches)
            cuts = [cut for cut in self._state.cut_batches[trial.id].cut_batches if cut.record_id not in completed]
            if observed.HasField("cut_batch"):
                cuts.append(observed.cut_batch)
        self._state.cut_batches[trial.id] = pb.Tally(cut_batches=cuts)

    def rollback(self) -> None:
        self._retain(self._body.rollback.cases, "rollback")
        if not self._state.releases[self._body.rollback.release_id].HasField("rolled_back"):
            self._set_back(pb.Setback.KIND_ROLLBACK)

    def reconciliation(self) -> None:
        key = key_of(normal_id(self._request.effect_id))
        del self._state.open_effects[key]
        self._state.reconciliations[key] = pb.Pointer(to=self._id)

    def retirement(self) -> None:
        key = key_of(normal_id(self._request.case_id))
        self._state.retained.delete_all(key)
        self._state.retirements[key] = pb.Pointer(to=self._id)

    def voiding(self) -> None:
        state, voided = self._state, self._look_up(self._request.record_id).body
        with state.marks.editing(voided.id) as marks:
            marks.voided_by = self._id
        with state.candidates.editing(self._identity) as candidate:
            candidate.voided_records.append(voided.id)
            candidate.holds -= held_on_own_evidence(voided.decision) or voided.observed.stopped_trial
        for setback in state.setbacks_of_digest(voided.candidate.digest):
            if setback.record_id == voided.id:
                del state.setbacks[setback_key(setback)]
            elif voided.id in (answered_by := [answer.decision_id for answer in setback.answers]):
                del setback.answers[answered_by.index(voided.id)]
                state.setbacks[setback_key(setback)] = setback
        if voided.HasField("submission"):
            del state.submissions[submission_key(voided.submission)]
        for case_id in (*voided.observed.critical_cases, *voided.rollback.cases):
            del state.retained[f"{key_of(case_id)}/{voided.id}"]

    def correction(self) -> None:
        correction = self._entry.stamped(self._body.correction)
        self._state.corrections[correction.id] = correction
        if correction.state == CorrectionState.ACTIVE:
            self._state.active_corrections[subject_key(correction)] = correction
        if correction.supersedes:
            with self._state.corrections.editing(correction.supersedes) as older:
                older.state = CorrectionState.SUPERSEDED
                older.receipt.CopyFrom(self._entry.receipt)

    def withdrawal(self) -> None:
        self._state.corrections[self._body.correction.id] = self._entry.stamped(self._body.correction)
        del self._state.active_corrections[subject_key(self._body.correction)]

    def redaction(self) -> None:
        with self._state.marks.editing(self._request.record_id) as marks:
            marks.redacted_by = self._id

    def _set_back(self, kind: pb.Setback.Kind, demands: str = "") -> None:
        setback = pb.Setback(
            kind=kind, record_id=self._id, seq=self._entry.record.seq, candidate=self._body.candidate, demands=demands
        )
        self._state.setbacks[setback_key(setback)] = setback

    def _measured(self, cases: Collection[str]) -> None:
        self._state.first_measured.add_ids(cases, pb.Pointer(to=self._identity))

    def _retain(self, cases: Iterable[str], cause: str) -> None:
        source: dict[str, Any] = {"cause": cause, "record_id": self._id, "seq": self._entry.record.seq}
        retained = {f"{key_of(case_id)}/{self._id}": pb.RetainedCase(case_id=case_id, **source) for case_id in cases}
        self._state.retained.put_all(retained)
