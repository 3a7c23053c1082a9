import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Revision(_message.Message):
    __slots__ = ("id", "checksum", "digest", "rollout_of", "same_image", "time", "components", "succeeded")
    class ComponentsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_OF_FIELD_NUMBER: _ClassVar[int]
    SAME_IMAGE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    SUCCEEDED_FIELD_NUMBER: _ClassVar[int]
    id: str
    checksum: str
    digest: str
    rollout_of: str
    same_image: str
    time: _timestamp_pb2.Timestamp
    components: _containers.ScalarMap[str, str]
    succeeded: bool
    def __init__(self, id: _Optional[str] = ..., checksum: _Optional[str] = ..., digest: _Optional[str] = ..., rollout_of: _Optional[str] = ..., same_image: _Optional[str] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., components: _Optional[_Mapping[str, str]] = ..., succeeded: _Optional[bool] = ...) -> None: ...

class RecordRevisionRequest(_message.Message):
    __slots__ = ("service", "digest", "environment", "checksum", "same_image", "request_id", "components", "succeeded")
    class ComponentsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    SAME_IMAGE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    SUCCEEDED_FIELD_NUMBER: _ClassVar[int]
    service: str
    digest: str
    environment: str
    checksum: str
    same_image: str
    request_id: str
    components: _containers.ScalarMap[str, str]
    succeeded: bool
    def __init__(self, service: _Optional[str] = ..., digest: _Optional[str] = ..., environment: _Optional[str] = ..., checksum: _Optional[str] = ..., same_image: _Optional[str] = ..., request_id: _Optional[str] = ..., components: _Optional[_Mapping[str, str]] = ..., succeeded: _Optional[bool] = ...) -> None: ...

class RecordRevisionResponse(_message.Message):
    __slots__ = ("revision", "already_live")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    ALREADY_LIVE_FIELD_NUMBER: _ClassVar[int]
    revision: Revision
    already_live: bool
    def __init__(self, revision: _Optional[_Union[Revision, _Mapping]] = ..., already_live: _Optional[bool] = ...) -> None: ...
