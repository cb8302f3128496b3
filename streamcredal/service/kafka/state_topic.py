"""The shards on the compacted state topic: numbered changes, and a snapshot now and then.

Partition p holds the shard of input partition p. A write is split into parts keyed
`kind/sequence/part/parts`, each beginning with the format's version. A snapshot's transaction
removes every key before it, and notes its offset beside the group's, so that a restore can seek.
"""

import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from kafka import TopicPartition

from streamcredal.classifiers import NaiveCredalClassifier
from streamcredal.classifiers.model_file import pack_array, unpack_array
from streamcredal.errors import ServiceError
from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients, connect, partitions_of
from streamcredal.service.shards import (
    Change,
    Shard,
    Snapshot,
    fitting_the_configuration,
    starting_model,
    whole_model,
)

VERSION = 1
PART_BYTES = 900_000
# A snapshot is due after this many changes, bytes of them or seconds, so recovery is bounded.
SNAPSHOT_AFTER_CHANGES = 300
SNAPSHOT_AFTER_BYTES = 2**23
SNAPSHOT_AFTER_SECONDS = 3600

_encode = msgspec.msgpack.Encoder(enc_hook=pack_array).encode
_decode = msgspec.msgpack.Decoder(Change | Snapshot, dec_hook=unpack_array).decode


class GapError(ServiceError):
    """Some changes are neither in the topic nor in a snapshot read from it."""


@dataclass
class ShardLog:
    """One partition of the state topic, as far as it has been read or written."""

    keys: dict[bytes, int] = field(default_factory=dict)  # the live ones, with their sizes
    snapshot_offset: int = 0
    snapshot_time: float = 0.0
    _parts: list[bytes] = field(default_factory=list)
    _first_offset: int = 0

    def read(self, record: Any) -> Change | Snapshot | None:
        """Take in a record, and return the write that it completes."""
        if record.value is None:
            self.keys.pop(record.key, None)
            return None
        if record.value[:1] != bytes([VERSION]):
            raise ServiceError(
                f"the topic {record.topic} is not in state format {VERSION}; if a later release "
                "wrote it, upgrade streamcredal"
            )
        self.keys[record.key] = len(record.value)
        try:
            part, parts = map(int, record.key.split(b"/")[2:])
            if part == 0:
                self._parts, self._first_offset = [], record.offset
            if part != len(self._parts):  # compaction took the start of a superseded write
                return None
            self._parts.append(record.value[1:])
            if len(self._parts) < parts:
                return None
            body, self._parts = b"".join(self._parts), []
            write = _decode(zlib.decompress(body) if record.key.startswith(b"snapshot") else body)
        except (ValueError, AttributeError, zlib.error):
            raise ServiceError(
                f"the topic {record.topic} is damaged at partition {record.partition}, offset "
                f"{record.offset}; restore it from a backup"
            ) from None
        if isinstance(write, Snapshot):
            self.snapshot_offset, self.snapshot_time = self._first_offset, record.timestamp / 1000
        return write

    def write(self, write: Change | Snapshot) -> Iterator[tuple[bytes, bytes | None]]:
        """Give the records that store a write: its parts and, for a snapshot, the tombstones."""
        kind, body, superseded = b"change", _encode(write), []
        if isinstance(write, Snapshot):
            kind, body, superseded = b"snapshot", zlib.compress(body, 1), list(self.keys)
            self.keys, self.snapshot_time = {}, time.time()
        starts = range(0, len(body), PART_BYTES)
        for part, start in enumerate(starts):
            key = b"%s/%d/%d/%d" % (kind, write.progress.sequence, part, len(starts))
            value = bytes([VERSION]) + body[start : start + PART_BYTES]
            self.keys[key] = len(value)
            yield key, value
        yield from ((key, None) for key in superseded)

    @property
    def snapshot_due(self) -> bool:
        changes = [size for key, size in self.keys.items() if key.startswith(b"change")]
        snapshot_bytes = sum(self.keys.values()) - sum(changes)
        return bool(changes) and (
            len(changes) >= SNAPSHOT_AFTER_CHANGES
            or sum(changes) >= max(SNAPSHOT_AFTER_BYTES, snapshot_bytes)
            or time.time() - self.snapshot_time >= SNAPSHOT_AFTER_SECONDS
        )


