"""Exactly once: what is sent and the offsets of what was read are committed together."""

import logging
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from kafka import errors

from streamcredal.errors import ServiceError
from streamcredal.service.kafka.clients import Clients, confirm
from streamcredal.service.kafka.membership import Assignment, Membership
from streamcredal.service.kafka.watchdog import Vitals

log = logging.getLogger("streamcredal")

_CHECK_SECONDS = 2.0
_RETRY_SECONDS = 0.2


class TransactionalProducer:
    """Writes one transaction after another: `begin`, any number of `send`, and `commit`.

    Making one fences any other with the same id, and aborts what that left open. After an error
    it must be closed and not used again, or its offsets could leak into the next transaction.
    """

    def __init__(self, clients: Clients, transactional_id: str) -> None:
        self._producer = clients.producer(transactional_id)
        self._patience = clients.settings.patience_seconds
        self._unconfirmed: list[Any] = []

    def begin(self) -> None:
        self._producer.begin_transaction()

    def send(
        self,
        topic: str,
        messages: Iterable[tuple[bytes | None, bytes | None]],
        partition: int | None = None,
    ) -> list[Any]:
        """Send (key, value) pairs, by default to their keys' partitions. Return their futures."""
        send = self._producer.send
        futures = [send(topic, value, key, None, partition) for key, value in messages]
        self._unconfirmed += futures
        return futures

    def confirm(self) -> None:
        """Wait until all that was sent is written, after which the futures hold their offsets."""
        if self._unconfirmed:
            confirm(self._producer, self._unconfirmed, self._patience)
            self._unconfirmed = []

    def commit(self, offsets: Mapping[Any, Any], group: Any) -> None:
        """Commit the messages with the offsets of a group, given by its name or its generation."""
        self.confirm()
        self._producer.send_offsets_to_transaction(offsets, group)
        self._producer.commit_transaction()

    def close(self) -> None:
        self._producer.close(timeout=0)


class TransactionLoop(ABC):
    """Polls topics in a consumer group, and goes back to the last commit after any error.

    A subclass says in `_process` what comes of the records, between `_begin` and `_commit`. One
    that keeps state of its own also overrides `_restore` and `_forget`.
    """

    def __init__(self, clients: Clients, vitals: Vitals, group: str, sources: list[str]) -> None:
        self._clients, self._vitals = clients, vitals
        self._consumer = clients.consumer(group_id=group)
        self._membership = Membership(self._consumer, sources)
        self._transactional_id = f"{group}.{uuid.uuid4().hex}"
        self._producer: TransactionalProducer | None = None
        self._restored: Assignment | None = None  # the assignment that the state is for
        self._setback: str | None = None  # the error that it is recovering from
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
        for partition, first in self._clients.offsets(partitions, end=False).items():
            # Under read_committed this waits for an open transaction's offsets.
            committed = self._consumer.committed(partition, timeout_ms=30_000)
            self._membership.resume(partition, first if committed is None else committed)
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
        finally:
            self._close_producer()

    def _begin(self) -> TransactionalProducer:
        assert self._producer is not None
        self._producer.begin()
        return self._producer

    def _commit(self, offsets: Mapping[Any, Any]) -> None:
        assert self._producer is not None
        assert self._restored is not None
        # The generation that the state was restored in: the broker refuses a stale member here.
        self._producer.commit(offsets, self._restored.generation)
        self._vitals.warned_since_commit = False
        self._vitals.beat()

    def _step(self) -> None:
        polled = self._consumer.poll(timeout_ms=100)
        assignment = self._membership.current
        if assignment is not None and assignment is not self._restored:
            if self._producer is None:  # this also aborts what the last one left open
                self._producer = TransactionalProducer(self._clients, self._transactional_id)
            self._restored = assignment
            self._restore(assignment.partitions)
            self._report_setback()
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
            self._housekeep(self._restored.partitions)
            self._vitals.beat()

    def _start_over(self, error: Exception) -> None:
        self._vitals.trouble = self._setback = type(error).__name__
        self._close_producer()
        self._restored = None
        self._forget()
        self._vitals.stop.wait(_RETRY_SECONDS)

    def _report_setback(self) -> None:
        """Called after recovery, by when the watchdog has spoken if the broker was lost."""
        if self._setback and not self._vitals.warned_since_commit:
            log.warning("Went back to the last commit after %s", self._setback)
            self._vitals.warned_since_commit = True
        self._setback = None

    def _close_producer(self) -> None:
        if self._producer is not None:
            self._producer.close()
            self._producer = None
