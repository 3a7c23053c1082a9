"""A record, opened."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypeVar

from google.protobuf.message import DecodeError, Message

from gate_service.ledger.chain import alteration, is_redacted
from releasegate import v1 as pb
from releasegate.errors import Refused, VerificationFailed

KINDS = (*(field.name for field in pb.RecordedRequest.DESCRIPTOR.fields), "refusal")
_KIND_OF_REQUEST = {field.message_type: field.name for field in pb.RecordedRequest.DESCRIPTOR.fields}
_EVIDENCE_FIELD = {"decision": "measurements", "observation": "measurements", "selection": "candidates"}

M = TypeVar("M", bound=Message)
Stamped = TypeVar("Stamped", pb.EvaluateResponse, pb.SelectResponse, pb.Trial, pb.Correction, pb.RollbackResponse)


def split_request(request: Any) -> tuple[pb.RecordedRequest, bytes]:
    """The part that stays, and the evidence, which can be redacted."""
    kind = _KIND_OF_REQUEST[request.DESCRIPTOR]
    kept = pb.RecordedRequest()
    rest = getattr(kept, kind)
    rest.CopyFrom(request)
    if not (field := _EVIDENCE_FIELD.get(kind)):
        return kept, b""
    rest.ClearField(field)
    # Evidence's fields have the numbers that they have in requests, so it is the request without the rest.
    evidence = _copy(request)
    for other, _ in rest.ListFields():
        evidence.ClearField(other.name)
    return kept, evidence.SerializeToString()


def _copy(message: M) -> M:
    twin = type(message)()
    twin.CopyFrom(message)
    return twin


def kind_of(body: pb.RecordBody) -> str:
    kind = body.request.WhichOneof("kind") or ""
    return "refusal" if kind in ("trial_start", "promotion") and not body.HasField("trial") else kind


class Entry:
    def __init__(self, record: pb.Record, body: pb.RecordBody | None = None) -> None:
        self.record = record
        try:
            self.body = pb.RecordBody.FromString(record.body) if body is None else body
        except DecodeError:
            raise VerificationFailed(f"record {record.seq}: its body cannot be read; run `gate audit verify`") from None

    @classmethod
    def checked(cls, record: pb.Record) -> "Entry":
        if part := alteration(record):
            raise VerificationFailed(f"record {record.seq}: its {part} was altered; run `gate audit verify`")
        return cls(record)

    @property
    def kind(self) -> str:
        return self.record.kind

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.record.time)

    @property
    def receipt(self) -> pb.Receipt:
        return pb.Receipt(seq=self.record.seq, hash=self.record.hash)

    @property
    def request(self) -> Any:
        """Without its evidence."""
        return getattr(self.body.request, self.body.request.WhichOneof("kind") or "decision")

    @property
    def redacted(self) -> bool:
        return is_redacted(self.record)

    def whole_request(self) -> Any:
        if self.redacted:
            raise Refused(f"the evidence of {self.body.id} was redacted; measure again and send a new request")
        request = _copy(self.request)
        request.MergeFromString(self.record.evidence)
        return request

    @property
    def outcome(self) -> pb.Outcome:
        return self.body.decision.outcome or self.body.selection.outcome

    @property
    def policy(self) -> pb.PolicyRef | None:
        parts = (self.body.decision, self.body.selection, self.body.trial, self.body.request.policy)
        return next((part.policy for part in parts if part.HasField("policy")), None)

    @property
    def reasons(self) -> Sequence[pb.Reason]:
        losers = [reason for standing in self.body.selection.candidates for reason in standing.reasons]
        stops = self.body.trial.reasons if self.body.trial.state == "stopped" else ()
        return self.body.decision.reasons or losers or stops

    @property
    def codes(self) -> dict[str, int]:
        return dict(Counter(reason.code for reason in self.reasons))

    def stamped(self, part: Stamped) -> Stamped:
        """A part of the body with its receipt, which the body cannot hold, being hashed into it."""
        result = _copy(part)
        result.receipt.CopyFrom(self.receipt)
        return result