class Replica:
    """Every shard as committed, and the model that is their sum."""

    def __init__(
        self,
        config: Config,
        clients: Clients,
        consumer: Any,
        topic: topics.Topic,
        on_progress: Callable[[], object] = lambda: None,
    ) -> None:
        self._config, self._consumer, self._topic = config, consumer, topic
        self.group_offsets = clients.group_offsets(config.kafka.group, config.kafka.records)
        self.logs = [ShardLog() for _ in range(topic.partitions)]
        self.shards = [Shard(config.new_model()) for _ in self.logs]
        hints = {p: offset.metadata or "" for p, offset in self.group_offsets.items()}
        starts = {
            TopicPartition(topic.name, p): int(hints[p]) if hints.get(p, "").isdigit() else 0
            for p in range(topic.partitions)
        }
        self._apply(clients.read_to_end(consumer, starts, on_progress), None)
        if self.shards[0].origin is None:  # the starting model is stored once, in the first shard
            self.shards[0].model = starting_model(config)
        self.model = whole_model(config, self.shards)

    def stop_following(self, partitions: Iterable[int]) -> None:
        self._consumer.pause(*partitions_of(self._topic.name, partitions))

    def follow(self) -> None:
        """Learn what other workers have committed since the last call."""
        records = (r for fetched in self._consumer.poll(timeout_ms=0).values() for r in fetched)
        if self._apply(records, self.model):
            self.model = whole_model(self._config, self.shards)

    def _apply(self, records: Iterable[Any], live: NaiveCredalClassifier | None) -> bool:
        """Bring the shards and `live` up to date. Say whether a whole shard was replaced."""
        pending: dict[int, list[Change | Snapshot]] = {}
        for record in records:
            write = self.logs[record.partition].read(record)
            if isinstance(write, Snapshot) and live is None:
                pending[record.partition] = [write]  # it holds all that came before
            elif write is not None:
                pending.setdefault(record.partition, []).append(write)
        with fitting_the_configuration():
            replaced = [self._advance(p, write, live) for p in pending for write in pending[p]]
        return any(replaced)

    def _advance(
        self, p: int, write: Change | Snapshot, live: NaiveCredalClassifier | None
    ) -> bool:
        shard, sequence = self.shards[p], write.progress.sequence
        if isinstance(write, Snapshot):
            shard.unsealed_ids = []
            if shard.origin is not None and sequence == shard.progress.sequence:
                return False
            self.shards[p] = Shard(
                self._config.new_model(write.state), write.origin, write.progress
            )
            return True
        if shard.origin is None or sequence != shard.progress.sequence + 1:
            raise GapError(
                f"partition {p} of the state topic {self._topic.name} has a gap before change "
                f"{sequence}; restore the topic from a backup, or use a new group"
            )
        for lesson in write.lessons:
            lesson.teach(shard.model, self._config)
            if live is not None and live is not shard.model:
                lesson.teach(live, self._config)
        shard.progress = write.progress
        shard.model.counts.spare_misses = write.progress.spare_misses
        shard.unsealed_ids += write.ids
        return False


def export(config: Config) -> NaiveCredalClassifier:
    """Return the service's model as last committed, without disturbing the workers."""
    with connect(config.kafka) as clients:
        replica = Replica(config, clients, clients.consumer(), topics.require(clients, "state"))
        if not any(shard.origin for shard in replica.shards):
            raise ServiceError(f"the state topic {config.kafka.topic('state')} holds no model")
        for p, offset in replica.group_offsets.items():
            if offset.offset > replica.shards[p].progress.next_offset:
                raise topics.state_lost(clients, "is behind the group's offsets")
        # The shards' thresholds differ; the file gets the most cautious of those in use.
        used = [shard.model.counts for shard in replica.shards if shard.model.n_learnt]
        replica.model.counts.spare_misses = min((c.spare_misses for c in used), default=0.0)
        return replica.model
