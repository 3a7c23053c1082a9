"""Recording one job's evidence. It decides nothing, but its bad news counts from the moment that it arrives."""

from datetime import UTC, timedelta

from gate_service.calls.gate import Call
from gate_service.calls.recording import Draft, record
from gate_service.decisions.suites import Submitted
from gate_service.facts.numbers import given
from gate_service.ledger.entry import Entry
from gate_service.ledger.store import Store
from gate_service.model.identity import unique_ids
from gate_service.model.limits import MAX_SHARDS, MAX_SUITES
from gate_service.model.validation import check_candidate, check_given, check_ids, check_measurements, check_name
from gate_service.output.wording import suite_of
from gate_service.output.words import listing, shorten, suggestion
from gate_service.policy.policy import Policy
from gate_service.ruling.judge import judge
from releasegate import v1 as pb
from releasegate.errors import InvalidInput

_FAILURES_NAMED = 10


def submit(call: Call, request: pb.SubmitRequest) -> pb.SubmitResponse:
    check_given(request, "service", "suite")
    check_name(request.suite, "suite")
    check_candidate(request.candidate, needs_digest=True)
    check_ids(request.required, "required")
    if not (request.shard == request.shards == 0 or 1 <= request.shard <= request.shards <= MAX_SHARDS):
        raise InvalidInput(f"shard: must be from 1 to the number of shards, which is at most {MAX_SHARDS:,}")
    policy = call.catalog.choose(request.service, request.policy)
    counted = _counted(call, request, policy)

    def prepare(store: Store, draft: Draft) -> Entry | None:
        submitted = Submitted.by(store.state(request.service), request.candidate, preview=request.preview)
        if repeated := _same_again(call, store, submitted, request, policy):
            return repeated
        sent = draft.body.submission
        sent.CopyFrom(counted)
        sent.id = draft.body.id
        earlier = submitted.latest().get((sent.suite, sent.shard))
        sent.refused = _why_refused(submitted, sent, policy) or (
            _lost_cases(store, earlier, request) if earlier else ""
        )
        if sent.refused and not (sent.failed or sent.critical):
            raise InvalidInput(sent.refused)
        sent.replaces = earlier.id if earlier and not sent.refused else ""
        draft.concerns(request.service, request.candidate)
        draft.policy = policy
        return None

    entry = record(call, request, prepare, rehearse=True)
    sent = entry.stamped(entry.body.submission)
    if sent.refused:
        raise InvalidInput(f"{sent.refused} (what failed in it is on record as {sent.id})")
    with call.gate.ledger.reading() as store:
        submitted = Submitted.by(store.state(request.service), request.candidate, preview=request.preview)
    return pb.SubmitResponse(submission=sent, missing=submitted.missing(policy))


def list_submissions(call: Call, request: pb.ListSubmissionsRequest) -> pb.ListSubmissionsResponse:
    check_given(request, "service")
    check_candidate(request.candidate, needs_digest=True)
    policy = call.catalog.choose(request.service, request.policy)
    with call.gate.ledger.reading() as store:
        submitted = Submitted.by(store.state(request.service), request.candidate, preview=request.preview)
    return pb.ListSubmissionsResponse(submissions=submitted.usable(), missing=submitted.missing(policy))


def _counted(call: Call, request: pb.SubmitRequest, policy: Policy) -> pb.Submission:
    """Another job's list may require any of its cases, so the rules judge them all."""
    check_measurements(request.measurements)
    ids = unique_ids(attempt.id for attempt in request.measurements)
    alone = pb.EvaluateRequest(required=ids, measurements=request.measurements, candidate=request.candidate)
    judged = judge(call.gate.engine(), policy, alone, call.now)
    cases = [case for case in judged.cases.all if case.attempts]
    # A case can pass and still be held.
    held = {reason.case_id for reason in judged.decision.reasons if policy.codes[reason.code].is_failure}
    failed = sorted(case.id for case in cases if case.verdicts + case.errors > case.passes or case.id in held)
    return pb.Submission(
        candidate=request.candidate,
        suite=request.suite,
        shard=request.shard or 1,
        shards=request.shards or 1,
        time=call.now,
        senders=sorted(call.caller.people),
        case_count=len(cases),
        failed=len(failed),
        failed_cases=failed[:_FAILURES_NAMED],
        critical=sum(1 for case in cases if case.critical),
        preview=request.preview,
        policy=policy.ref,
        policy_folder=policy.folder,
    )


def _same_again(
    call: Call, store: Store, submitted: Submitted, request: pb.SubmitRequest, policy: Policy
) -> Entry | None:
    """A retry must not make a decision stale. Once the evidence is too old, the same results renew it."""
    slot = (request.suite, request.shard or 1)
    earlier = [each.submission for each in submitted.all if (each.submission.suite, each.submission.shard) == slot]
    if not earlier or earlier[-1].policy != policy.ref:
        return None
    failed_since = any(each.receipt.seq > earlier[-1].receipt.seq for each in submitted.unanswered_refusals())
    if failed_since and not earlier[-1].refused:
        return None  # The same results again are then the answer to a failure that came after them.
    hours = (call.now - earlier[-1].time.ToDatetime(UTC)) / timedelta(hours=1)
    if earlier[-1].refused and not _why_refused(submitted, earlier[-1], policy):
        return None  # What was in its way may have been voided.
    entry = store.entry(earlier[-1].id)
    fresh = hours <= given(policy.spec, "max_evidence_hours", hours)
    if not fresh or entry.redacted:
        return None
    before = entry.whole_request()
    before.request_id = request.request_id  # A client makes one up for each call.
    return entry if before == request else None


def _why_refused(submitted: Submitted, sent: pb.Submission, policy: Policy) -> str:
    declared, latest = policy.spec.suites, submitted.latest().values()
    if declared and sent.suite not in declared:
        return f"suite: the policy {policy.name!r} has no suite {sent.suite!r}; {suggestion(sent.suite, declared)}"
    if len({sent.suite, *(other.suite for other in latest)}) > MAX_SUITES:
        return f"suite: a candidate may have at most {MAX_SUITES} suites"
    if other := next((other for other in latest if other.suite == sent.suite and other.shards != sent.shards), None):
        return (
            f"shard: this is {sent.shard}/{sent.shards} of {sent.suite}, and {other.id} was {other.shard}/"
            f"{other.shards}; give every shard the same total, or have a manager void the earlier ones"
        )
    return ""


def _lost_cases(store: Store, earlier: pb.Submission, request: pb.SubmitRequest) -> str:
    required = set(unique_ids(request.required))
    if lost := [case for case in unique_ids(store.entry(earlier.id).request.required) if case not in required]:
        return (
            f"required: this run of {suite_of(earlier)} would replace {earlier.id}, so it must also require "
            f"{listing(map(shorten, lost))}"
        )
    return ""
