"""Turning a source topic's messages into flat ones for the records topic. It knows no Kafka."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from streamcredal.errors import MAX_MESSAGE_BYTES, InputError, LimitError
from streamcredal.schema.paths import Expression
from streamcredal.service.config import Config
from streamcredal.service.config.records import RETRACT
from streamcredal.service.config.sources import SourceTopic
from streamcredal.service.decoding.fields import FieldReader, flat_message
from streamcredal.service.messages import DeadLetter, Message
from streamcredal.service.refusals import RefusalGuard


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
        self._guard = RefusalGuard(
            config.service.stop_when_refused,
            f"messages of the source {source.topic}",
            "Mend its format or its paths, or skip what is not wanted with `where`",
        )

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
                    self._guard.accepted()
            except InputError as error:
                result.dead_letters.append(DeadLetter.of(message, error, dead_letter_bytes))
                if halt := self._guard.refused(error.reason):
                    raise halt from None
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
