"""The shards on the compacted state topic: numbered changes, and a snapshot now and then.

Partition p holds the shard of input partition p. A write is split into parts keyed
`kind/sequence/part/parts`, each beginning with the format's version. A snapshot's transaction
removes every key before it, and notes its offset beside the group's, so that a restore can seek.
"""

import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from kafka import TopicPartition

from streamcredal.classifiers.interface import Model
from streamcredal.classifiers.model_file import pack_array, unpack_array
from streamcredal.errors import ServiceError
from streamcredal.replies import ModelVersion
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients, partitions_of
from streamcredal.service.kafka.offset_notes import OffsetNote
from streamcredal.service.shards import (
    Change,
    Shard,
    Snapshot,
    fitting_the_configuration,
    whole_model,
)

VERSION = 2  # which only adds to format 1, so that one reader serves both
PART_BYTES = 900_000
# A snapshot is due after this many changes, bytes of them or seconds, so recovery is bounded.
SNAPSHOT_AFTER_CHANGES = 300
SNAPSHOT_AFTER_BYTES = 2**23
SNAPSHOT_AFTER_SECONDS = 3600

Write = Change | Snapshot

_encode = msgspec.msgpack.Encoder(enc_hook=pack_array).encode
_decode = msgspec.msgpack.Decoder(Write, dec_hook=unpack_array).decode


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

    def read(self, record: Any) -> Write | None:
        """Take in a record, and return the write that it completes."""
        if record.value is None:
            self.keys.pop(record.key, None)
            return None
        if not b"\1" <= record.value[:1] <= bytes([VERSION]):
            raise ServiceError(
                f"the topic {record.topic} is not in a state format up to {VERSION}; if a later "
                "release wrote it, upgrade streamcredal"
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

    def write(self, write: Write) -> Iterator[tuple[bytes, bytes | None]]:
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
        self._consumer, self._topic = consumer, topic
        self.group_offsets = clients.group_offsets(config.kafka.group, config.kafka.records)
        self.logs = [ShardLog() for _ in range(topic.partitions)]
        notes = {p: OffsetNote.read(offset.metadata) for p, offset in self.group_offsets.items()}
        starts = {
            TopicPartition(topic.name, p): notes.get(p, OffsetNote()).snapshot
            for p in range(topic.partitions)
        }
        writes = self._writes(clients.read_to_end(consumer, starts, on_progress), from_start=True)
        self.blueprint, start = _beginning(config, writes)
        self.shards = [Shard(self.blueprint.build() if p else start) for p in range(len(self.logs))]
        self._apply(writes, None)
        self.sum_shards()

    def sum_shards(self) -> None:
        self.model = whole_model(self.blueprint, self.shards)
        # A sum has cuts and weights of its own, which no other worker's has, nor the next sum.
        self._sum_id = uuid.uuid4().hex

    def version(self, partition: int = 0) -> ModelVersion:
        """Return what names the states of `model`, under one partition's coverage account."""
        lineage = self.blueprint.digest
        if len(self.shards) > 1:
            lineage += f"/{self._sum_id}/{partition}"
        return ModelVersion(lineage, sum(shard.progress.forgotten for shard in self.shards))

    def stop_following(self, partitions: Iterable[int]) -> None:
        self._consumer.pause(*partitions_of(self._topic.name, partitions))

    def follow(self) -> None:
        """Learn what other workers have committed since the last call."""
        records = (r for fetched in self._consumer.poll(timeout_ms=0).values() for r in fetched)
        if self._apply(self._writes(records, from_start=False), self.model):
            self.sum_shards()

    def was_overtaken(self, clients: Clients, shards: Iterable[int]) -> bool:
        """Say whether any of these moved on after it was read. It cannot `follow` after this."""
        partitions = partitions_of(self._topic.name, shards)
        starts = {partition: self._consumer.position(partition) for partition in partitions}
        writes = self._writes(clients.read_to_end(self._consumer, starts), from_start=False)
        return any(later[-1].progress != self.shards[p].progress for p, later in writes.items())

    def take_lowest_account(self) -> None:
        """Fit the model for use outside the service, where there is no shard's own account."""
        used = [shard.model.account for shard in self.shards if shard.model.n_learnt]
        self.model.account = {
            key: min((account[key] for account in used), default=0.0) for key in self.model.account
        }

    def _writes(self, records: Iterable[Any], from_start: bool) -> dict[int, list[Write]]:
        """Return the writes that some records complete, by shard."""
        writes: dict[int, list[Write]] = {}
        for record in records:
            write = self.logs[record.partition].read(record)
            if isinstance(write, Snapshot) and from_start:
                writes[record.partition] = [write]  # it holds all that came before
            elif write is not None:
                writes.setdefault(record.partition, []).append(write)
        return writes

    def _apply(self, writes: dict[int, list[Write]], live: Model | None) -> bool:
        """Bring the shards and `live` up to date. Say whether a whole shard was replaced."""
        with fitting_the_configuration():
            replaced = [self._advance(p, write, live) for p in writes for write in writes[p]]
        return any(replaced)

    def _advance(self, p: int, write: Write, live: Model | None) -> bool:
        shard, sequence = self.shards[p], write.progress.sequence
        if isinstance(write, Snapshot):
            shard.unsealed_ids = []
            if shard.origin is not None and sequence == shard.progress.sequence:
                return False
            self.shards[p] = Shard(self.blueprint.build(write.state), write.origin, write.progress)
            return True
        if shard.origin is None or sequence != shard.progress.sequence + 1:
            raise GapError(
                f"partition {p} of the state topic {self._topic.name} has a gap before change "
                f"{sequence}; restore the topic from a backup, or use a new group"
            )
        for delta in write.deltas:
            self.blueprint.apply(delta, shard.model)
            if live is not None and live is not shard.model:
                self.blueprint.apply(delta, live)
        shard.progress = write.progress
        shard.model.account = write.progress.account
        shard.unsealed_ids += write.ids
        return False


def _beginning(config: Config, writes: dict[int, list[Write]]) -> tuple[Blueprint, Model]:
    """Return the group's blueprint, and the first shard's model before any write is applied."""
    origins = {p: first.origin for p, (first, *_) in writes.items() if isinstance(first, Snapshot)}
    # The starting model is stored once, in the first shard.
    if not origins or (config.model.start and 0 not in origins):
        return Blueprint.starting(config)
    origin = origins[min(origins)]
    with fitting_the_configuration():
        blueprint = Blueprint.resuming(config, origin.inherited, origin.start)
    return blueprint, blueprint.build()
