from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class ServiceState(_message.Message):
    __slots__ = ("release_id", "trial_id")
    RELEASE_ID_FIELD_NUMBER: _ClassVar[int]
    TRIAL_ID_FIELD_NUMBER: _ClassVar[int]
    release_id: str
    trial_id: str
    def __init__(self, release_id: _Optional[str] = ..., trial_id: _Optional[str] = ...) -> None: ...

class CandidateState(_message.Message):
    __slots__ = ("decision_id", "release_id", "critical_records", "holds", "voided_records", "rolled_back", "target_seq", "refusal_id")
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    RELEASE_ID_FIELD_NUMBER: _ClassVar[int]
    CRITICAL_RECORDS_FIELD_NUMBER: _ClassVar[int]
    HOLDS_FIELD_NUMBER: _ClassVar[int]
    VOIDED_RECORDS_FIELD_NUMBER: _ClassVar[int]
    ROLLED_BACK_FIELD_NUMBER: _ClassVar[int]
    TARGET_SEQ_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_ID_FIELD_NUMBER: _ClassVar[int]
    decision_id: str
    release_id: str
    critical_records: _containers.RepeatedScalarFieldContainer[str]
    holds: int
    voided_records: _containers.RepeatedScalarFieldContainer[str]
    rolled_back: bool
    target_seq: int
    refusal_id: str
    def __init__(self, decision_id: _Optional[str] = ..., release_id: _Optional[str] = ..., critical_records: _Optional[_Iterable[str]] = ..., holds: _Optional[int] = ..., voided_records: _Optional[_Iterable[str]] = ..., rolled_back: _Optional[bool] = ..., target_seq: _Optional[int] = ..., refusal_id: _Optional[str] = ...) -> None: ...

class DigestState(_message.Message):
    __slots__ = ("decision_id", "release_id", "rolled_back")
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    RELEASE_ID_FIELD_NUMBER: _ClassVar[int]
    ROLLED_BACK_FIELD_NUMBER: _ClassVar[int]
    decision_id: str
    release_id: str
    rolled_back: bool
    def __init__(self, decision_id: _Optional[str] = ..., release_id: _Optional[str] = ..., rolled_back: _Optional[bool] = ...) -> None: ...

class Pointer(_message.Message):
    __slots__ = ("to",)
    TO_FIELD_NUMBER: _ClassVar[int]
    to: str
    def __init__(self, to: _Optional[str] = ...) -> None: ...
