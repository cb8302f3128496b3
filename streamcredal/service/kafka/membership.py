"""A consumer's place in its group."""

import time
from typing import Any, NamedTuple

from kafka import ConsumerRebalanceListener, TopicPartition
from kafka.errors import RebalanceInProgressError


class Assignment(NamedTuple):
    partitions: list[int]
    generation: Any  # sent with a transaction's offsets, so that the broker refuses a stale member


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Subscribes, and notes each assignment. Its callbacks run on kafka-python's I/O thread."""

    def __init__(self, consumer: Any, topic: str) -> None:
        self._consumer, self._topic = consumer, topic
        self.current: Assignment | None = None
        self._revoked = time.monotonic()
        consumer.subscribe([topic], listener=self)

    @property
    def is_rebalancing(self) -> bool:
        """Whether it has no assignment, but for no longer than the group may take to give one."""
        allowed = self._consumer.config["max_poll_interval_ms"] / 1000
        return self.current is None and time.monotonic() - self._revoked < allowed

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.current, self._revoked = None, time.monotonic()
        # kafka-python 3.0 abandons a rejoin that new metadata set off, if a poll times out during
        # it, and then never fetches again. Its own flag keeps the rejoin due until it is done.
        self._consumer._coordinator.request_rejoin()

    def on_partitions_assigned(self, assigned: Any) -> None:
        partitions = self._consumer.assignment()
        for partition in partitions:  # nothing is fetched until `resume` says from where
            self._consumer.seek(partition, 0)
            self._consumer.pause(partition)
        numbers = sorted(partition.partition for partition in partitions)
        self.current = Assignment(numbers, self._consumer.group_metadata())

    def resume(self, number: int, offset: int) -> None:
        partition = TopicPartition(self._topic, number)
        if partition not in self._consumer.assignment():
            raise RebalanceInProgressError
        self._consumer.seek(partition, offset)
        self._consumer.resume(partition)
