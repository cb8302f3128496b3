"""A lasting copy of a consumer group's offsets.

Kafka drops the offsets of a group that has been idle for a week, after which everything would be
sent again. So each commit also writes them to a compacted topic, in the same transaction. The
group's own offsets come first while they exist, so that Kafka's tools can still move them.
"""

from collections.abc import Callable, Mapping
from typing import Any

from kafka import TopicPartition

from streamcredal.errors import ServiceError
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients


class Bookmarks:
    """How far groups have read some topics. One entry is keyed `group/topic/topic id/partition`.

    With the topic's id in it, a topic that is deleted and made again is read from its start.
    """

    def __init__(self, clients: Clients, on_progress: Callable[[], object]) -> None:
        self._clients, self._on_progress = clients, on_progress
        self.topic = clients.settings.topic("bookmarks")
        self._reader = clients.consumer()
        self._stored: dict[bytes, int] = {}
        self._read_up_to = 0
        self._topic_ids: dict[str, str] = {}

    def prepare(self) -> None:
        """Make the topic if it is missing. This must come before any entry is written."""
        topics.require_compaction(
            self._clients, topics.create(self._clients, self.topic, 1, "bookmarks")
        )

    def refresh(self) -> None:
        """Read what has been committed since the last call."""
        self._topic_ids = {}
        if not topics.describe(self._clients, "bookmarks"):
            return
        starts = {TopicPartition(self.topic, 0): self._read_up_to}
        for record in self._clients.read_to_end(self._reader, starts, self._on_progress):
            if record.value is None:
                self._stored.pop(record.key, None)
            elif record.value.isdigit():
                self._stored[record.key] = int(record.value)
            else:
                raise ServiceError(
                    f"the topic {self.topic} holds something other than offsets; set bookmarks "
                    "under [kafka] to a topic that nothing else writes to"
                )
            self._read_up_to = record.offset + 1

    def get(self, group: str, partition: Any) -> int | None:
        """Return the next offset to read as of the last `refresh`, if there is one."""
        return self._stored.get(self._key(group, partition))

    def entries(self, group: str, offsets: Mapping[Any, Any]) -> list[tuple[bytes, bytes]]:
        """Return what to send to partition 0 of `topic` in the transaction of these offsets."""
        return [(self._key(group, p), b"%d" % place.offset) for p, place in offsets.items()]

    def _key(self, group: str, partition: Any) -> bytes:
        name = partition.topic
        if name not in self._topic_ids:
            self._topic_ids[name] = topics.await_visible(self._clients, name).id
        return f"{group}/{name}/{self._topic_ids[name]}/{partition.partition}".encode()
