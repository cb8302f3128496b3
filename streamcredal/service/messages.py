"""Reading a message, and writing the dead letter of one that is refused."""

import base64
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any, Protocol

import msgspec

from streamcredal.classifiers.interface import Model
from streamcredal.errors import InputError, LimitError
from streamcredal.schema.censoring import is_censored
from streamcredal.schema.labels import NEW_CLASS, NO_LABEL, Labels
from streamcredal.schema.values import MISSING_WORDS, plain
from streamcredal.schema.vocabulary import Vocabulary
from streamcredal.service.config.records import RETRACT, RecordFields
from streamcredal.service.decoding.fields import FieldReader
from streamcredal.service.numeric_text import NumericText

MAX_VALUE_LENGTH = 1000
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
        absent or missing) to one of features. Only those that the configuration lists are learnt.
        If it raises on a censored input such as "<5", it is called again with None there.
    """

    inputs: Collection[str]
    transform: Callable[[dict[str, Any]], Mapping[str, Any]] | Any

    def derive(self, inputs: dict[str, Any]) -> dict[str, Any]:
        transform = getattr(self.transform, "transform_one", self.transform)
        try:
            return dict(transform(inputs))
        except Exception as error:  # the user's code, on one record: the stream goes on
            if bounds := [name for name, value in inputs.items() if is_censored(value)]:
                return self.derive(inputs | dict.fromkeys(bounds))
            raise InputError(
                f"deriving features raised {type(error).__name__}", "derivation_failed"
            ) from None


class Case(msgspec.Struct, gc=False):
    """What a message says."""

    id: Any
    key: str  # the id as it is compared: 7, 7.0 and "7" are one
    label: int  # a position among the configured classes, or NO_LABEL
    fields: dict[str, Any]
    has_features: bool  # even if all are missing
    is_label_alone: bool  # it has a label, and no feature with a value
    retract: bool
    censored: tuple[str, ...] = ()  # numeric features sent as a bound, such as "<5"
    unreadable: tuple[str, ...] = ()  # or as other text, which is None in `fields`


class Reader:
    """Reads messages by the model's own rules."""

    def __init__(self, records: RecordFields, model: Model) -> None:
        self._records, self._rules = records, model.rules
        self._features = list(records.features)
        self._feature_set = frozenset(self._features)
        self._ever_used = {*self._features, *records.retired}
        self._fields = FieldReader(records, records.id)
        self._numeric_text = NumericText(records.numeric, model.rules)
        self._may_expand = not records.is_flat_json
        self._labels = Labels(model.labels, declared=True, rules=model.rules)
        self._declared = {
            name: Vocabulary(name, values, model.rules)
            for name, values in records.nominal.items()
            if values
        }

    def read(self, message: Message) -> Case:
        fields = self._fields.read(message.value)
        identifier, key = self._fields.identify(fields, message.key)
        label = self._label(fields.get(self._records.target))
        retract = fields.get(RETRACT) or False
        if not isinstance(retract, bool):  # or the record would be learnt rather than forgotten
            raise InputError(f"the field {RETRACT!r} must be true or false", "invalid_value")
        is_label_alone = label != NO_LABEL and not self._has_any_value(fields)
        if is_label_alone:  # a sender with a schema writes null in every field that it lacks
            has_features = any(fields[name] is not None for name in fields.keys() & self._ever_used)
        else:
            has_features = not self._feature_set.isdisjoint(fields)
            is_label_alone = not has_features
        if self._may_expand or len(message.value or b"") > MAX_VALUE_LENGTH:
            self._check_lengths(fields)
        censored, unreadable = self._numeric_text.clear(fields)
        return Case(
            identifier,
            key,
            label,
            fields,
            has_features,
            is_label_alone,
            retract,
            censored,
            unreadable,
        )

    def record_of(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Return the configured features that have a value, which alone are ever stored."""
        record, has_marks = {}, bool(self._rules.missing)
        for name in self._features:
            value = fields.get(name)
            if type(value) is float:  # the usual values pass without a call of ours
                is_usual = isfinite(value)
            elif type(value) is str:
                is_usual = value.strip() not in MISSING_WORDS
            else:
                is_usual = type(value) is int
            if is_usual and not has_marks:
                record[name] = value
            elif value is not None and not self._is_missing(name, value):
                record[name] = plain(value)
        return record

    def _is_missing(self, name: str, value: Any) -> bool:
        if value is None or not self._rules.is_missing(value):
            return value is None
        return name not in self._declared or self._declared[name].text_of(value) is None

    def _has_any_value(self, fields: dict[str, Any]) -> bool:
        for name in self._features:
            if name in fields and not self._is_missing(name, fields[name]):
                return True
        return False

    def _check_lengths(self, fields: dict[str, Any]) -> None:
        for name, declared in self._records.nominal.items():
            if not declared and len(str(fields.get(name))) > MAX_VALUE_LENGTH:
                raise LimitError(f"feature {name!r} is over {MAX_VALUE_LENGTH:,} characters long")

    def _label(self, label: Any) -> int:
        code = self._labels.code(label)
        if code == NEW_CLASS:
            raise InputError(
                f"the field {self._records.target!r} is not one of the configured classes",
                "unknown_class",
            )
        return code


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

    def encoded(self) -> tuple[bytes, bytes]:
        """Return the letter's own key and value."""
        return self.reason.encode(), msgspec.json.encode(self)

    def original(self) -> tuple[bytes | None, bytes | None]:
        """Return the refused message's key and value."""
        key = self.key_base64 and base64.b64decode(self.key_base64)
        if self.message_base64 is not None:
            return key or None, base64.b64decode(self.message_base64)
        return key or None, None if self.message is None else self.message.encode()
