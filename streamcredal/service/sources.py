"""Turning a source topic's messages into flat ones for the records topic. It knows no Kafka."""

from collections import Counter, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from streamcredal.errors import MAX_MESSAGE_BYTES, InputError, LimitError, ServiceError
from streamcredal.schema.paths import Expression
from streamcredal.service.config import Config
from streamcredal.service.config.records import RETRACT
from streamcredal.service.config.sources import SourceTopic
from streamcredal.service.decoding.fields import FieldReader, flat_message
from streamcredal.service.messages import DeadLetter, Message

_JUDGED_MESSAGES = 200


@dataclass
class Translated:
    messages: list[tuple[bytes, bytes]] = field(default_factory=list)  # keyed by id
    dead_letters: list[DeadLetter] = field(default_factory=list)
    skipped: int = 0


class Translator:
    """Reads one source. What a field's value means is left to the worker that gets it."""

    def __init__(self, source: SourceTopic, config: Config, inputs: Collection[str] = ()) -> None:
        self._source, self._id, self._inputs = source, config.records.id, inputs
        self._reader = FieldReader(source, config.records.id)
        self._names = [*config.records.names, *inputs]
        self._where = None if source.where is None else Expression("where", source.where)
        self._refused_share = config.service.stop_when_refused
        self._refusals: deque[str | None] = deque(maxlen=_JUDGED_MESSAGES)

    def translate(
        self,
        messages: Iterable[Message],
        message_bytes: int = MAX_MESSAGE_BYTES,
        dead_letter_bytes: int = 2**22,
    ) -> Translated:
        """Give each message one outcome, within the sizes that the topics take."""
        result = Translated()
        for message in messages:
            try:
                fields = self._wanted_fields(message)
                if fields is None:
                    result.skipped += 1
                else:
                    result.messages.append(self._flat(message, fields, message_bytes))
                    self._refusals.append(None)
            except InputError as error:
                result.dead_letters.append(DeadLetter.of(message, error, dead_letter_bytes))
                self._note_refusal(error.reason)
        return result

    def _wanted_fields(self, message: Message) -> dict[str, Any] | None:
        if message.value is None and self._source.tombstones == "skip":
            return None
        record = self._reader.decode(message.value)
        if self._where and not self._where.holds(record):
            return None
        fields = self._reader.flatten(record)
        return {name: fields[name] for name in self._names if name in fields}

    def _flat(self, message: Message, fields: dict[str, Any], room: int) -> tuple[bytes, bytes]:
        # Whatever a better path could mend is refused here, while the original is at hand.
        fields[self._id], key = self._reader.identify(fields, message.key)
        if not fields.get(RETRACT):
            fields.pop(RETRACT, None)
        if len(fields) == 1:
            raise InputError("the message has none of the configured fields", "no_features")
        for name, value in fields.items():
            if isinstance(value, dict | list) and name not in self._inputs:
                raise InputError(
                    f"the field {name!r} is a list or an object, not a single value; end a path "
                    "that filters a list with `| [0]`",
                    "invalid_value",
                )
        flat = flat_message(f"{message.topic}/{message.partition}/{message.offset}", fields)
        if len(flat) > room:
            raise LimitError(f"the configured fields take over {room:,} bytes, the limit")
        return key.encode(), flat

    def _note_refusal(self, reason: str) -> None:
        self._refusals.append(reason)
        reasons = Counter(filter(None, self._refusals))
        if self._refused_share and reasons.total() >= self._refused_share * _JUDGED_MESSAGES:
            raise ServiceError(
                f"{reasons.total()} of the last {len(self._refusals)} messages of the source "
                f"{self._source.topic} were refused, mostly as {reasons.most_common(1)[0][0]}. "
                "Mend its format or its paths, or skip what is not wanted with `where`; "
                "stop_when_refused = 0 under [service] would make dead letters of them all"
            )
