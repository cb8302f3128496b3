"""Putting messages on the records topic: a file's rows, or dead letters whose cause is mended."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any, TypeVar

import msgspec
from kafka import OffsetAndMetadata, TopicPartition

from streamcredal.errors import ServiceError
from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.bookmarks import Bookmarks
from streamcredal.service.kafka.clients import Clients, Outbox, connect, partitions_of
from streamcredal.service.kafka.transactions import TransactionalProducer
from streamcredal.service.kafka.watchdog import Vitals, watch
from streamcredal.service.messages import DeadLetter

_AT_ONCE = 5000  # nothing else bounds kafka-python's send buffer

Result = TypeVar("Result")


def replay(
    config: Config,
    messages: Iterable[tuple[bytes, bytes]],
    rate: float | None = None,
    partitions: int = 1,
) -> int:
    """Send (key, value) pairs, at most `rate` a second, making the topic if need be."""
    with connect(config.kafka) as clients:
        topics.create(clients, config.kafka.records, partitions)
        producer, count, started = clients.producer(), 0, time.monotonic()
        outbox = Outbox(producer, config.kafka.patience_seconds)
        try:
            for count, message in enumerate(messages, 1):
                outbox.send(config.kafka.records, [message])
                ahead = started + count / rate - time.monotonic() if rate else 0
                if ahead > 0 or count % _AT_ONCE == 0:
                    outbox.confirm()
                if rate and ahead > 0:
                    time.sleep(max(started + count / rate - time.monotonic(), 0))
            outbox.confirm()
        finally:
            producer.close(timeout=0)
    return count


class _DeadLetters:
    """The dead-letter topic. Each reason has its own place, so that mending one skips no other."""

    def __init__(self, clients: Clients, vitals: Vitals) -> None:
        self._clients, self._vitals = clients, vitals
        topic = topics.require(clients, "dead_letters")
        self._name = topic.name
        self._partitions = partitions_of(topic.name, range(topic.partitions))
        self._bookmarks = Bookmarks(clients, self._carry_on)

    def count(self) -> Counter[str]:
        self._bookmarks.refresh()
        places: dict[str, dict[int, int]] = {}
        counts: Counter[str] = Counter()
        for record in self._read():
            reason = record.key.decode()
            if reason not in places:
                if self._not_bookmarked(reason):
                    self._take_over(reason).close()
                places[reason] = self._places(reason)
            if record.offset >= places[reason][record.partition]:
                counts[reason] += 1
        return counts

    def resend(self, reason: str) -> tuple[int, int]:
        with closing(self._take_over(reason)) as producer:
            places, key, resent = self._places(reason), reason.encode(), 0
            unsent = [r for r in self._read() if r.key == key and r.offset >= places[r.partition]]
            for start in range(0, len(unsent), _AT_ONCE):
                self._carry_on()
                resent += self._send_back(producer, unsent[start : start + _AT_ONCE], reason)
        return resent, len(unsent) - resent

    def _carry_on(self) -> None:
        if not self._vitals.still_wanted():
            raise ServiceError("stopped before the end; the same command carries on from here")

    def _group(self, reason: str) -> str:
        return f"{self._clients.settings.group}.resend.{reason}"

    def _read(self) -> Iterable[Any]:
        starts = dict.fromkeys(self._partitions, 0)
        return self._clients.read_to_end(self._clients.consumer(), starts, self._carry_on)

    def _places(self, reason: str) -> dict[int, int]:
        """Return the offset of each partition before which this reason's letters were sent."""
        group = self._group(reason)
        places = {p.partition: self._bookmarks.get(group, p) or 0 for p in self._partitions}
        committed = self._clients.group_offsets(group, self._name)
        return places | {number: place.offset for number, place in committed.items()}

    def _not_bookmarked(self, reason: str) -> dict[Any, Any]:
        """Return the offsets that only the group has, as an earlier release left them."""
        group, places = self._group(reason), self._places(reason)
        return {
            p: OffsetAndMetadata(places[p.partition])
            for p in self._partitions
            if places[p.partition] and self._bookmarks.get(group, p) is None
        }

    def _take_over(self, reason: str) -> TransactionalProducer:
        """Fence a resend running elsewhere, which must then stop, and make its place last."""
        self._bookmarks.prepare()
        producer = TransactionalProducer(self._clients, self._group(reason))
        try:
            self._bookmarks.refresh()
            if offsets := self._not_bookmarked(reason):
                producer.begin()
                producer.commit(offsets, self._group(reason), self._bookmarks)
        except BaseException:
            producer.close()
            raise
        return producer

    def _send_back(self, producer: TransactionalProducer, records: list[Any], reason: str) -> int:
        """Send the whole ones of some dead letters in one transaction, and return their number."""
        producer.begin()
        resent, offsets = 0, {}
        for record in records:
            letter = msgspec.json.decode(record.value, type=DeadLetter)
            key, value = letter.original()
            if not letter.truncated and (key or value is not None):
                producer.send(letter.topic, [(key, value)], letter.partition)
                resent += 1
            place = TopicPartition(record.topic, record.partition)
            offsets[place] = OffsetAndMetadata(record.offset + 1)
        producer.commit(offsets, self._group(reason), self._bookmarks)
        return resent


def _watched(config: Config, task: Callable[[_DeadLetters], Result]) -> Result:
    """Run a task under the watchdog, since a commit waits for ever if the broker is gone."""
    vitals, results = Vitals(threading.Event()), []
    watch(lambda clients: results.append(task(_DeadLetters(clients, vitals))), vitals, config.kafka)
    return results[0]


def dead_letter_counts(config: Config) -> Counter[str]:
    """Count, by reason, the dead letters that have not been sent back."""
    return _watched(config, _DeadLetters.count)


def resend(config: Config, reason: str) -> tuple[int, int]:
    """Send each dead letter of a reason back to its partition, once.

    Return how many were sent, and how many could not be because they were cut short.
    """
    return _watched(config, lambda letters: letters.resend(reason))
