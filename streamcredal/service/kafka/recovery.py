"""Rebuilding a worker's state from Kafka, and refusing state that does not fit."""

from collections.abc import Callable
from typing import Any

from kafka import TopicPartition
from kafka.errors import RebalanceInProgressError

from streamcredal.errors import ServiceError
from streamcredal.service.blueprint import start_checksum
from streamcredal.service.config import Config
from streamcredal.service.handover import Handover, cases_path
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients, partition_for, partitions_of
from streamcredal.service.kafka.state_topic import Replica
from streamcredal.service.ledger import Ledger
from streamcredal.service.shards import Origin, Shard


class Recovery:
    """The replica of all shards, and the ledgers of the partitions that this worker owns."""

    replica: Replica

    def __init__(
        self,
        config: Config,
        clients: Clients,
        known: dict[str, topics.Topic],
        on_progress: Callable[[], object],
    ) -> None:
        self._config, self._clients, self._topics = config, clients, known
        self._on_progress = on_progress
        self._state_reader, self._ledger_reader = clients.consumer(), clients.consumer()
        records = known["records"]
        self.origin = Origin(*records, config.records.target, start_checksum(config) or "")
        self.origin.has_cases = bool(config.model.start and cases_path(config.model.start).exists())
        self.ledgers: dict[int, Ledger] = {}

    def forget(self) -> None:
        self.ledgers = {}

    def restore(self, owned: list[int]) -> None:
        before = {p: self.replica.shards[p].progress for p in self.ledgers}
        self.replica = Replica(
            self._config,
            self._clients,
            self._state_reader,
            self._topics["state"],
            self._on_progress,
        )
        self.replica.stop_following(owned)
        origins = [shard.origin for shard in self.replica.shards if shard.origin is not None]
        for origin in origins:
            self._check_origin(origin)
        if len({origin.has_cases for origin in origins}) > 1:
            raise ServiceError(
                "only some of this group's first workers had the starting model's cases; copy "
                "that file to all of them, and use a new group"
            )
        self.origin.inherited = self.replica.blueprint.inherited
        self._check_offsets(owned)
        shards = self.replica.shards
        kept = {p: self.ledgers[p] for p in owned if before.get(p) == shards[p].progress}
        self.ledgers = kept | self._read_ledgers([p for p in owned if p not in kept])

    def _check_origin(self, stored: Origin) -> None:
        now = self.origin
        if (stored.topic, stored.topic_id) != (now.topic, now.topic_id):
            cause = f"the records topic {now.topic} is not the one that they were learnt from"
        elif stored.target != now.target:
            cause = f"they were learnt for the target {stored.target!r}, not {now.target!r}"
        elif now.start and stored.start != now.start:
            cause = f"they did not start from the model {self._config.model.start}"
        else:
            self.origin = stored
            return
        raise ServiceError(
            f"the stored counts do not fit the configuration: {cause}. Undo that change, or use a "
            "new group, which can start from a model saved by `streamcredal export --cases`"
        )

    def _check_offsets(self, owned: list[int]) -> None:
        for p, committed in self.replica.group_offsets.items():
            if committed.offset > self.replica.shards[p].progress.next_offset:
                raise topics.state_lost(self._clients, "is behind the group's offsets")
        sources = partitions_of(self._config.kafka.records, owned)
        for source, first in self._clients.offsets(sources, end=False).items():
            shard = self.replica.shards[source.partition]
            if shard.origin is None:  # a new group begins with the oldest record there is
                shard.progress.next_offset = first
            elif shard.progress.next_offset < first:
                raise input_lost(source.topic)

    def _read_ledgers(self, partitions: list[int]) -> dict[int, Ledger]:
        shards = {p: self.replica.shards[p] for p in partitions}
        # A handover that was cut short is made again from its start, under the same keys.
        new = [p for p in shards if shards[p].origin is None and self.origin.has_cases]
        ledgers = read_ledgers(
            self._config,
            self._clients,
            self._ledger_reader,
            self._topics["waiting"],
            {p: shard for p, shard in shards.items() if p not in new},
            self._on_progress,
        )
        for p, ledger in ledgers.items():
            if not shards[p].progress.describes(ledger):
                # A worker that stalled between the two reads may have seen its successor's writes.
                if self.replica.was_overtaken(self._clients, [p]):
                    raise RebalanceInProgressError
                raise topics.state_lost(self._clients, "does not match the state topic", "waiting")
        return ledgers | self._take_over(new) if new else ledgers

    def _take_over(self, partitions: list[int]) -> dict[int, Ledger]:
        """Start new partitions with their share of the cases that came with the starting model."""
        replica, count = self.replica, len(self.replica.shards)
        ledgers = {p: Ledger(self._config.service) for p in partitions}

        def home(key: str) -> int:
            self._on_progress()
            return partition_for(key.encode(), count)

        deltas = Handover.load(self._config).fill(self._config, ledgers, count, home)
        for p, delta in deltas.items():
            replica.blueprint.apply(delta, replica.shards[p].model)
        replica.sum_shards()
        return ledgers


def read_ledgers(
    config: Config,
    clients: Clients,
    consumer: Any,
    topic: topics.Topic,
    shards: dict[int, Shard],
    on_progress: Callable[[], object] = lambda: None,
) -> dict[int, Ledger]:
    """Read the ledgers that go with some shards. The caller checks that they are whole."""
    ledgers = {p: Ledger(config.service) for p in shards}
    for p, ledger in ledgers.items():
        ledger.position = shards[p].progress.ledger_start
    starts = {TopicPartition(topic.name, p): ledger.position for p, ledger in ledgers.items()}
    for record in clients.read_to_end(consumer, starts, on_progress):
        ledgers[record.partition].read_entry(record.key, record.value, record.offset)
    for p, ledger in ledgers.items():
        ledger.finish_reading(shards[p].unsealed_ids)
    return ledgers


def input_lost(topic: str) -> ServiceError:
    return ServiceError(
        f"records of the topic {topic} were deleted before they were read, probably by its "
        "retention. To go on without them, save the model with `streamcredal export --cases` and "
        "start a new group from it on a new records topic; and lengthen the retention"
    )
