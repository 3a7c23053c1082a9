from releasegate.v1 import evidence_pb2 as _evidence_pb2
from releasegate.v1 import policy_pb2 as _policy_pb2
from releasegate.v1 import record_pb2 as _record_pb2
from releasegate.v1 import submission_pb2 as _submission_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ServiceState(_message.Message):
    __slots__ = ("release_id", "trial_id", "override_id")
    RELEASE_ID_FIELD_NUMBER: _ClassVar[int]
    TRIAL_ID_FIELD_NUMBER: _ClassVar[int]
    OVERRIDE_ID_FIELD_NUMBER: _ClassVar[int]
    release_id: str
    trial_id: str
    override_id: str
    def __init__(self, release_id: _Optional[str] = ..., trial_id: _Optional[str] = ..., override_id: _Optional[str] = ...) -> None: ...

class CandidateState(_message.Message):
    __slots__ = ("decision_id", "holds", "voided_records", "refusal_id", "attestation_id")
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    VOIDED_RECORDS_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_ID_FIELD_NUMBER: _ClassVar[int]
    ATTESTATION_ID_FIELD_NUMBER: _ClassVar[int]
    decision_id: str
    holds: int
    voided_records: _containers.RepeatedScalarFieldContainer[str]
    refusal_id: str
    attestation_id: str
    def __init__(self, decision_id: _Optional[str] = ..., holds: _Optional[int] = ..., voided_records: _Optional[_Iterable[str]] = ..., refusal_id: _Optional[str] = ..., attestation_id: _Optional[str] = ...) -> None: ...

class DigestState(_message.Message):
    __slots__ = ("decision_id",)
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    decision_id: str
    def __init__(self, decision_id: _Optional[str] = ...) -> None: ...

class Setback(_message.Message):
    __slots__ = ("kind", "record_id", "seq", "candidate", "answers", "demands")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[Setback.Kind]
        KIND_HOLD: _ClassVar[Setback.Kind]
        KIND_CRITICAL: _ClassVar[Setback.Kind]
        KIND_CRITICAL_IN_PREVIEW: _ClassVar[Setback.Kind]
        KIND_ROLLBACK: _ClassVar[Setback.Kind]
    KIND_UNSPECIFIED: Setback.Kind
    KIND_HOLD: Setback.Kind
    KIND_CRITICAL: Setback.Kind
    KIND_CRITICAL_IN_PREVIEW: Setback.Kind
    KIND_ROLLBACK: Setback.Kind
    class Answer(_message.Message):
        __slots__ = ("decision_id", "candidate")
        DECISION_ID_FIELD_NUMBER: _ClassVar[int]
        CANDIDATE_FIELD_NUMBER: _ClassVar[int]
        decision_id: str
        candidate: _evidence_pb2.Candidate
        def __init__(self, decision_id: _Optional[str] = ..., candidate: _Optional[_Union[_evidence_pb2.Candidate, _Mapping]] = ...) -> None: ...
    KIND_FIELD_NUMBER: _ClassVar[int]
    RECORD_ID_FIELD_NUMBER: _ClassVar[int]
    SEQ_FIELD_NUMBER: _ClassVar[int]
    CANDIDATE_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    DEMANDS_FIELD_NUMBER: _ClassVar[int]
    kind: Setback.Kind
    record_id: str
    seq: int
    candidate: _evidence_pb2.Candidate
    answers: _containers.RepeatedCompositeFieldContainer[Setback.Answer]
    demands: str
    def __init__(self, kind: _Optional[_Union[Setback.Kind, str]] = ..., record_id: _Optional[str] = ..., seq: _Optional[int] = ..., candidate: _Optional[_Union[_evidence_pb2.Candidate, _Mapping]] = ..., answers: _Optional[_Iterable[_Union[Setback.Answer, _Mapping]]] = ..., demands: _Optional[str] = ...) -> None: ...

class SubmissionState(_message.Message):
    __slots__ = ("submission", "decision_ids", "held")
    SUBMISSION_FIELD_NUMBER: _ClassVar[int]
    DECISION_IDS_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    submission: _submission_pb2.Submission
    decision_ids: _containers.RepeatedScalarFieldContainer[str]
    held: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, submission: _Optional[_Union[_submission_pb2.Submission, _Mapping]] = ..., decision_ids: _Optional[_Iterable[str]] = ..., held: _Optional[_Iterable[str]] = ...) -> None: ...

