"""Reading a message, and writing the dead letter of one that is refused."""

import base64
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import msgspec

from streamcredal.errors import MAX_MESSAGE_BYTES, InputError, LimitError
from streamcredal.schema.json_objects import read_object
from streamcredal.schema.labels import label_key
from streamcredal.schema.values import is_missing, nominal_value, read_number
from streamcredal.service.config import RETRACT, Records

MAX_ID_LENGTH = 256
_READABLE_BYTES = 2**16  # JSON may spend six bytes on one, so longer messages go in base64


class Message(Protocol):
    @property
    def topic(self) -> str: ...
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...


@dataclass(frozen=True)
class Derivation:
    """Features worked out from a message's own fields before it is classified.

    Parameters
    ----------
    inputs
        The fields that it needs. A message with none of them is left as it is.
    transform
        A function or a stateless river transformer, from a dictionary of the inputs (None where
        absent) to one of features. Only those that the configuration lists are learnt.
    """

    inputs: Collection[str]
    transform: Callable[[dict[str, Any]], Mapping[str, Any]] | Any

    def apply(self, fields: dict[str, Any]) -> None:
        if fields.keys().isdisjoint(self.inputs):
            return
        transform = getattr(self.transform, "transform_one", self.transform)
        try:
            fields.update(transform({name: fields.get(name) for name in self.inputs}))
        except Exception as error:  # the user's code, on one record: the stream goes on
            raise InputError(
                f"deriving features raised {error!r:.300}", "derivation_failed"
            ) from None


class Case(NamedTuple):
    """What a message says."""

    id: Any
    key: str  # the id as it is compared: 7 and "7" are one
    label: int | None  # a position among the configured classes
    fields: dict[str, Any]
    has_features: bool
    retract: bool


class Reader:
    def __init__(self, records: Records, derivation: Derivation | None) -> None:
        self._records, self._derivation = records, derivation
        self._features = frozenset(records.features)
        self._labels = {label_key(label): c for c, label in enumerate(records.classes)}
        self._exact_labels = {label: c for c, label in enumerate(records.classes)}
        numbers = set(map(read_number, records.missing)) - {None}
        self._missing = {*records.missing, *numbers}

    def read(self, message: Message) -> Case:
        raw = message.value
        if raw is None:
            raise InputError("the message has no value", "tombstone")
        if len(raw) > MAX_MESSAGE_BYTES:
            raise LimitError(f"the message is over {MAX_MESSAGE_BYTES:,} bytes, the limit")
        fields = read_object(raw)
        identifier = self._id(fields.get(self._records.id), message.key)
        if self._missing:
            fields = {name: None if self._marks_missing(v) else v for name, v in fields.items()}
        label = self._label(fields.get(self._records.target))
        retract = fields.get(RETRACT) or False
        if not isinstance(retract, bool):  # or the record would be learnt rather than forgotten
            raise InputError(f"the field {RETRACT!r} must be true or false", "invalid_value")
        if self._derivation:
            self._derivation.apply(fields)
        key = (
            nominal_value("id", identifier)
            if type(identifier) is float
            else str(identifier).strip()
        )
        return Case(identifier, key, label, fields, not self._features.isdisjoint(fields), retract)

    def _marks_missing(self, value: Any) -> bool:
        if isinstance(value, str):
            return value.strip() in self._missing or read_number(value) in self._missing
        return type(value) in (int, float) and value in self._missing

    def _id(self, identifier: Any, key: bytes | None) -> Any:
        if type(identifier) is int and abs(identifier) < 2**64:
            return identifier
        if identifier is None and key and key.isascii():
            identifier = key.decode()
        if type(identifier) not in (str, int, float) or not str(identifier).strip():
            raise InputError(
                f"the field {self._records.id!r} must hold the case's id", "missing_id"
            )
        if len(str(identifier)) > MAX_ID_LENGTH:
            raise LimitError(f"the id is longer than {MAX_ID_LENGTH} characters, the limit")
        return identifier

    def _label(self, label: Any) -> int | None:
        if not isinstance(label, list | dict):
            if label in self._exact_labels:
                return self._exact_labels[label]
            if is_missing(label):
                return None
            if label_key(label) in self._labels:
                return self._labels[label_key(label)]
        raise InputError(
            f"the field {self._records.target!r} is not one of the configured classes",
            "unknown_class",
        )


class DeadLetter(msgspec.Struct, tag="dead_letter", tag_field="event", omit_defaults=True):
    """A refused message, whole, with the reason and where it came from."""

    reason: str
    detail: str
    topic: str
    partition: int
    offset: int
    message: str | None = None
    message_base64: str | None = None
    key_base64: str | None = None
    truncated: bool = False

    @classmethod
    def of(cls, message: Message, error: InputError, room: int) -> "DeadLetter":
        """Make a letter that encodes to at most `room` bytes."""
        source = message.topic, message.partition, message.offset
        letter = cls(error.reason, str(error)[:1000], *source)
        raw, key = message.value, message.key or b""
        most = (room - 8192) * 3 // 4
        letter.truncated = len(raw or b"") + len(key) > most
        if key:
            key = key[: most // 2] if letter.truncated else key
            letter.key_base64 = base64.b64encode(key).decode()
        if raw is None:
            return letter
        text = raw[: min(_READABLE_BYTES, (most - len(key)) // 6)].decode(errors="ignore")
        if text.encode() == raw:
            letter.message = text
        else:
            letter.message_base64 = base64.b64encode(raw[: most - len(key)]).decode()
        return letter

    def original(self) -> tuple[bytes | None, bytes | None]:
        """Return the refused message's key and value."""
        key = self.key_base64 and base64.b64decode(self.key_base64)
        if self.message_base64 is not None:
            return key or None, base64.b64decode(self.message_base64)
        return key or None, None if self.message is None else self.message.encode()
