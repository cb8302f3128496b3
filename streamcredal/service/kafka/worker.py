"""The worker: poll, process, and commit everything in one transaction."""

import logging
import threading
import time
import uuid
from collections import Counter
from functools import partial
from typing import Any

import msgspec
from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import AuthorizationError, KafkaError, OffsetOutOfRangeError

from streamcredal.classifiers.warming import warm_service_kernels
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import LARGEST_MESSAGE, Clients, confirm, connect, discard
from streamcredal.service.kafka.health import reporting
from streamcredal.service.kafka.membership import Assignment, Membership
from streamcredal.service.kafka.recovery import Recovery, input_lost
from streamcredal.service.kafka.state_topic import GapError
from streamcredal.service.kafka.watchdog import Vitals, watch
from streamcredal.service.messages import Derivation
from streamcredal.service.processor import Output, Processor, relax_garbage_collector
from streamcredal.service.shards import Change, Progress, Snapshot

log = logging.getLogger("streamcredal")

_FOLLOW_SECONDS = 0.1
_CHECK_SECONDS = 2.0


def serve(
    config: Config, derivation: Derivation | None = None, stop: threading.Event | None = None
) -> None:
    """Run a worker until SIGTERM, SIGINT or `stop`; it then commits and leaves its group.

    Raises
    ------
    ServiceError
        If the guarantees cannot be kept. The message gives the cause and the remedy.
    """
    kind = Blueprint.as_known_here(config).recipe.kind
    warm_service_kernels(kind, config.service.explain)  # now, not while the group waits
    relax_garbage_collector()
    vitals = Vitals(stop or threading.Event())

    def work() -> None:
        with connect(config.kafka) as clients:
            Worker(config, clients, vitals, derivation).run()

    with reporting(vitals, config.service):
        watch(work, vitals, config.kafka)


