"""The API as OpenAPI, from its descriptors and their comments."""

from typing import Any

from google.protobuf import descriptor_pb2

Field = descriptor_pb2.FieldDescriptorProto
Schema = dict[str, Any]

_PACKAGE = ".releasegate.v1."
_SCALARS: dict[int, Schema] = {
    Field.TYPE_STRING: {"type": "string"},
    Field.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
    Field.TYPE_BOOL: {"type": "boolean"},
    Field.TYPE_DOUBLE: {"type": "number"},
    Field.TYPE_INT32: {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1},
    Field.TYPE_UINT32: {"type": "integer", "minimum": 0, "maximum": 2**32 - 1},
    Field.TYPE_INT64: {"type": "integer", "format": "int64"},
}
_ERROR = {
    "type": "object",
    "required": ["code", "message"],
    "properties": {"code": {"type": "string"}, "message": {"type": "string"}},
}


def openapi(files: descriptor_pb2.FileDescriptorSet) -> Schema:
    schemas, paths = _Schemas(files), {}
    file = next(file for file in files.file if file.service)
    comments, service = _comments(file), file.service[0]
    for index, method in enumerate(service.method):
        paths[f"/{file.package}.{service.name}/{method.name}"] = {
            "post": {
                "operationId": method.name,
                "description": comments[6, 0, 2, index],
                "requestBody": {"required": True, **_json(schemas.reference(method.input_type))},
                "responses": {
                    "200": {"description": "The answer.", **_json(schemas.reference(method.output_type))},
                    "default": {"$ref": "#/components/responses/Error"},
                },
            }
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Release gate", "version": "1", "description": "A request may also use lowerCamelCase."},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": {"description": "Why the call failed.", **_json(_ERROR)}},
            "schemas": dict(sorted(schemas.used.items())),
        },
    }


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


def _comments(file: descriptor_pb2.FileDescriptorProto) -> dict[tuple[int, ...], str]:
    return {tuple(place.path): " ".join(place.leading_comments.split()) for place in file.source_code_info.location}


class _Schemas:
    """Only those of the messages that a call reaches."""

    def __init__(self, files: descriptor_pb2.FileDescriptorSet) -> None:
        self.used: dict[str, Schema] = {}
        self._enums: dict[str, list[str]] = {}
        self._messages: dict[str, tuple[descriptor_pb2.DescriptorProto, dict[str, str]]] = {}
        for file in files.file:
            comments = _comments(file)
            self._enums |= {_PACKAGE + enum.name: [value.name for value in enum.value] for enum in file.enum_type}
            for index, message in enumerate(file.message_type):
                self._add(_PACKAGE + message.name, message, comments, (4, index))

    def _add(
        self,
        name: str,
        message: descriptor_pb2.DescriptorProto,
        comments: dict[tuple[int, ...], str],
        path: tuple[int, ...],
    ) -> None:
        said = {field.name: comments.get((*path, 2, index), "") for index, field in enumerate(message.field)}
        self._messages[name] = message, said
        for index, inner in enumerate(message.nested_type):
            self._add(f"{name}.{inner.name}", inner, comments, (*path, 3, index))

    def reference(self, type_name: str) -> Schema:
        name, (message, comments) = type_name.removeprefix(_PACKAGE), self._messages[type_name]
        if name not in self.used:
            self.used[name] = {"type": "object", "additionalProperties": False}
            self.used[name]["properties"] = {
                field.name: self._of_field(field) | ({"description": said} if (said := comments[field.name]) else {})
                for field in message.field
            }
        return {"$ref": f"#/components/schemas/{name}"}

    def _of_field(self, field: Field) -> Schema:
        if field.type_name == ".google.protobuf.Timestamp":
            schema: Schema = {"type": "string", "format": "date-time"}
        elif field.type == Field.TYPE_ENUM:
            schema = {"type": "string", "enum": self._enums[field.type_name]}
        elif field.type != Field.TYPE_MESSAGE:
            schema = _SCALARS[field.type]
        elif (message := self._messages[field.type_name][0]).options.map_entry:
            return {"type": "object", "additionalProperties": self._of_field(message.field[1])}
        else:
            schema = self.reference(field.type_name)
        return {"type": "array", "items": schema} if field.label == Field.LABEL_REPEATED else schema
