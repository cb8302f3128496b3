"""The source topics, and the forwarder's lasting record of its place in each."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from kafka import TopicPartition, errors

from streamcredal.errors import ServiceError
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients
from streamcredal.service.kafka.topics import Topic
from streamcredal.service.kafka.transactions import TransactionalProducer

log = logging.getLogger("streamcredal")


def existing(clients: Clients, names: Iterable[str]) -> dict[str, Topic]:
    found = {}
    for topic in clients.ask(clients.admin.describe_topics, list(names)):
        name, error = topic["name"], errors.for_code(topic["error_code"])
        if error not in (errors.NoError, errors.UnknownTopicOrPartitionError):
            raise error(name)
        if error is errors.NoError:
            found[name] = Topic(name, str(topic["topic_id"]), len(topic["partitions"]))
    return found


def wait_for_sources(
    clients: Clients, names: Collection[str], keep_waiting: Callable[[], bool]
) -> dict[str, Topic]:
    deadline, announced = time.monotonic() + clients.settings.patience_seconds, False
    while len(found := existing(clients, names)) < len(names):
        absent = next(name for name in names if name not in found)
        if not keep_waiting() or time.monotonic() > deadline:
            raise ServiceError(f"the source topic {absent} does not exist; check its name")
        if not announced:
            log.info("Waiting for the source topic %s to be created", absent)
            announced = True
        time.sleep(0.2)
    return found


class Places:
    """The next offset of each source partition, in a compacted topic.

    It repeats the group's offsets, in the same transactions, because the broker drops those once
    the service has been stopped for a week.
    """

    def __init__(self, clients: Clients, name: str, sources: Mapping[str, Topic]) -> None:
        self._clients, self._sources = clients, sources
        if not existing(clients, [name]):
            topics.create(clients, name, 1, role="state")  # compacted as that is
        self.topic = wait_for_sources(clients, [name], lambda: True)[name]
        if topics.setting(clients, self.topic, "cleanup.policy") != "compact":
            raise ServiceError(
                f"the topic {name} needs cleanup.policy=compact, or it would lose the places "
                "reached in the sources"
            )
        self._reader = clients.consumer()

    def read(self, partitions: Iterable[Any], on_progress: Callable[[], object]) -> dict[Any, int]:
        start = {TopicPartition(self.topic.name, 0): 0}
        stored = {
            r.key: r.value for r in self._clients.read_to_end(self._reader, start, on_progress)
        }
        return {p: int(stored[self._key(p)]) for p in partitions if self._key(p) in stored}

    def write(self, producer: TransactionalProducer, offsets: Mapping[Any, int]) -> None:
        entries = [(self._key(p), str(offset).encode()) for p, offset in offsets.items()]
        producer.send(self.topic.name, entries, 0)

    def _key(self, partition: Any) -> bytes:
        """A topic that is made anew under an old name has another id, and is read afresh."""
        topic = self._sources[partition.topic]
        return f"{topic.name}/{topic.id}/{partition.partition}".encode()
