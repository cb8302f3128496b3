"""A message as flat fields and an id, whatever its topic's format and paths."""

from typing import Any

import msgspec

from streamcredal.errors import MAX_MESSAGE_BYTES, InputError, LimitError
from streamcredal.schema.ids import id_key
from streamcredal.schema.json_objects import read_object
from streamcredal.schema.paths import Paths
from streamcredal.service.config.shape import Shape
from streamcredal.service.decoding import decoder_for

# The first field of what the service itself puts on the records topic. Such a message is flat
# JSON, however the topic's other messages are shaped.
ORIGIN = "streamcredal_origin"
_OWN_START = f'{{"{ORIGIN}":'.encode()


def flat_message(origin: str, fields: dict[str, Any]) -> bytes:
    return msgspec.json.encode({ORIGIN: origin} | fields)


class FieldReader:
    """Reads the messages of one topic."""

    def __init__(self, shape: Shape, id_field: str) -> None:
        self._id, self._shape, self._is_flat_json = id_field, shape, shape.is_flat_json
        self._decode, self._paths = decoder_for(shape), Paths(shape.paths)

    def read(self, raw: bytes | None) -> dict[str, Any]:
        raw = _checked(raw)
        if self._is_flat_json or raw.startswith(_OWN_START):
            return read_object(raw)
        return self.flatten(self._decode(raw))

    def decode(self, raw: bytes | None) -> dict[str, Any]:
        return self._decode(_checked(raw))

    def flatten(self, record: dict[str, Any]) -> dict[str, Any]:
        fields = self._paths.flat(record)
        if self._shape.ignores_nulls:
            return {name: value for name, value in fields.items() if value is not None}
        return fields

    def identify(self, fields: dict[str, Any], message_key: bytes | None) -> tuple[Any, str]:
        """Return the id as it was written, and as it is compared."""
        identifier = fields.get(self._id)
        key = id_key(identifier)
        if key is None and message_key and self._can_be_an_id(message_key):
            identifier = message_key.decode()
            key = id_key(identifier)
        if key is None:
            raise InputError(f"the field {self._id!r} must hold the case's id", "missing_id")
        return identifier, key

    def _can_be_an_id(self, message_key: bytes) -> bool:
        """Where the id has a path, the key may name something else, such as one result."""
        is_text = message_key.isascii() and not message_key.startswith(b"\0")  # as Avro does
        return is_text and self._id not in self._shape.paths


def _checked(raw: bytes | None) -> bytes:
    if raw is None:
        raise InputError("the message has no value", "tombstone")
    if len(raw) > MAX_MESSAGE_BYTES:
        raise LimitError(f"the message is over {MAX_MESSAGE_BYTES:,} bytes, the limit")
    return raw