class LatestRecord(_message.Message):
    __slots__ = ("id", "policy", "policy_folder", "candidate")
    ID_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    POLICY_FOLDER_FIELD_NUMBER: _ClassVar[int]
    CANDIDATE_FIELD_NUMBER: _ClassVar[int]
    id: str
    policy: _policy_pb2.PolicyRef
    policy_folder: str
    candidate: _evidence_pb2.Candidate
    def __init__(self, id: _Optional[str] = ..., policy: _Optional[_Union[_policy_pb2.PolicyRef, _Mapping]] = ..., policy_folder: _Optional[str] = ..., candidate: _Optional[_Union[_evidence_pb2.Candidate, _Mapping]] = ...) -> None: ...

class Pointer(_message.Message):
    __slots__ = ("to",)
    TO_FIELD_NUMBER: _ClassVar[int]
    to: str
    def __init__(self, to: _Optional[str] = ...) -> None: ...

class Brief(_message.Message):
    __slots__ = ("body", "reasons", "warning_codes", "observations", "decision_cut")
    class Count(_message.Message):
        __slots__ = ("code", "count")
        CODE_FIELD_NUMBER: _ClassVar[int]
        COUNT_FIELD_NUMBER: _ClassVar[int]
        code: str
        count: int
        def __init__(self, code: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...
    BODY_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    WARNING_CODES_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    DECISION_CUT_FIELD_NUMBER: _ClassVar[int]
    body: _record_pb2.RecordBody
    reasons: _containers.RepeatedCompositeFieldContainer[Brief.Count]
    warning_codes: _containers.RepeatedScalarFieldContainer[str]
    observations: int
    decision_cut: bool
    def __init__(self, body: _Optional[_Union[_record_pb2.RecordBody, _Mapping]] = ..., reasons: _Optional[_Iterable[_Union[Brief.Count, _Mapping]]] = ..., warning_codes: _Optional[_Iterable[str]] = ..., observations: _Optional[int] = ..., decision_cut: _Optional[bool] = ...) -> None: ...

class Judge(_message.Message):
    __slots__ = ("suite", "name", "first", "first_seq", "changed_seq")
    SUITE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    FIRST_SEQ_FIELD_NUMBER: _ClassVar[int]
    CHANGED_SEQ_FIELD_NUMBER: _ClassVar[int]
    suite: str
    name: str
    first: str
    first_seq: int
    changed_seq: int
    def __init__(self, suite: _Optional[str] = ..., name: _Optional[str] = ..., first: _Optional[str] = ..., first_seq: _Optional[int] = ..., changed_seq: _Optional[int] = ...) -> None: ...

class LiveWork(_message.Message):
    __slots__ = ("release_id", "time", "ms", "crashed", "conversation", "models", "grades", "settles", "counted", "turns")
    class Grade(_message.Message):
        __slots__ = ("label", "low", "high")
        LABEL_FIELD_NUMBER: _ClassVar[int]
        LOW_FIELD_NUMBER: _ClassVar[int]
        HIGH_FIELD_NUMBER: _ClassVar[int]
        label: bool
        low: float
        high: float
        def __init__(self, label: _Optional[bool] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...
    class GradesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: LiveWork.Grade
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[LiveWork.Grade, _Mapping]] = ...) -> None: ...
    class TurnsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _evidence_pb2.Measurement
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_evidence_pb2.Measurement, _Mapping]] = ...) -> None: ...
    RELEASE_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    MS_FIELD_NUMBER: _ClassVar[int]
    CRASHED_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    GRADES_FIELD_NUMBER: _ClassVar[int]
    SETTLES_FIELD_NUMBER: _ClassVar[int]
    COUNTED_FIELD_NUMBER: _ClassVar[int]
    TURNS_FIELD_NUMBER: _ClassVar[int]
    release_id: str
    time: int
    ms: float
    crashed: bool
    conversation: str
    models: _containers.RepeatedScalarFieldContainer[str]
    grades: _containers.MessageMap[str, LiveWork.Grade]
    settles: int
    counted: _evidence_pb2.Measurement
    turns: _containers.MessageMap[str, _evidence_pb2.Measurement]
    def __init__(self, release_id: _Optional[str] = ..., time: _Optional[int] = ..., ms: _Optional[float] = ..., crashed: _Optional[bool] = ..., conversation: _Optional[str] = ..., models: _Optional[_Iterable[str]] = ..., grades: _Optional[_Mapping[str, LiveWork.Grade]] = ..., settles: _Optional[int] = ..., counted: _Optional[_Union[_evidence_pb2.Measurement, _Mapping]] = ..., turns: _Optional[_Mapping[str, _evidence_pb2.Measurement]] = ...) -> None: ...
