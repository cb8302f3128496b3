"""Exactly once: what is sent and the offsets of what was read are committed together."""

import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kafka import OffsetAndMetadata, errors

from streamcredal.errors import ServiceError
from streamcredal.service.kafka.bookmarks import Bookmarks
from streamcredal.service.kafka.clients import Clients, Outbox
from streamcredal.service.kafka.compaction import FILLER, QuietPartitions
from streamcredal.service.kafka.membership import Assignment, Membership
from streamcredal.service.kafka.refused_sends import RefusedError
from streamcredal.service.kafka.setbacks import Setbacks
from streamcredal.service.kafka.topics import server_option
from streamcredal.service.kafka.watchdog import Vitals

_CHECK_SECONDS = 2.0
_RETRY_SECONDS = 0.2


class TransactionalProducer(Outbox):
    """Writes one transaction after another: `begin`, any number of `send`, and `commit`.

    Making one fences any other with the same id, and aborts what that left open. After an error
    it must be closed and not used again, or its offsets could leak into the next transaction.
    """

    def __init__(self, clients: Clients, transactional_id: str) -> None:
        super().__init__(clients.producer(transactional_id), clients.settings.patience_seconds)

    def begin(self) -> None:
        self._producer.begin_transaction()

    def commit(
        self, offsets: Mapping[Any, Any], group: Any, bookmarks: Bookmarks | None = None
    ) -> None:
        """Commit the messages with the offsets of a group, given by its name or its generation."""
        if bookmarks is not None:
            name = group if isinstance(group, str) else group.group_id
            self.send(bookmarks.topic, bookmarks.entries(name, offsets), 0)
        self.confirm()
        if offsets:
            self._producer.send_offsets_to_transaction(offsets, group)
        self._producer.commit_transaction()

    def close(self) -> None:
        self._producer.close(timeout=0)


