"""Forwarding the source topics to the records topic, exactly once."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from kafka import OffsetAndMetadata

from streamcredal.errors import MAX_MESSAGE_BYTES, ServiceError
from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import LARGEST_MESSAGE, Clients, partition_for
from streamcredal.service.kafka.transactions import TransactionLoop
from streamcredal.service.kafka.watchdog import Vitals
from streamcredal.service.sources import Translated, Translator

log = logging.getLogger("streamcredal")

_FRAMING_BYTES = 2048  # room for the key and the batch's header


class Forwarder(TransactionLoop):
    def __init__(
        self,
        config: Config,
        clients: Clients,
        vitals: Vitals,
        translators: Mapping[str, Translator],
    ) -> None:
        self._translators = translators
        found = topics.existing_soon(clients, translators, vitals.still_wanted)
        self._sources = {topic.name: topic for topic in found}
        if absent := [name for name in translators if name not in self._sources]:
            raise ServiceError(f"the source topic {absent[0]} does not exist; check its name")
        # With a state topic, a missing records topic is a loss that a new one would hide.
        if not topics.describe(clients, "records", "state"):
            partitions = max(source.partitions for source in self._sources.values())
            topics.create(clients, config.kafka.records, partitions)
        self._topics = topics.prepare(clients, vitals.still_wanted)
        for_records, for_letters = (
            int(topics.setting(clients, self._topics[role], "max.message.bytes"))
            for role in ("records", "dead_letters")
        )
        self._message_bytes = min(for_records - _FRAMING_BYTES, MAX_MESSAGE_BYTES)
        self._letter_bytes = min(for_letters, LARGEST_MESSAGE)
        self._has_skipped: set[str] = set()
        super().__init__(clients, vitals, config.forwarding_group, list(translators))

    def _restore(self, partitions: list[Any]) -> None:
        super()._restore(partitions)
        log.info("Forwarding partitions %s", [f"{p.topic}/{p.partition}" for p in partitions])

    def _process(self, polled: dict[Any, list[Any]]) -> None:
        done = {}
        for partition, messages in polled.items():
            translate = self._translators[partition.topic].translate
            done[partition] = translate(messages, self._message_bytes, self._letter_bytes)
        if done:
            self._write(done, {p: messages[-1].offset + 1 for p, messages in polled.items()})

    def _housekeep(self, partitions: list[Any]) -> None:
        self._note_lag(self._positions(partitions))

    def _write(self, done: dict[Any, Translated], offsets: dict[Any, int]) -> None:
        records, letters = self._topics["records"], self._topics["dead_letters"]
        producer = self._begin()
        for source, translated in done.items():
            by_partition = defaultdict(list)
            for key, value in translated.messages:
                by_partition[partition_for(key, records.partitions)].append((key, value))
            for partition, messages in by_partition.items():
                producer.send(records.name, messages, partition)
            refused = [letter.encoded() for letter in translated.dead_letters]
            producer.send(letters.name, refused, source.partition % letters.partitions)
        self._commit({p: OffsetAndMetadata(offset) for p, offset in offsets.items()})
        for source, translated in done.items():
            self._report(source.topic, translated)

    def _report(self, topic: str, translated: Translated) -> None:
        if reasons := Counter(letter.reason for letter in translated.dead_letters):
            self._vitals.dead_letters.update(reasons)
            log.warning("Dead letters from the source %s: %s", topic, dict(reasons))
        if translated.skipped and topic not in self._has_skipped:
            self._has_skipped.add(topic)
            log.info("Skipping some messages of the source %s, as configured", topic)

    def _check_topics(self) -> None:
        topics.check_unchanged(self._clients, self._topics)
        now = {topic.name: topic for topic in topics.existing(self._clients, *self._sources)}
        for name, source in self._sources.items():
            if name not in now:
                topics.check_not_deleted(self._clients, source)
            elif now[name].id != source.id:
                raise ServiceError(f"the source topic {name} was made anew; start again to read it")
            elif len(self._consumer.partitions_for_topic(name) or ()) < now[name].partitions:
                self._consumer.topics()  # or it would learn of new partitions minutes from now

    def _input_lost(self) -> ServiceError:
        return ServiceError(
            "messages of a source were deleted before they were forwarded, probably by its "
            f"retention. To go on without them, run: {self._skipping_command()}"
        )
