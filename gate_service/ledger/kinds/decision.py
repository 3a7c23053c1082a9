"""A verdict on a run."""

import json
from collections.abc import Callable

from gate_service.ledger.change import Change
from gate_service.ledger.entry import Entry
from gate_service.ledger.kind import Kind
from gate_service.ledger.meaning import EventType, Meaning
from gate_service.ledger.state import setback_key, submission_key
from gate_service.model.identity import digest_key, key_of, unique_ids
from gate_service.output import wording
from releasegate import v1 as pb

_MOST_ANSWERS = 3


class Decision(Meaning):
    tone = "good"
    voidable = True

    def apply(self, change: Change) -> None:
        if not self.body.service:
            return
        decision, basis = self.body.decision, self.body.basis
        # One that it only copied from an earlier run is on record there, where a manager can void it.
        copied = basis.facts_version >= 3 and basis.history.critical_records and not self.body.submission.critical
        if decision.summary.critical and not copied:
            change.set_back(pb.Setback.KIND_CRITICAL_IN_PREVIEW if decision.preview else pb.Setback.KIND_CRITICAL)
        held = not decision.preview and held_on_own_evidence(self.body)
        if not self.request.submitted:
            change.add_run(self._own_run())
        self._mark_runs(change, held=held)
        if decision.preview:
            return
        change.note_latest([Kind.DECISION, Kind.POLICY], decision.policy, basis.policy_folder)
        if held:
            change.set_back(pb.Setback.KIND_HOLD, self._demands())
        elif all(reason.check == "history" for reason in decision.reasons):
            self._answer_holds(change)
        if basis.evaluations and not decision.reasons:
            change.state.evaluations[""] = pb.Basis(evaluations=basis.evaluations)
        with change.state.candidates.editing(change.identity) as candidate:
            candidate.decision_id = self.body.id
            candidate.holds += held and not basis.history.held_already
        change.state.digests[digest_key(self.body.candidate.digest)] = pb.DigestState(decision_id=self.body.id)
        change.measured({*basis.passing_cases, *basis.other_cases}.difference(basis.history.seen_cases))

    def _own_run(self) -> pb.Submission:
        """Before version 3 of the facts a decision had no other run, and did not sum its own up."""
        if self.body.HasField("submission"):
            return self.entry.stamped(self.body.submission)
        decision = self.body.decision
        failed = [each.case_id for each in (*decision.reasons, *decision.warnings) if each.code == "CASE_FAILED"]
        return pb.Submission(
            id=self.body.id,
            candidate=self.body.candidate,
            time=decision.time,
            senders=sorted(self.entry.people),
            failed_cases=failed[:10],
            preview=decision.preview,
            policy=decision.policy,
            receipt=self.entry.receipt,
            attempts=decision.summary.attempts,
            incomplete=self.request.incomplete,
        )

    def _mark_runs(self, change: Change, *, held: bool) -> None:
        used, marked = {self.body.id, *self.body.decision.submissions}, {}
        for run in change.state.submissions_of(self.body.candidate):
            if run.submission.id in used:
                run.decision_ids.append(self.body.id)
                if held and change.identity not in run.held:
                    run.held.append(change.identity)
                marked[submission_key(run.submission)] = run
        change.state.submissions.put_all(marked)

    def line(self) -> str:
        decision = self.body.decision
        preview = "preview: " if decision.preview else ""
        return f"{preview}{decision.decision}{self.codes}{wording.loosening(decision.loosened)}"

    def event(self, look_up: Callable[[str], Entry]) -> EventType | None:
        return EventType.HOLD if self.entry.outcome == pb.OUTCOME_HOLD and not self.body.decision.preview else None

    def _demands(self) -> str:
        request = self.request
        own_terms = request.HasField("max_ms") or request.HasField("max_cost") or sent_a_baseline(self.body.decision)
        limited = self.body.id if own_terms else ""
        return key_of(json.dumps([list(request.required), self.body.decision.policy.digest, limited]))

    def _answer_holds(self, change: Change) -> None:
        candidate, basis, demands = self.body.candidate, self.body.basis, self._demands()
        still_open = change.state.open_holds(candidate)
        named = {hold.decision_id for hold in basis.history.unanswered_holds}
        unmet = {hold.demands for hold in still_open if hold.record_id in named}
        for hold in change.state.setbacks_of(candidate, pb.Setback.KIND_HOLD):
            if hold in still_open:
                answers = hold.demands not in unmet and (basis.facts_version > 1 or self._covers(change, hold))
            else:  # A second answer outlasts the void of the first.
                answers = hold.demands == demands and len(hold.answers) < _MOST_ANSWERS
            if answers:
                hold.answers.add(decision_id=self.body.id, candidate=candidate)
                change.state.setbacks[setback_key(hold)] = hold

    def _covers(self, change: Change, hold: pb.Setback) -> bool:
        """For a decision of format 1, which does not say what it left unanswered."""
        shown = unique_ids(self.request.required, self.body.basis.passing_cases)
        return set(shown).issuperset(unique_ids(change.look_up(hold.record_id).request.required))


def held_on_own_evidence(body: pb.RecordBody) -> bool:
    """Before version 3 of the facts a record did not say, and it went by the codes of that time."""
    if body.basis.facts_version >= 3:
        return body.basis.counts_against
    decision, late = body.decision, ("coverage", "SUITE_MISSING")
    found = {(reason.check, reason.code) for reason in decision.reasons if reason.check not in ("history", "policy")}
    early = late in found and (decision.submissions or not decision.summary.attempts)
    return not early and bool(found - {late, ("coverage", "CASE_DROPPED")})


def sent_a_baseline(decision: pb.EvaluateResponse) -> bool:
    return any(each.pairs and not each.baseline_id for each in (decision.comparison, *decision.comparisons))
