from releasegate.v1 import decision_pb2 as _decision_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Correction(_message.Message):
    __slots__ = ("id", "service", "case_id", "field", "original", "corrected", "state", "defects", "supersedes", "receipt")
    ID_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_FIELD_NUMBER: _ClassVar[int]
    CORRECTED_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    DEFECTS_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDES_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    id: str
    service: str
    case_id: str
    field: str
    original: str
    corrected: str
    state: str
    defects: _containers.RepeatedScalarFieldContainer[str]
    supersedes: str
    receipt: _decision_pb2.Receipt
    def __init__(self, id: _Optional[str] = ..., service: _Optional[str] = ..., case_id: _Optional[str] = ..., field: _Optional[str] = ..., original: _Optional[str] = ..., corrected: _Optional[str] = ..., state: _Optional[str] = ..., defects: _Optional[_Iterable[str]] = ..., supersedes: _Optional[str] = ..., receipt: _Optional[_Union[_decision_pb2.Receipt, _Mapping]] = ...) -> None: ...

class RecordCorrectionRequest(_message.Message):
    __slots__ = ("service", "case_id", "field", "original", "corrected", "approved", "revised", "request_id")
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    CASE_ID_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_FIELD_NUMBER: _ClassVar[int]
    CORRECTED_FIELD_NUMBER: _ClassVar[int]
    APPROVED_FIELD_NUMBER: _ClassVar[int]
    REVISED_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    service: str
    case_id: str
    field: str
    original: str
    corrected: str
    approved: bool
    revised: bool
    request_id: str
    def __init__(self, service: _Optional[str] = ..., case_id: _Optional[str] = ..., field: _Optional[str] = ..., original: _Optional[str] = ..., corrected: _Optional[str] = ..., approved: _Optional[bool] = ..., revised: _Optional[bool] = ..., request_id: _Optional[str] = ...) -> None: ...

class RecordCorrectionResponse(_message.Message):
    __slots__ = ("correction",)
    CORRECTION_FIELD_NUMBER: _ClassVar[int]
    correction: Correction
    def __init__(self, correction: _Optional[_Union[Correction, _Mapping]] = ...) -> None: ...

class WithdrawCorrectionRequest(_message.Message):
    __slots__ = ("correction_id", "reason", "request_id")
    CORRECTION_ID_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    correction_id: str
    reason: str
    request_id: str
    def __init__(self, correction_id: _Optional[str] = ..., reason: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class WithdrawCorrectionResponse(_message.Message):
    __slots__ = ("correction",)
    CORRECTION_FIELD_NUMBER: _ClassVar[int]
    correction: Correction
    def __init__(self, correction: _Optional[_Union[Correction, _Mapping]] = ...) -> None: ...
