"""Putting messages on the records topic: a file's rows, or dead letters whose cause is mended."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from typing import Any

import msgspec
from kafka import OffsetAndMetadata, TopicPartition

from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients, confirm, connect, partitions_of
from streamcredal.service.kafka.transactions import TransactionalProducer
from streamcredal.service.messages import DeadLetter

_AT_ONCE = 5000  # nothing else bounds kafka-python's send buffer


def replay(
    config: Config,
    messages: Iterable[tuple[bytes, bytes]],
    rate: float | None = None,
    partitions: int = 1,
) -> int:
    """Send (key, value) pairs, at most `rate` a second, making the topic if need be."""
    with connect(config.kafka) as clients:
        if not topics.describe(clients, "records"):
            topics.create(clients, config.kafka.records, partitions)
        producer, sent, count, started = clients.producer(), [], 0, time.monotonic()
        try:
            for count, (key, value) in enumerate(messages, 1):
                sent.append(producer.send(config.kafka.records, value, key))
                ahead = started + count / rate - time.monotonic() if rate else 0
                if ahead > 0 or len(sent) == _AT_ONCE:
                    confirm(producer, sent, config.kafka.patience_seconds)
                    sent = []
                if rate and ahead > 0:
                    time.sleep(max(started + count / rate - time.monotonic(), 0))
            confirm(producer, sent, config.kafka.patience_seconds)
        finally:
            producer.close(timeout=0)
    return count


def _resend_group(clients: Clients, reason: str) -> str:
    """Each reason has its own place in the topic, so that mending one skips none of the others."""
    return f"{clients.settings.group}.resend.{reason}"


def _unsent_letters(clients: Clients, only: str | None = None) -> list[Any]:
    topic = topics.require(clients, "dead_letters")
    starts = dict.fromkeys(partitions_of(topic.name, range(topic.partitions)), 0)
    places: dict[str, dict[int, Any]] = {}
    unsent = []
    for record in clients.read_to_end(clients.consumer(), starts):
        reason = record.key.decode()
        if only not in (None, reason):
            continue
        if reason not in places:
            places[reason] = clients.group_offsets(_resend_group(clients, reason), topic.name)
        place = places[reason].get(record.partition)
        if place is None or record.offset >= place.offset:
            unsent.append(record if only else record._replace(value=None))
    return unsent


def dead_letter_counts(config: Config) -> Counter[str]:
    """Count, by reason, the dead letters that have not been sent back."""
    with connect(config.kafka) as clients:
        return Counter(record.key.decode() for record in _unsent_letters(clients))


def resend(config: Config, reason: str) -> tuple[int, int]:
    """Send each dead letter of a reason back to its partition, once.

    Return how many were sent, and how many could not be because they were cut short.
    """
    with connect(config.kafka) as clients:
        group = _resend_group(clients, reason)
        # This fences a resend running elsewhere, which must then stop rather than try again.
        with closing(TransactionalProducer(clients, group)) as producer:
            records, resent = _unsent_letters(clients, reason), 0
            for start in range(0, len(records), _AT_ONCE):
                resent += _send_back(producer, records[start : start + _AT_ONCE], group)
    return resent, len(records) - resent


def _send_back(producer: TransactionalProducer, records: list[Any], group: str) -> int:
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
    producer.commit(offsets, group)
    return resent
