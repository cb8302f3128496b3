"""Copying chosen replies to another topic, exactly once."""

import threading
from collections.abc import Callable
from typing import Any

from kafka import OffsetAndMetadata

from streamcredal.errors import ServiceError
from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients
from streamcredal.service.kafka.transactions import TransactionLoop
from streamcredal.service.kafka.watchdog import Vitals, watch


def route(
    config: Config, topic: str, wanted: Callable[[bytes], bool], stop: threading.Event | None = None
) -> None:
    """Copy the `wanted` replies to `topic`, which also names the consumer group, until stopped."""
    vitals = Vitals(stop or threading.Event())

    watch(lambda clients: _Router(clients, vitals, topic, wanted).run(), vitals, config.kafka)


class _Router(TransactionLoop):
    def __init__(
        self, clients: Clients, vitals: Vitals, topic: str, wanted: Callable[[bytes], bool]
    ) -> None:
        self._topic, self._wanted = topic, wanted
        self._source = topics.wait_for(clients, "predictions", vitals.still_wanted)
        self._target = topics.create(clients, topic, self._source.partitions, "predictions")
        super().__init__(clients, vitals, group=topic, sources=[self._source.name])

    def _process(self, polled: dict[Any, list[Any]]) -> None:
        if not polled:
            return
        chosen = [
            (record.key, record.value)
            for records in polled.values()
            for record in records
            if self._wanted(record.value)
        ]
        self._begin().send(self._topic, chosen)
        self._commit({p: OffsetAndMetadata(polled[p][-1].offset + 1) for p in polled})

    def _check_topics(self) -> None:
        topics.check_unchanged(self._clients, {"predictions": self._source})
        topics.check_not_deleted(self._clients, self._target)

    def _input_lost(self) -> ServiceError:
        return ServiceError(
            f"replies in {self._source.name} were deleted before they were routed. To go on "
            f"without them, run: {self._skipping_command()}"
        )
