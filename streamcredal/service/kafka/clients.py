"""kafka-python's clients, with the defaults that would break the guarantees overridden."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from kafka import TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError, UnknownBrokerIdError
from kafka.partitioner import murmur2
from kafka.protocol.consumer import OffsetSpec

from streamcredal.errors import InputError, ServiceError
from streamcredal.service.config.kafka import Kafka
from streamcredal.service.kafka.client_log import set_client_log
from streamcredal.service.kafka.internals import AdminClient, Consumer, KeyAndValue, Producer
from streamcredal.service.kafka.refused_sends import raise_if_refused

LARGEST_MESSAGE = 2**22  # in the topics made here: room for a 1 MiB message in a dead letter
# The broker ends a killed worker's transaction within its time-out and a 10 s sweep.
_HANGING_SECONDS = 45

_TUNABLE = {
    "metrics_enabled": False,
    "reconnect_backoff_max_ms": 1000,
    "bootstrap_timeout_ms": 15_000,
    "retry_backoff_ms": 20,
    "session_timeout_ms": 10_000,
    "heartbeat_interval_ms": 500,
    "transaction_timeout_ms": 10_000,
    "fetch_max_wait_ms": 100,
    "max_poll_records": 5000,
    "max_partition_fetch_bytes": 2**21,
    "batch_size": 2**18,
    "linger_ms": 50,  # a flush does not wait for it
    "max_request_size": 2 * LARGEST_MESSAGE,
}
_FIXED = {
    "enable_auto_commit": False,
    "auto_offset_reset": "none",  # the others skip or repeat records silently
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
    "acks": -1,
    "enable_idempotence": True,
}
_RESERVED = {*_FIXED, "group_id", "transactional_id", "bootstrap_servers"}


class Clients:
    """Makes clients of one cluster, and closes them all at the end."""

    def __init__(self, settings: Kafka, cleanup: ExitStack) -> None:
        kinds = (Consumer, Producer, AdminClient)
        for key in settings.client:
            if key in _RESERVED or key.endswith("serializer"):
                raise InputError(f"[kafka.client] cannot set {key}: the guarantees depend on it")
            if not any(key in kind.DEFAULT_CONFIG for kind in kinds):
                raise InputError(f"[kafka.client] has {key}, which kafka-python does not know")
        set_client_log(settings.client_log)
        self.settings, self._cleanup = settings, cleanup
        self.admin = self._make(AdminClient)
        cleanup.callback(self.admin.close)

    def _make(self, kind: Any, **own: Any) -> Any:
        options = _TUNABLE | self.settings.client | _FIXED | own
        known = {key: value for key, value in options.items() if key in kind.DEFAULT_CONFIG}
        try:
            return kind(bootstrap_servers=self.settings.bootstrap_servers, **known)
        except (ValueError, TypeError, OSError) as error:
            raise InputError(f"the settings under [kafka] are not usable: {error}") from None

    def consumer(self, **own: Any) -> Any:
        consumer = self._make(Consumer, **own)
        self._cleanup.callback(consumer.close, timeout_ms=2000)
        return consumer

    def producer(self, transactional_id: str | None = None) -> Any:
        """Make a producer, which the caller closes."""
        producer = self._make(Producer, transactional_id=transactional_id)
        if transactional_id:
            try:
                producer.init_transactions()
            except KafkaError:
                producer.close(timeout=0)
                raise
        return producer

    def ask(self, question: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Put an admin request until it is answered, as brokers start, die and come back."""
        deadline = time.monotonic() + self.settings.patience_seconds
        while True:
            try:
                return question(*arguments, **options)
            except KafkaError as error:
                passing = error.retriable or isinstance(error, UnknownBrokerIdError)
                if not passing or time.monotonic() > deadline:
                    raise
            self.admin.forget_brokers()
            time.sleep(0.1)

    def offsets(self, partitions: Iterable[Any], end: bool) -> dict[Any, int]:
        """Return the first offsets, or the high watermarks.

        A committed reader's own `end_offsets` stops at another worker's open transaction, and so
        can hide what was committed after it.
        """
        specs = dict.fromkeys(partitions, OffsetSpec.LATEST if end else OffsetSpec.EARLIEST)
        found = self.ask(self.admin.list_partition_offsets, specs) if specs else {}
        return {partition: place.offset for partition, place in found.items()}

    def written_since(self, partitions: Iterable[Any], seconds: float) -> set[Any]:
        """Return those of the partitions that hold a message from this Unix time or later."""
        specs = dict.fromkeys(partitions, int(seconds * 1000))
        found = self.ask(self.admin.list_partition_offsets, specs) if specs else {}
        return {partition for partition, place in found.items() if place.offset >= 0}

    def group_offsets(self, group: str, topic: str) -> dict[int, Any]:
        offsets = self.ask(self.admin.list_group_offsets, group).get(group, {})
        return {p.partition: o for p, o in offsets.items() if p.topic == topic and o.offset >= 0}

    def read_to_end(
        self,
        consumer: Any,
        starts: Mapping[Any, int],
        on_progress: Callable[[], object] = lambda: None,
    ) -> Iterator[Any]:
        """Give the committed records from `starts`, or the first kept, to the high watermarks."""
        if not starts:
            return
        firsts, ends = self.offsets(starts, end=False), self.offsets(starts, end=True)
        consumer.assign(list(starts))
        consumer.resume(*starts)
        for partition, start in starts.items():
            usable = firsts[partition] <= start <= ends[partition]
            consumer.seek(partition, start if usable else firsts[partition])
        moved = time.monotonic()
        # Transaction markers use up offsets, so only the position shows that the end is reached.
        while behind := [p for p in ends if (consumer.position(p, 1000) or 0) < ends[p]]:
            for records in consumer.poll(timeout_ms=20).values():
                yield from records
                on_progress()
                moved = time.monotonic()
            if time.monotonic() - moved > _HANGING_SECONDS:
                for partition, stable in consumer.end_offsets(behind, timeout_ms=5000).items():
                    if stable < ends[partition]:
                        raise _hanging_transaction(partition, stable)
                raise KafkaTimeoutError("the end of a topic was not reached")


