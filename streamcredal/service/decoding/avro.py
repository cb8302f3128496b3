"""Avro in the Schema Registry's framing: a zero byte, a big-endian schema id, then the record."""

import io
import json
import struct
from typing import Any

import fastavro

from streamcredal.errors import InputError
from streamcredal.service.config.shape import Registry
from streamcredal.service.decoding.plain_values import plain_record
from streamcredal.service.decoding.registry import Reference, RegisteredSchema, RegistryClient

_HEADER = struct.Struct(">bi")


class AvroDecoder:
    """Reads each message by the schema that it was written with, so schemas may evolve freely."""

    def __init__(self, settings: Registry) -> None:
        self._registry = RegistryClient(settings)
        self._schemas: dict[int, Any] = {}

    def __call__(self, raw: bytes) -> dict[str, Any]:
        if len(raw) < _HEADER.size or raw[0] != 0:
            raise InputError(
                "the message does not start with a zero byte and a schema id", "invalid_avro"
            )
        _, schema_id = _HEADER.unpack_from(raw)
        if schema_id not in self._schemas:
            self._schemas[schema_id] = self._parsed(self._registry.by_id(schema_id), {}, set())
        body = io.BytesIO(raw[_HEADER.size :])
        try:
            record = fastavro.schemaless_reader(body, self._schemas[schema_id])
        except Exception as error:  # fastavro raises whatever the wrong bytes lead to
            raise _misfit(schema_id, type(error).__name__) from None
        if body.read(1):
            raise _misfit(schema_id, "bytes are left over")
        return plain_record(record)

    def _parsed(self, found: RegisteredSchema, named: dict[str, Any], met: set[Reference]) -> Any:
        """Parse a schema, after adding the types that it refers to to `named`."""
        if found.schema_type not in (None, "AVRO"):
            raise InputError(f"the schema is {found.schema_type:.20}, not Avro", "unknown_schema")
        for reference in found.references or ():
            if reference not in met:
                met.add(reference)
                self._parsed(self._registry.by_reference(reference), named, met)
        try:
            return fastavro.parse_schema(_without_defaults(json.loads(found.schema)), named)
        except Exception as error:
            raise InputError(
                f"the schema cannot be parsed ({type(error).__name__})", "unknown_schema"
            ) from None


def _without_defaults(schema: Any) -> Any:
    """Reading needs no defaults, and registries accept ill-typed ones that fastavro refuses."""
    if isinstance(schema, list):
        return [_without_defaults(item) for item in schema]
    if isinstance(schema, dict):
        return {key: _without_defaults(item) for key, item in schema.items() if key != "default"}
    return schema


def _misfit(schema_id: int, cause: str) -> InputError:
    return InputError(f"the message does not fit schema {schema_id} ({cause})", "invalid_avro")
