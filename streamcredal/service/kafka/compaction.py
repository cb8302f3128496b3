"""Getting quiet partitions compacted, so that what was removed from them really goes.

Kafka never compacts a partition's newest segment, and starts another only when a message comes
after `max.compaction.lag.ms`. So a partition that has gone quiet is sent an empty message.
"""

import time
from collections.abc import Iterable
from typing import Any

from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients, partitions_of

# A tombstone that the readers of every format pass over: blocks of ids are numbered from 1.
FILLER = b"ids/0", None
_LOOKS_IN_A_LAG = 32


class QuietPartitions:
    """Finds the partitions of the state and waiting topics that are due a `FILLER`."""

    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        known = topics.describe(clients, *topics.ERASABLE).values()
        self._names = [topic.name for topic in known]
        lags = [int(topics.setting(clients, topic, topics.MAX_LAG)) for topic in known]
        self._quiet_seconds = min([topics.MAX_LAG_MS, *lags]) / 1000 / _LOOKS_IN_A_LAG
        self._next_look = 0.0

    def among(self, numbers: Iterable[int]) -> list[Any]:
        """The broker is asked, not a timer, so that a worker that only runs briefly does it too."""
        if time.monotonic() < self._next_look:
            return []
        numbers = list(numbers)
        owned = [p for name in self._names for p in partitions_of(name, numbers)]
        written = [p for p, end in self._clients.offsets(owned, end=True).items() if end]
        recent = self._clients.written_since(written, time.time() - self._quiet_seconds)
        self._next_look = time.monotonic() + self._quiet_seconds
        return [partition for partition in written if partition not in recent]