def _hanging_transaction(partition: Any, offset: int) -> ServiceError:
    return ServiceError(
        f"a transaction at offset {offset} of {partition.topic}, partition {partition.partition}, "
        f"has stayed open for {_HANGING_SECONDS} s, as one can after a broker's crash. Find and "
        "end it with `kafka-transactions.sh find-hanging` and `abort`, then start again"
    )


def partitions_of(topic: str, numbers: Iterable[int]) -> list[Any]:
    return [TopicPartition(topic, number) for number in numbers]


def partition_for(key: bytes, partitions: int) -> int:
    """Choose as Java's default partitioner does."""
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


class Outbox:
    """A producer's sends, until they are known to be written."""

    def __init__(self, producer: Any, patience_seconds: float) -> None:
        self._producer, self._patience = producer, patience_seconds
        self._unconfirmed: list[tuple[str, list[Any]]] = []

    def send(
        self, topic: str, messages: Sequence[KeyAndValue], partition: int | None = None
    ) -> Any:
        """Send messages, by default to their keys' partitions. Return the first one's future."""
        if not messages:
            return None
        producer = self._producer
        futures: list[Any] = []
        self._unconfirmed.append((topic, futures))
        try:
            if partition is None:
                futures.extend(producer.send(topic, value, key) for key, value in messages)
            else:
                futures.extend(producer.send_to(TopicPartition(topic, partition), messages))
        except KafkaError as error:  # it may only be the echo of an earlier send's
            raise_if_refused([*self._failures(), (topic, error)])
            raise
        return futures[0]

    def confirm(self) -> None:
        """Wait for the sends, and raise if one failed: a commit can return normally after that."""
        try:
            if self._unconfirmed:
                self._producer.flush(self._patience)
        finally:
            failures = self._failures()
            raise_if_refused(failures)
        if failures:
            raise failures[0][1] or KafkaTimeoutError("a message was not acknowledged")
        self._unconfirmed = []

    def _failures(self) -> list[tuple[str, Any]]:
        return [
            (topic, future.exception)
            for topic, futures in self._unconfirmed
            for future in futures
            if not future.succeeded()
        ]


class UnreachableError(ServiceError):
    def __init__(self, settings: Kafka, cause: str) -> None:
        super().__init__(
            f"Kafka at {settings.bootstrap_servers} is unreachable or refuses the work ({cause}). "
            "Check that the broker is up, and the address, TLS, login and permissions; then start "
            "again, which carries on from the last commit"
        )
        self.cause = cause


@contextmanager
def connect(settings: Kafka) -> Iterator[Clients]:
    with ExitStack() as cleanup:
        try:
            yield Clients(settings, cleanup)
        except KafkaError as error:
            raise UnreachableError(settings, str(error)) from None
