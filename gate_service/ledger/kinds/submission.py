"""One job's evidence."""

from gate_service.ledger.change import Change
from gate_service.ledger.kind import Kind
from gate_service.ledger.meaning import Meaning
from gate_service.ledger.state import submission_key
from gate_service.output import wording
from gate_service.output.wording import Fields
from gate_service.output.words import count_of, shorten
from releasegate import v1 as pb


class Submission(Meaning):
    voidable = True

    def apply(self, change: Change) -> None:
        sent = self.entry.stamped(self.body.submission)
        change.state.submissions[submission_key(sent)] = pb.SubmissionState(submission=sent)
        if sent.critical:
            change.set_back(pb.Setback.KIND_CRITICAL_IN_PREVIEW if sent.preview else pb.Setback.KIND_CRITICAL)
        if not sent.preview:
            change.state.latest[Kind.SUBMISSION] = pb.LatestRecord(
                id=self.body.id, candidate=sent.candidate, policy=sent.policy, policy_folder=sent.policy_folder
            )

    def line(self) -> str:
        sent = self.body.submission
        counts = f"{count_of(sent.case_count, 'case')}, {sent.failed:,} failed"
        counts += f", {sent.critical:,} critical" if sent.critical else ""
        verb = "refused" if sent.refused else "submitted again" if sent.replaces else "submitted"
        return f"{'preview: ' if sent.preview else ''}{shorten(wording.suite_of(sent), 100)} {verb} ({counts})"

    def details(self) -> Fields:
        return wording.of_submission(self.body.submission)
