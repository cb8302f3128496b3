"""The worker: poll, process, and commit everything in one transaction."""

import logging
import time
from collections import Counter
from functools import partial
from typing import Any

import msgspec
from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError

from streamcredal.errors import ServiceError
from streamcredal.service.answering import Output
from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import LARGEST_MESSAGE, Clients
from streamcredal.service.kafka.offset_notes import OffsetNote
from streamcredal.service.kafka.recovery import Recovery, input_lost
from streamcredal.service.kafka.state_topic import GapError
from streamcredal.service.kafka.transactions import TransactionalProducer, TransactionLoop
from streamcredal.service.kafka.watchdog import Vitals
from streamcredal.service.messages import Derivation
from streamcredal.service.processor import Processor
from streamcredal.service.shards import Change, Progress, Snapshot

log = logging.getLogger("streamcredal")

_FOLLOW_SECONDS = 0.1
_HANDED_OVER_AT_ONCE = 10_000  # cases, which must be written within a transaction's time-out


class Worker(TransactionLoop):
    def __init__(
        self, config: Config, clients: Clients, vitals: Vitals, derivation: Derivation | None
    ) -> None:
        self._config = config
        self._topics = topics.prepare(clients, vitals.still_wanted)
        self._state = Recovery(config, clients, self._topics, vitals.beat)
        room = int(topics.setting(clients, self._topics["dead_letters"], "max.message.bytes"))
        self._new_processor = partial(
            Processor, derivation=derivation, dead_letter_bytes=min(room, LARGEST_MESSAGE)
        )
        self._followed = 0.0
        super().__init__(clients, vitals, config.kafka.group, [config.kafka.records])

    def _check_topics(self) -> None:
        topics.check_unchanged(self._clients, self._topics)

    def _input_lost(self) -> ServiceError:
        return input_lost(self._config.kafka.records)

    def _forget(self) -> None:
        self._state.forget()

    def _process(self, polled: dict[Any, list[Any]]) -> None:
        self._follow()
        self._work({p.partition: (batch, batch[-1].offset + 1) for p, batch in polled.items()})

    def _restore(self, partitions: list[Any]) -> None:
        owned = [source.partition for source in partitions]
        self._check_topics()
        self._state.restore(owned)
        replica = self._state.replica
        self._processor = self._new_processor(replica.blueprint, replica.model)
        shards = replica.shards
        for source in partitions:
            self._membership.resume(source, shards[source.partition].progress.next_offset)
        self._renew_notes([p for p in owned if shards[p].origin is not None])
        if new := [p for p in owned if shards[p].origin is None]:
            for p in new:
                self._write_handed_over(p)
            self._write({p: (Output(), shards[p].progress.next_offset) for p in new})
        learnt, kind = replica.model.n_learnt, replica.model.kind
        log.info("Serving partitions %s; %d records learnt; classifier %s", owned, learnt, kind)

    def _write_handed_over(self, p: int) -> None:
        """Write another group's cases. They count only once the shard's first snapshot follows."""
        writes = self._state.ledgers[p].writes
        entries = list(writes.items())
        for start in range(0, len(entries), _HANDED_OVER_AT_ONCE):
            self._send(self._begin(), "waiting", p, entries[start : start + _HANDED_OVER_AT_ONCE])
            self._commit({TopicPartition(self._config.kafka.records, p): OffsetAndMetadata(0)})
        writes.clear()

    def _follow(self) -> None:
        replica = self._state.replica
        others = len(self._state.ledgers) < len(replica.shards)
        if others and time.monotonic() - self._followed > _FOLLOW_SECONDS:
            try:
                replica.follow()
            except GapError:  # compaction overtook this reader; a restore stops if the gap is real
                raise KafkaError("a gap in the state topic") from None
            self._followed = time.monotonic()

    def _work(self, batches: dict[int, tuple[list[Any], int]]) -> None:
        """Process each partition's messages up to an offset, and commit what came of them."""
        replica, done, now = self._state.replica, {}, time.time()
        self._processor.model = replica.model
        for p, (messages, offset) in batches.items():
            shard = replica.shards[p]
            replica.model.account = shard.model.account
            ledger, self._processor.version = self._state.ledgers[p], replica.version(p)
            output = self._processor.process(p, ledger, messages, now)
            if output.halt:
                raise output.halt
            shard.model.account = replica.model.account
            shard.progress.forgotten += sum(len(d.labels) for d in output.deltas if d.forget)
            if shard.model is not replica.model:
                for delta in output.deltas:
                    replica.blueprint.apply(delta, shard.model)
            if (
                output.replies
                or output.ids
                or ledger.writes
                or offset > shard.progress.next_offset
                or replica.logs[p].snapshot_due
            ):
                done[p] = output, max(offset, shard.progress.next_offset)
        if done:
            self._write(done)

    def _housekeep(self, partitions: list[Any]) -> None:
        """Expire waiting records, write the snapshots that are due, and update the metrics."""
        # Past a sender's transaction markers too, or their deletion would look like lost records.
        positions = self._positions(partitions)
        self._work({source.partition: ([], at) for source, at in positions.items()})
        self._note_lag(positions)
        self._vitals.waiting = sum(len(ledger.waiting) for ledger in self._state.ledgers.values())
        self._vitals.learnt = self._state.replica.model.n_learnt

    def _write(self, done: dict[int, tuple[Output, int]]) -> None:
        """Write replies, dead letters, waiting records, state and offsets, or none of them."""
        producer, logs, ledgers = self._begin(), self._state.replica.logs, self._state.ledgers
        entries, snapshots = {}, {}
        for p, (output, next_offset) in done.items():
            self._send_answers(producer, p, output)
            change, snapshot = self._state_records(p, output, next_offset)
            entries[p] = self._send(producer, "waiting", p, list(ledgers[p].writes.items()))
            self._send(producer, "state", p, change)
            snapshots[p] = self._send(producer, "state", p, snapshot)
        producer.confirm()
        for p in done:
            if entries[p]:
                ledgers[p].position = entries[p].value.offset + len(ledgers[p].writes)
                ledgers[p].writes.clear()
            if snapshots[p]:
                logs[p].snapshot_offset = snapshots[p].value.offset
        self._commit(dict(map(self._noted_offset, done)))
        for p, (output, _) in done.items():
            self._report(p, output)

    def _noted_offset(self, p: int) -> tuple[Any, Any]:
        replica = self._state.replica
        shard = replica.shards[p]
        note = OffsetNote(
            replica.logs[p].snapshot_offset, shard.progress.waiting, shard.model.n_learnt
        )
        source = TopicPartition(self._config.kafka.records, p)
        return source, OffsetAndMetadata(shard.progress.next_offset, note.text)

    def _renew_notes(self, owned: list[int]) -> None:
        """Give the monitor the counts that an earlier release did not note, or that expired."""
        committed = self._state.replica.group_offsets
        noted = {p for p, at in committed.items() if OffsetNote.read(at.metadata).has_counts}
        if lacking := [p for p in owned if p not in noted]:
            self._begin()
            self._end_transaction(dict(map(self._noted_offset, lacking)))

    def _send(self, producer: TransactionalProducer, role: str, p: int, records: list[Any]) -> Any:
        topic = self._topics[role]
        return producer.send(topic.name, records, p % topic.partitions)

    def _send_answers(self, producer: TransactionalProducer, p: int, output: Output) -> None:
        replies = [(key.encode(), msgspec.json.encode(reply)) for key, reply in output.replies]
        letters = [letter.encoded() for letter in output.dead_letters]
        self._send(producer, "predictions", p, replies)
        self._send(producer, "dead_letters", p, letters)

    def _state_records(self, p: int, output: Output, next_offset: int) -> tuple[Any, Any]:
        """Move a shard on by one change. Return its records, and a snapshot's if one is due."""
        shard, shard_log = self._state.replica.shards[p], self._state.replica.logs[p]
        ledger, first = self._state.ledgers[p], shard.origin is None
        due = first or output.erases or shard_log.snapshot_due
        if due:
            ledger.seal()
        sequence = shard.progress.sequence + 1
        shard.progress = Progress(
            sequence,
            next_offset,
            len(ledger.waiting),
            len(ledger.blocks),
            ledger.start,
            shard.model.account,
            len(ledger.kept),
            shard.progress.forgotten,
        )
        shard.origin = self._state.origin
        # Written beside a snapshot too, so that followers need not rebuild their models.
        change = (
            []
            if first
            else list(shard_log.write(Change(shard.progress, output.deltas, output.ids)))
        )
        if not due:
            return change, []
        snapshot = Snapshot(shard.progress, shard.origin, shard.model.state())
        return change, list(shard_log.write(snapshot))

    def _report(self, p: int, output: Output) -> None:
        kinds = Counter(type(reply).__struct_config__.tag for _, reply in output.replies)
        reasons = Counter(letter.reason for letter in output.dead_letters)
        self._vitals.replies.update(kinds)
        self._vitals.dead_letters.update(reasons)
        if reasons:
            log.warning("Dead letters from partition %d: %s", p, dict(reasons))
        if kinds["expired"]:
            log.warning(
                "%d cases of partition %d expired unlabelled, or with a label and no record",
                kinds["expired"],
                p,
            )
