"""Copying chosen replies to another topic, exactly once."""

import logging
import threading
import uuid
from collections.abc import Callable
from typing import Any

from kafka import OffsetAndMetadata
from kafka.errors import AuthorizationError, KafkaError, OffsetOutOfRangeError

from streamcredal.errors import ServiceError
from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients, confirm, connect, discard, partitions_of
from streamcredal.service.kafka.membership import Assignment, Membership
from streamcredal.service.kafka.watchdog import Vitals, watch

log = logging.getLogger("streamcredal")


def route(
    config: Config, topic: str, wanted: Callable[[bytes], bool], stop: threading.Event | None = None
) -> None:
    """Copy the `wanted` replies to `topic`, which also names the consumer group, until stopped."""
    vitals = Vitals(stop or threading.Event())

    def work() -> None:
        with connect(config.kafka) as clients:
            source = topics.wait_for(clients, "predictions", vitals.still_wanted)
            topics.create(clients, topic, source.partitions)
            _Router(clients, source, topic, wanted, vitals).run()

    watch(work, vitals, config.kafka)


class _Router:
    def __init__(
        self,
        clients: Clients,
        source: topics.Topic,
        topic: str,
        wanted: Callable[[bytes], bool],
        vitals: Vitals,
    ) -> None:
        self._clients, self._source, self._topic = clients, source, topic
        self._wanted, self._vitals = wanted, vitals
        self._consumer = clients.consumer(group_id=topic)
        self._membership = Membership(self._consumer, source.name)

    def run(self) -> None:
        transactional_id = f"{self._topic}.{uuid.uuid4().hex}"
        while not self._vitals.stop.is_set():
            producer = self._clients.producer(transactional_id)
            try:
                self._copy(producer)
            except AuthorizationError:
                raise
            except OffsetOutOfRangeError:
                raise ServiceError(
                    f"replies in {self._source.name} were deleted before they were routed; delete "
                    f"the consumer group {self._topic} to go on without them"
                ) from None
            except KafkaError as error:
                log.warning("Going back to the last commit after %s", type(error).__name__)
            finally:
                discard(producer)

    def _copy(self, producer: Any) -> None:
        resumed: Assignment | None = None
        while not self._vitals.stop.is_set():
            polled, assignment = self._consumer.poll(timeout_ms=500), self._membership.current
            if assignment is not None and assignment is not resumed:
                self._resume(assignment)
                resumed = assignment
            elif assignment is not None and polled:
                producer.begin_transaction()
                chosen = [
                    r for records in polled.values() for r in records if self._wanted(r.value)
                ]
                sent = [producer.send(self._topic, record.value, record.key) for record in chosen]
                confirm(producer, sent, self._clients.settings.patience_seconds)
                offsets = {p: OffsetAndMetadata(polled[p][-1].offset + 1) for p in polled}
                producer.send_offsets_to_transaction(offsets, assignment.generation)
                producer.commit_transaction()
            else:
                topics.check_unchanged(self._clients, {"predictions": self._source})
            self._vitals.beat()

    def _resume(self, assignment: Assignment) -> None:
        owned = partitions_of(self._source.name, assignment.partitions)
        for partition, first in self._clients.offsets(owned, end=False).items():
            # Under read_committed this waits for an open transaction's offsets.
            committed = self._consumer.committed(partition, timeout_ms=30_000)
            self._membership.resume(partition.partition, first if committed is None else committed)
