"""What a candidate's submissions add up to."""

from collections import Counter
from dataclasses import dataclass

from gate_service.ledger.entry import copy_of
from gate_service.ledger.state import State
from gate_service.ledger.store import Store
from gate_service.model.identity import components_of, identity, unique_ids
from gate_service.output.wording import suite_of
from gate_service.output.words import listing
from gate_service.policy.policy import Policy
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

_FAILURES_NAMED = 10


@dataclass
class Submitted:
    """A submission that forgets a component counts for the candidate. One that names a further one only replaces."""

    candidate: pb.Candidate
    # Oldest first.
    all: list[pb.SubmissionState]

    @classmethod
    def by(cls, state: State, candidate: pb.Candidate, *, preview: bool = False) -> "Submitted":
        found = state.submissions_of(candidate)
        return cls(candidate, [each for each in found if preview or not each.submission.preview])

    def latest(self) -> dict[tuple[str, int], pb.Submission]:
        """By suite and shard, in that order."""
        accepted = [each.submission for each in self.all if not each.submission.refused]
        shards = {sent.suite: sent.shards for sent in accepted}
        found = {(sent.suite, sent.shard): sent for sent in accepted if sent.shards == shards[sent.suite]}
        return dict(sorted(found.items()))

    def usable(self) -> list[pb.Submission]:
        named = components_of(self.candidate).keys()
        return [sent for sent in self.latest().values() if components_of(sent.candidate).keys() <= named]

    def suites(self, *, in_the_run: bool = True) -> list[pb.SuiteFacts]:
        latest, usable = self.latest(), {(sent.suite, sent.shard) for sent in self.usable()}
        unusable = {suite for suite, _ in latest.keys() - usable}

        def lacks(suite: str, shards: int) -> str:
            if not in_the_run:
                return "was submitted, and is not part of this check"
            if suite in unusable:
                return "was submitted with components that are not named here"
            absent = [str(shard) for shard in range(1, shards + 1) if (suite, shard) not in latest]
            return f"lacks {'shards' if len(absent) > 1 else 'shard'} {listing(absent)} of {shards}" if absent else ""

        shards = {sent.suite: sent.shards for sent in latest.values()}
        found = {suite: lacks(suite, count) for suite, count in shards.items()}
        for sent in self.unanswered_refusals():
            found[sent.suite] = f"has a run that failed and was refused ({sent.id}), and none since"
        return [pb.SuiteFacts(name=suite, lacks=what) for suite, what in found.items()]

    def unanswered_refusals(self) -> list[pb.Submission]:
        """An older pass answers no failure. A later run of its suite does, or of any if its own was misnamed."""
        accepted = self.latest().values()

        def is_answered(refused: pb.Submission) -> bool:
            same_suite = [sent for sent in accepted if sent.suite == refused.suite]
            same_shard = [sent for sent in same_suite if (sent.shard, sent.shards) == (refused.shard, refused.shards)]
            return any(sent.receipt.seq > refused.receipt.seq for sent in same_shard or same_suite or accepted)

        sent = (each.submission for each in self.all)
        return [each for each in sent if each.refused and each.failed and not is_answered(each)]

    def missing(self, policy: Policy) -> list[str]:
        """For whoever waits. The rules say what holds."""
        lacks = dict.fromkeys(policy.spec.suites, "was not submitted") | {s.name: s.lacks for s in self.suites()}
        return [f"{suite} {what}" for suite, what in lacks.items() if what]

    def earlier_failures(self) -> pb.HistoryFacts:
        """A pipeline that is run again replaces many shards at once, and that counts as one more try."""
        kept, me = {sent.id for sent in self.latest().values()}, identity(self.candidate)
        failed = [each for each in self.all if each.submission.failed and each.submission.id not in kept]
        tries = Counter((each.submission.suite, each.submission.shard) for each in failed if me not in each.held)
        cases = unique_ids(*(each.submission.failed_cases for each in failed))
        return pb.HistoryFacts(replaced_failures=max(tries.values(), default=0), failed_before=cases[:_FAILURES_NAMED])


def check_same_policy(submissions: list[pb.Submission], policy: Policy) -> None:
    """A last job that forgets --policy must not drop the suites and the steps that the other jobs were sent under."""
    for sent in submissions:
        if sent.policy.name not in (policy.name, "default"):
            raise InvalidInput(
                f"policy: {suite_of(sent)} was submitted under {sent.policy.name!r}, and this check is under "
                f"{policy.name!r}; name the same policy in every job, or submit it again"
            )


def with_evidence_of(store: Store, request: pb.EvaluateRequest, submissions: list[pb.Submission]) -> pb.EvaluateRequest:
    whole = copy_of(request)
    lists, cut_short = [request.required], [request.incomplete]
    for submission in submissions:
        sent: pb.SubmitRequest = store.entry(submission.id).whole_request()
        whole.measurements.extend(sent.measurements)
        whole.sources.extend(sent.sources)
        lists.append(sent.required)
        cut_short.append(sent.incomplete and f"{suite_of(submission)}: {sent.incomplete}")
        for name, value in sent.context.items():
            whole.context.setdefault(name, value)
    whole.required[:] = unique_ids(*lists)
    whole.incomplete = "; ".join(filter(None, cut_short))
    return whole
