import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from releasegate.v1 import decision_pb2 as _decision_pb2
from releasegate.v1 import evidence_pb2 as _evidence_pb2
from releasegate.v1 import policy_pb2 as _policy_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SelectRequest(_message.Message):
    __slots__ = ("required", "max_ms", "candidates", "max_cost", "policy", "service", "routes", "sources", "context", "request_id", "policy_digest")
    class RoutesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ContextEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    MAX_MS_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    MAX_COST_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    ROUTES_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    POLICY_DIGEST_FIELD_NUMBER: _ClassVar[int]
    required: _containers.RepeatedScalarFieldContainer[str]
    max_ms: float
    candidates: _containers.RepeatedCompositeFieldContainer[Controller]
    max_cost: float
    policy: str
    service: str
    routes: _containers.ScalarMap[str, str]
    sources: _containers.RepeatedCompositeFieldContainer[_evidence_pb2.Source]
    context: _containers.ScalarMap[str, str]
    request_id: str
    policy_digest: str
    def __init__(self, required: _Optional[_Iterable[str]] = ..., max_ms: _Optional[float] = ..., candidates: _Optional[_Iterable[_Union[Controller, _Mapping]]] = ..., max_cost: _Optional[float] = ..., policy: _Optional[str] = ..., service: _Optional[str] = ..., routes: _Optional[_Mapping[str, str]] = ..., sources: _Optional[_Iterable[_Union[_evidence_pb2.Source, _Mapping]]] = ..., context: _Optional[_Mapping[str, str]] = ..., request_id: _Optional[str] = ..., policy_digest: _Optional[str] = ...) -> None: ...

class Controller(_message.Message):
    __slots__ = ("name", "rank", "measurements", "passed", "latency_ms", "cost_units", "incomplete")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    PASSED_FIELD_NUMBER: _ClassVar[int]
    LATENCY_MS_FIELD_NUMBER: _ClassVar[int]
    COST_UNITS_FIELD_NUMBER: _ClassVar[int]
    INCOMPLETE_FIELD_NUMBER: _ClassVar[int]
    name: str
    rank: int
    measurements: _containers.RepeatedCompositeFieldContainer[_evidence_pb2.Measurement]
    passed: _containers.RepeatedScalarFieldContainer[bool]
    latency_ms: _containers.RepeatedScalarFieldContainer[float]
    cost_units: _containers.RepeatedScalarFieldContainer[float]
    incomplete: str
    def __init__(self, name: _Optional[str] = ..., rank: _Optional[int] = ..., measurements: _Optional[_Iterable[_Union[_evidence_pb2.Measurement, _Mapping]]] = ..., passed: _Optional[_Iterable[bool]] = ..., latency_ms: _Optional[_Iterable[float]] = ..., cost_units: _Optional[_Iterable[float]] = ..., incomplete: _Optional[str] = ...) -> None: ...

class SelectResponse(_message.Message):
    __slots__ = ("id", "outcome", "decision", "selected", "candidates", "groups", "routing", "policy", "engine", "receipt", "time")
    ID_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    ROUTING_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    id: str
    outcome: _decision_pb2.Outcome
    decision: str
    selected: str
    candidates: _containers.RepeatedCompositeFieldContainer[Standing]
    groups: _containers.RepeatedCompositeFieldContainer[GroupChoice]
    routing: Routing
    policy: _policy_pb2.PolicyRef
    engine: _decision_pb2.Engine
    receipt: _decision_pb2.Receipt
    time: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., outcome: _Optional[_Union[_decision_pb2.Outcome, str]] = ..., decision: _Optional[str] = ..., selected: _Optional[str] = ..., candidates: _Optional[_Iterable[_Union[Standing, _Mapping]]] = ..., groups: _Optional[_Iterable[_Union[GroupChoice, _Mapping]]] = ..., routing: _Optional[_Union[Routing, _Mapping]] = ..., policy: _Optional[_Union[_policy_pb2.PolicyRef, _Mapping]] = ..., engine: _Optional[_Union[_decision_pb2.Engine, _Mapping]] = ..., receipt: _Optional[_Union[_decision_pb2.Receipt, _Mapping]] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Standing(_message.Message):
    __slots__ = ("name", "rank", "eligible", "reasons", "warnings", "summary", "lost_on")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    ELIGIBLE_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    LOST_ON_FIELD_NUMBER: _ClassVar[int]
    name: str
    rank: int
    eligible: bool
    reasons: _containers.RepeatedCompositeFieldContainer[_decision_pb2.Reason]
    warnings: _containers.RepeatedCompositeFieldContainer[_decision_pb2.Reason]
    summary: _decision_pb2.Summary
    lost_on: str
    def __init__(self, name: _Optional[str] = ..., rank: _Optional[int] = ..., eligible: _Optional[bool] = ..., reasons: _Optional[_Iterable[_Union[_decision_pb2.Reason, _Mapping]]] = ..., warnings: _Optional[_Iterable[_Union[_decision_pb2.Reason, _Mapping]]] = ..., summary: _Optional[_Union[_decision_pb2.Summary, _Mapping]] = ..., lost_on: _Optional[str] = ...) -> None: ...

class GroupChoice(_message.Message):
    __slots__ = ("group", "decision", "selected", "candidates")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    group: str
    decision: str
    selected: str
    candidates: _containers.RepeatedCompositeFieldContainer[Standing]
    def __init__(self, group: _Optional[str] = ..., decision: _Optional[str] = ..., selected: _Optional[str] = ..., candidates: _Optional[_Iterable[_Union[Standing, _Mapping]]] = ...) -> None: ...

class Routing(_message.Message):
    __slots__ = ("routed", "false_escalations", "wrongly_kept", "unrouted")
    ROUTED_FIELD_NUMBER: _ClassVar[int]
    FALSE_ESCALATIONS_FIELD_NUMBER: _ClassVar[int]
    WRONGLY_KEPT_FIELD_NUMBER: _ClassVar[int]
    UNROUTED_FIELD_NUMBER: _ClassVar[int]
    routed: int
    false_escalations: _containers.RepeatedScalarFieldContainer[str]
    wrongly_kept: _containers.RepeatedScalarFieldContainer[str]
    unrouted: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, routed: _Optional[int] = ..., false_escalations: _Optional[_Iterable[str]] = ..., wrongly_kept: _Optional[_Iterable[str]] = ..., unrouted: _Optional[_Iterable[str]] = ...) -> None: ...
