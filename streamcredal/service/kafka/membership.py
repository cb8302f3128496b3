"""A consumer's place in its group."""

import time
from typing import Any, NamedTuple

from kafka import ConsumerRebalanceListener
from kafka.errors import RebalanceInProgressError

from streamcredal.service.kafka.internals import keep_rejoining


class Assignment(NamedTuple):
    partitions: list[Any]  # of TopicPartition
    generation: Any  # sent with a transaction's offsets, so that the broker refuses a stale member


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Subscribes, and notes each assignment. Its callbacks run on kafka-python's I/O thread."""

    def __init__(self, consumer: Any, topics: list[str]) -> None:
        self._consumer = consumer
        self.current: Assignment | None = None
        self._revoked = time.monotonic()
        consumer.subscribe(topics, listener=self)

    @property
    def is_rebalancing(self) -> bool:
        """Whether it has no assignment, but for no longer than the group may take to give one."""
        allowed = self._consumer.config["max_poll_interval_ms"] / 1000
        return self.current is None and time.monotonic() - self._revoked < allowed

    def on_partitions_revoked(self, revoked: Any) -> None:
        self.current, self._revoked = None, time.monotonic()
        keep_rejoining(self._consumer)

    def on_partitions_assigned(self, assigned: Any) -> None:
        partitions = self._consumer.assignment()
        for partition in partitions:  # nothing is fetched until `resume` says from where
            self._consumer.seek(partition, 0)
            self._consumer.pause(partition)
        self.current = Assignment(sorted(partitions), self._consumer.group_metadata())

    def resume(self, partition: Any, offset: int) -> None:
        if partition not in self._consumer.assignment():
            raise RebalanceInProgressError
        self._consumer.seek(partition, offset)
        self._consumer.resume(partition)
