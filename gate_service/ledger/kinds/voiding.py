"""A record that a manager declared mismeasured."""

from gate_service.ledger.change import Change
from gate_service.ledger.kinds.decision import held_on_own_evidence
from gate_service.ledger.meaning import Meaning
from gate_service.ledger.state import setback_key, submission_key
from gate_service.model.identity import key_of
from gate_service.output.wording import Fields


class Voiding(Meaning):
    def apply(self, change: Change) -> None:
        state, voided = change.state, change.look_up(self.request.record_id).body
        with state.marks.editing(voided.id) as marks:
            marks.voided_by = self.body.id
        with state.candidates.editing(change.identity) as candidate:
            candidate.voided_records.append(voided.id)
            candidate.holds -= (
                held_on_own_evidence(voided) and not voided.basis.history.held_already
            ) or voided.observed.stopped_trial
        for setback in state.setbacks_of_digest(voided.candidate.digest):
            if setback.record_id == voided.id:
                del state.setbacks[setback_key(setback)]
            elif voided.id in (answered_by := [answer.decision_id for answer in setback.answers]):
                del setback.answers[answered_by.index(voided.id)]
                state.setbacks[setback_key(setback)] = setback
        results = voided.submission.results_hash or voided.baseline.results_hash or voided.observed.results_hash
        if state.results[results].id == voided.id:
            del state.results[results]
        for run in (each.submission for each in state.submissions_of(voided.candidate)):
            # The same results sent twice are one run.
            if run.id == voided.id or (results and run.results_hash == results):
                del state.submissions[submission_key(run)]
        for case_id in (*voided.observed.critical_cases, *voided.rollback.cases):
            del state.retained[f"{key_of(case_id)}/{voided.id}"]

    def line(self) -> str:
        return f"{self.request.record_id} voided"

    def details(self) -> Fields:
        return [("About", self.request.record_id)]