class TransactionLoop(ABC):
    """Polls topics in a consumer group, and goes back to the last commit after any error.

    A subclass says in `_process` what comes of the records, between `_begin` and `_commit`, and
    holds none back for a later call. Its place is kept in bookmarks, which do not expire. One that
    keeps its place in state of its own overrides `_restore` and `_forget` instead.
    """

    def __init__(self, clients: Clients, vitals: Vitals, group: str, sources: list[str]) -> None:
        self._clients, self._vitals, self._group = clients, vitals, group
        self._consumer = clients.consumer(group_id=group)
        self._membership = Membership(self._consumer, sources)
        self._transactional_id = f"{group}.{uuid.uuid4().hex}"
        self._producer: TransactionalProducer | None = None
        self._restored: Assignment | None = None  # the assignment that the state is for
        self._setbacks = Setbacks(vitals, clients.settings, group)
        self._bookmarks: Bookmarks | None = None
        self._places: dict[Any, int] = {}  # from which each assigned partition would resume
        owns_the_state = group == clients.settings.group
        self._quiet = QuietPartitions(clients) if owns_the_state else None
        self._checked = 0.0

    @abstractmethod
    def _process(self, polled: dict[Any, list[Any]]) -> None:
        """Handle one poll's records, by partition. There may be none."""

    @abstractmethod
    def _check_topics(self) -> None:
        """Raise if a topic has changed. It must ask the broker: a dead one looks like idleness."""

    @abstractmethod
    def _input_lost(self) -> ServiceError:
        """Say what to do about records that were deleted before they were read."""

    def _restore(self, partitions: list[Any]) -> None:
        """Resume each of the assigned partitions from the last commit."""
        if self._bookmarks is None:
            bookmarks = Bookmarks(self._clients, self._vitals.beat)
            bookmarks.prepare()
            self._bookmarks = bookmarks
        # Under read_committed this waits for an open transaction's offsets.
        committed = {p: self._consumer.committed(p, timeout_ms=30_000) for p in partitions}
        self._bookmarks.refresh()
        self._places, group_only = {}, {}
        for p, first in self._clients.offsets(partitions, end=False).items():
            bookmark = self._bookmarks.get(self._group, p)
            self._places[p] = next(at for at in (committed[p], bookmark, first) if at is not None)
            if committed[p] not in (None, bookmark):  # as an earlier release or a reset left it
                group_only[p] = committed[p]
            self._membership.resume(p, self._places[p])
        self._commit_places(group_only)
        self._vitals.beat()

    def _forget(self) -> None:  # noqa: B027 (optional)
        """Drop all that may be uncommitted."""

    def _housekeep(self, partitions: list[Any]) -> None:  # noqa: B027 (optional)
        """Do what is due every few seconds, whether or not records come."""

    def run(self) -> None:
        """Work until `vitals.stop` is set."""
        try:
            while not self._vitals.stop.is_set():
                try:
                    self._step()
                except errors.AuthorizationError:
                    raise
                except errors.OffsetOutOfRangeError:
                    raise self._input_lost() from None
                except errors.KafkaError as error:
                    self._start_over(error)
        except RefusedError:
            self._close_producer()
            with suppress(errors.KafkaError):  # or readers wait for the transaction to time out
                TransactionalProducer(self._clients, self._transactional_id).close()
            raise
        finally:
            self._close_producer()

    def _begin(self) -> TransactionalProducer:
        assert self._producer is not None
        self._producer.begin()
        return self._producer

    def _commit(self, offsets: Mapping[Any, Any]) -> None:
        self._end_transaction(offsets)
        self._setbacks.clear()
        self._vitals.warned_since_commit = False

    def _end_transaction(self, offsets: Mapping[Any, Any]) -> None:
        """Commit, without taking that as a sign that the work itself gets on."""
        assert self._producer is not None
        assert self._restored is not None
        # The generation that the state was restored in: the broker refuses a stale member here.
        self._producer.commit(offsets, self._restored.generation, self._bookmarks)
        self._places |= {partition: place.offset for partition, place in offsets.items()}
        self._vitals.beat()

    def _skipping_command(self) -> str:
        """Return the command that moves the group past deleted records, and no further."""
        firsts = self._clients.offsets(self._places, end=False)
        overtaken = [p for p, place in self._places.items() if place < firsts[p]]
        options = "".join(f" --topic {p.topic}:{p.partition}" for p in overtaken)
        return (
            f"kafka-consumer-groups.sh {server_option(self._clients)} --group {self._group}"
            f"{options} --reset-offsets --to-earliest --execute"
        )

    def _step(self) -> None:
        polled = self._consumer.poll(timeout_ms=100)
        assignment = self._membership.current
        if assignment is not None and assignment is not self._restored:
            if self._producer is None:  # this also aborts what the last one left open
                self._producer = TransactionalProducer(self._clients, self._transactional_id)
            self._restored = assignment
            self._restore(assignment.partitions)
            self._setbacks.report()
        elif assignment is not None:
            self._process(polled)
        if time.monotonic() - self._checked > _CHECK_SECONDS:
            self._check()

    def _check(self) -> None:
        self._check_topics()
        self._checked = time.monotonic()
        if self._membership.is_rebalancing:  # perhaps waiting for another member's long restore
            self._vitals.beat()
        if self._restored is not None and self._restored is self._membership.current:
            partitions = self._restored.partitions
            self._housekeep(partitions)
            if self._bookmarks is not None:
                self._pass_markers(partitions)
            if self._quiet is not None:
                self._send_fillers(self._quiet.among(p.partition for p in partitions))
            if self._setbacks.count and self._has_read_all(partitions):
                self._setbacks.clear()  # with nothing to do, no commit will show the recovery
            self._vitals.beat()

    def _positions(self, partitions: list[Any]) -> dict[Any, int]:
        if not set(partitions) <= self._consumer.assignment():
            raise errors.RebalanceInProgressError
        return {p: self._consumer.position(p, 1000) or 0 for p in partitions}

    def _note_lag(self, positions: dict[Any, int]) -> None:
        ends = self._clients.offsets(positions, end=True)
        self._vitals.lag = sum(max(ends[p] - at, 0) for p, at in positions.items())

    def _has_read_all(self, partitions: list[Any]) -> bool:
        ends = self._consumer.end_offsets(partitions, timeout_ms=5000) if partitions else {}
        return all(place >= ends[p] for p, place in self._positions(partitions).items())

    def _pass_markers(self, partitions: list[Any]) -> None:
        """Commit past a sender's transaction markers, whose deletion would look like a loss."""
        positions = self._positions(partitions)
        self._commit_places({p: at for p, at in positions.items() if at > self._places[p]})

    def _commit_places(self, places: dict[Any, int]) -> None:
        if places:
            self._begin()
            self._end_transaction({p: OffsetAndMetadata(at) for p, at in places.items()})

    def _send_fillers(self, quiet: list[Any]) -> None:
        if quiet:
            producer = self._begin()
            for partition in quiet:
                producer.send(partition.topic, [FILLER], partition.partition)
            self._end_transaction({})

    def _start_over(self, error: Exception) -> None:
        self._setbacks.add(error)
        self._close_producer()
        self._restored = None
        self._forget()
        self._vitals.stop.wait(_RETRY_SECONDS)

    def _close_producer(self) -> None:
        if self._producer is not None:
            self._producer.close()
            self._producer = None
