"""Everything that reaches past kafka-python's public interface.

pyproject.toml bounds its version for the sake of this file, and test_internals.py fails if one of
these names moves.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaError, for_code

KeyAndValue = tuple[bytes | None, bytes | None]


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _contains_abort_marker(self, batch: Any) -> bool:
        try:
            return bool(super()._contains_abort_marker(batch))
        except StopIteration:
            return False


class Consumer(KafkaConsumer):  # type: ignore[misc]
    """A consumer that reads past a transaction's marker after compaction has emptied it."""

    def __init__(self, *topics: str, **options: Any) -> None:
        super().__init__(*topics, **options)
        self._fetcher.PartitionRecords = _PartitionRecords


class Producer(KafkaProducer):  # type: ignore[misc]
    """A producer that closes even when it holds messages that it cannot send.

    kafka-python's raises instead, and leaves its thread running. It also closes itself when it is
    collected and when Python exits, where that error would be printed with a traceback.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # A flush fails with UnknownError if a batch that is too large is split, hiding the cause.
        self._sender._can_split = lambda *_: False

    def send_to(self, place: TopicPartition, messages: Sequence[KeyAndValue]) -> Iterator[Any]:
        """Send to one partition, and give a future for the first message of each batch.

        A batch is written whole or not at all, so the rest need no futures. Nor do they need the
        checks of the topic, the size and the transaction, which take most of the time of `send`.
        """
        sent = 0
        while sent < len(messages):
            key, value = messages[sent]
            yield self.send(place.topic, value, key, None, place.partition)
            sent = self._fill_batch(place, messages, sent + 1)

    def _fill_batch(
        self, place: TopicPartition, messages: Sequence[KeyAndValue], first: int
    ) -> int:
        """Add messages to the latest one's batch, and return the index of the first left over."""
        with self._accumulator._tp_lock(place):
            if not (unsent := self._accumulator._batches[place]):
                return first
            append, now = unsent[-1].records.append, int(time.time() * 1000)
            for index in range(first, len(messages)):
                if append(now, *messages[index]) is None:  # it is full, or was tried already
                    return index
        return len(messages)

    def close(self, *arguments: Any, **options: Any) -> None:
        try:
            super().close(*arguments, **options)
        except KafkaError:
            self._sender.force_close()
            self._closed = True


class AdminClient(KafkaAdminClient):  # type: ignore[misc]
    """An admin client that leaves no thread or socket behind when it cannot connect."""

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except KafkaError:
            if hasattr(self, "_client"):  # a refused setting fails before there is one
                self._client.close()
            raise

    def forget_brokers(self) -> None:
        """Find out afresh which broker does what: kafka-python would ask a dead one for ever."""
        self._controller_id = None
        self._manager.cluster._coordinators.clear()
        self._manager.cluster.request_update()

    @classmethod
    def _describe_configs_process_responses(cls, responses: Any, *arguments: Any) -> Any:
        """Raise a topic's error, which kafka-python passes off as a topic without settings."""
        for response in responses:
            for result in response.results:
                if result.error_code:
                    raise for_code(result.error_code)(result.resource_name)
        return super()._describe_configs_process_responses(responses, *arguments)


def keep_rejoining(consumer: Any) -> None:
    """Keep a rejoin of the group due until it is done.

    kafka-python 3.0 abandons a rejoin that new metadata set off, if a poll times out during it,
    and then never fetches again.
    """
    consumer._coordinator.request_rejoin()