class Worker:
    def __init__(
        self, config: Config, clients: Clients, vitals: Vitals, derivation: Derivation | None
    ) -> None:
        self._config, self._clients, self._vitals = config, clients, vitals
        self._topics = topics.prepare(clients, vitals.still_wanted)
        self._state = Recovery(config, clients, self._topics, vitals.beat)
        room = int(topics.setting(clients, self._topics["dead_letters"], "max.message.bytes"))
        self._new_processor = partial(
            Processor, derivation=derivation, dead_letter_bytes=min(room, LARGEST_MESSAGE)
        )
        self._consumer = clients.consumer(group_id=config.kafka.group)
        self._membership = Membership(self._consumer, config.kafka.records)
        self._transactional_id = f"{config.kafka.group}.{uuid.uuid4().hex}"
        self._producer: Any = None
        self._restored: Assignment | None = None  # the assignment that the state is for
        self._followed = self._checked = 0.0

    def run(self) -> None:
        try:
            while not self._vitals.stop.is_set():
                try:
                    self._step()
                except AuthorizationError:
                    raise
                except OffsetOutOfRangeError:
                    raise input_lost(self._config.kafka.records) from None
                except KafkaError as error:
                    self._start_over(type(error).__name__)
        finally:
            if self._producer is not None:
                discard(self._producer)

    def _start_over(self, cause: str) -> None:
        """Drop all that may be uncommitted, and the producer, whose offsets could leak."""
        log.warning("Going back to the last commit after %s", cause)
        self._vitals.trouble = cause
        if self._producer is not None:
            discard(self._producer)
        self._producer = self._restored = None
        self._state.forget()
        self._vitals.stop.wait(0.2)

    def _step(self) -> None:
        polled = self._consumer.poll(timeout_ms=100)
        assignment = self._membership.current
        if assignment is not None and assignment is not self._restored:
            self._restore(assignment)
        elif assignment is not None:
            self._follow()
            self._work({p.partition: records for p, records in polled.items()})
        if time.monotonic() - self._checked > _CHECK_SECONDS:
            self._check()

    def _restore(self, assignment: Assignment) -> None:
        if self._producer is None:  # this also aborts what the last one left open
            self._producer = self._clients.producer(self._transactional_id)
        owned = assignment.partitions
        topics.check_unchanged(self._clients, self._topics)
        self._state.restore(owned)
        self._processor = self._new_processor(
            self._state.replica.blueprint, self._state.replica.model
        )
        self._restored, shards = assignment, self._state.replica.shards
        for p in owned:
            self._membership.resume(p, shards[p].progress.next_offset)
        if new := [p for p in owned if shards[p].origin is None]:
            self._commit({p: (Output(), shards[p].progress.next_offset) for p in new})
        log.info(
            "Serving partitions %s; %d records learnt", owned, self._state.replica.model.n_learnt
        )

    def _follow(self) -> None:
        replica = self._state.replica
        others = len(self._state.ledgers) < len(replica.shards)
        if others and time.monotonic() - self._followed > _FOLLOW_SECONDS:
            try:
                replica.follow()
            except GapError:  # compaction overtook this reader; a restore stops if the gap is real
                raise KafkaError("a gap in the state topic") from None
            self._followed = time.monotonic()

    def _work(self, batches: dict[int, list[Any]], positions: dict[int, int] | None = None) -> None:
        """Process each partition's messages, and commit if anything came of them."""
        replica, done = self._state.replica, {}
        self._processor.model = replica.model
        for p, messages in batches.items():
            shard = replica.shards[p]
            replica.model.spare_misses = shard.model.spare_misses
            output = self._processor.process(p, self._state.ledgers[p], messages, time.time())
            if output.halt:
                raise output.halt
            shard.model.spare_misses = replica.model.spare_misses
            if shard.model is not replica.model:
                for delta in output.deltas:
                    replica.blueprint.apply(delta, shard.model)
            offset = messages[-1].offset + 1 if messages else (positions or {})[p]
            if (
                output.replies
                or offset > shard.progress.next_offset
                or replica.logs[p].snapshot_due
            ):
                done[p] = output, max(offset, shard.progress.next_offset)
        if done:
            self._commit(done)

    def _check(self) -> None:
        """Ask the broker something, since a dead one looks like an idle topic; and tidy up."""
        topics.check_unchanged(self._clients, self._topics)
        self._checked = time.monotonic()
        if self._membership.is_rebalancing:  # perhaps waiting for another worker's long restore
            self._vitals.beat()
        if self._restored is None or self._restored is not self._membership.current:
            return
        owned = {
            p: TopicPartition(self._config.kafka.records, p) for p in self._restored.partitions
        }
        # Past a sender's transaction markers too, or their deletion would look like lost records.
        positions = {p: self._consumer.position(owned[p], 1000) or 0 for p in owned}
        self._work({p: [] for p in owned}, positions)
        ends = self._clients.offsets(owned.values(), end=True)
        self._vitals.lag = sum(max(ends[owned[p]] - positions[p], 0) for p in owned)
        self._vitals.waiting = sum(len(ledger.waiting) for ledger in self._state.ledgers.values())
        self._vitals.learnt = self._state.replica.model.n_learnt
        self._vitals.beat()

    def _commit(self, done: dict[int, tuple[Output, int]]) -> None:
        """Write replies, dead letters, waiting records, state and offsets, or none of them."""
        assert self._restored is not None
        producer, logs = self._producer, self._state.replica.logs
        sent, entries, snapshots = [], {}, {}
        producer.begin_transaction()
        for p, (output, next_offset) in done.items():
            sent += self._send_answers(p, output)
            change, snapshot = self._state_records(p, output, next_offset)
            entries[p] = self._send("waiting", p, self._state.ledgers[p].writes.items())
            self._state.ledgers[p].writes.clear()
            sent += self._send("state", p, change)
            snapshots[p] = self._send("state", p, snapshot)
            sent += entries[p] + snapshots[p]
        confirm(producer, sent, self._config.kafka.patience_seconds)
        offsets = {}
        for p, (_, next_offset) in done.items():
            if entries[p]:
                self._state.ledgers[p].position = entries[p][-1].value.offset + 1
            if snapshots[p]:
                logs[p].snapshot_offset = snapshots[p][0].value.offset
            source = TopicPartition(self._config.kafka.records, p)
            offsets[source] = OffsetAndMetadata(next_offset, str(logs[p].snapshot_offset))
        # The generation that the state was restored in: the broker refuses a stale worker here.
        producer.send_offsets_to_transaction(offsets, self._restored.generation)
        producer.commit_transaction()
        for p, (output, _) in done.items():
            self._report(p, output)
        self._vitals.beat()

    def _send(self, role: str, p: int, records: Any) -> list[Any]:
        topic, send = self._topics[role], self._producer.send
        name, partition = topic.name, p % topic.partitions
        return [send(name, value, key, None, partition) for key, value in records]

    def _send_answers(self, p: int, output: Output) -> list[Any]:
        encode = msgspec.json.encode
        replies = ((key.encode(), encode(reply)) for key, reply in output.replies)
        letters = ((letter.reason.encode(), encode(letter)) for letter in output.dead_letters)
        return self._send("predictions", p, replies) + self._send("dead_letters", p, letters)

    def _state_records(self, p: int, output: Output, next_offset: int) -> tuple[Any, Any]:
        """Move a shard on by one change. Return its records, and a snapshot's if one is due."""
        shard, shard_log = self._state.replica.shards[p], self._state.replica.logs[p]
        ledger, first = self._state.ledgers[p], shard.origin is None
        retracts = any(delta.forget for delta in output.deltas)  # its old change must go
        due = first or retracts or shard_log.snapshot_due
        if due:
            ledger.seal()
        sequence = shard.progress.sequence + 1
        shard.progress = Progress(
            sequence,
            next_offset,
            len(ledger.waiting),
            len(ledger.blocks),
            ledger.start,
            shard.model.spare_misses,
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
            log.warning("%d records of partition %d expired unlabelled", kinds["expired"], p)
