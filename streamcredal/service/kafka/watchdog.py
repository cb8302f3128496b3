"""Reporting a lost broker, and stopping work that is stuck.

With its broker gone, kafka-python can wait for ever, so the work itself can do neither.
"""

import logging
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from kafka.errors import KafkaError

from streamcredal.service.config.kafka import Kafka
from streamcredal.service.kafka.clients import Clients, UnreachableError, connect

log = logging.getLogger("streamcredal")

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 25
_PROBE_SECONDS = 0.5
_OUTAGE_SECONDS = 3  # without an answer, before the broker is reported as lost


@dataclass
class Vitals:
    """How a worker is doing. It holds counts only, never anything of a patient."""

    stop: threading.Event
    beats: int = 0
    silent_seconds: float = 0.0
    trouble: str = "no answer"
    warned_since_commit: bool = False  # one warning covers all the retries that follow it
    failing: dict[str, str] = field(default_factory=dict)  # the error of each loop, by its group
    lag: int = 0
    waiting: int = 0
    learnt: int = 0
    replies: Counter[Any] = field(default_factory=Counter)
    dead_letters: Counter[str] = field(default_factory=Counter)

    def beat(self) -> None:
        """Note that the broker answered and the work went on."""
        self.beats += 1
        self.trouble = "no answer"

    def still_wanted(self) -> bool:
        self.beat()
        return not self.stop.is_set()


class _OutageReporter:
    """Logs one line when the broker goes, and one when it is back and the work goes on.

    It asks the broker itself, since work also pauses for other reasons, such as a killed worker's
    open transaction.
    """

    def __init__(self, vitals: Vitals, settings: Kafka) -> None:
        self._vitals, self._settings = vitals, settings
        self._probing = self._lost = False
        self._unanswered_seconds = 0.0

    @contextmanager
    def probing(self, clients: Clients) -> Iterator[None]:
        done = threading.Event()

        def probe() -> None:
            while not done.wait(_PROBE_SECONDS):
                with suppress(KafkaError):
                    clients.admin.describe_topics([self._settings.records])
                    self._unanswered_seconds = 0.0

        thread = threading.Thread(target=probe, name="streamcredal-probe", daemon=True)
        thread.start()
        self._probing = True
        try:
            yield
        finally:
            self._probing = False
            done.set()
            thread.join(1)  # if it waits for an answer, closing the client ends that

    def tick(self, seconds: float) -> None:
        if not self._probing:
            return
        self._unanswered_seconds += seconds
        address, silent_seconds = self._settings.bootstrap_servers, self._vitals.silent_seconds
        if not self._lost and min(self._unanswered_seconds, silent_seconds) > _OUTAGE_SECONDS:
            self._lost = self._vitals.warned_since_commit = True
            patience = self._settings.patience_seconds
            log.warning("Kafka at %s does not answer; trying for up to %d s", address, patience)
        elif self._lost and silent_seconds == 0:
            self._lost = False
            log.info("Kafka at %s answers again", address)


@contextmanager
def _stopped_by_signals(stop: threading.Event) -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = [signal.SIGTERM, signal.SIGINT] if in_main_thread else []
    handlers = {number: signal.signal(number, lambda *_: stop.set()) for number in signals}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def watch(work: Callable[[Clients], None], vitals: Vitals, settings: Kafka) -> None:
    """Connect and run `work` in a thread. Raise what it raises, or an error if it stops beating."""
    raised: list[BaseException] = []
    outages = _OutageReporter(vitals, settings)

    def guarded() -> None:
        try:
            with connect(settings) as clients, outages.probing(clients):
                work(clients)
        except BaseException as error:
            raised.append(error)

    thread = threading.Thread(target=guarded, name="streamcredal-worker", daemon=True)
    with _stopped_by_signals(vitals.stop):
        thread.start()
        beats = vitals.beats
        while thread.is_alive():
            started = time.monotonic()
            thread.join(_TICK_SECONDS)
            # Time for which the whole process was frozen is not the broker's fault.
            waited = min(time.monotonic() - started, 1.0)
            vitals.silent_seconds = vitals.silent_seconds + waited if beats == vitals.beats else 0
            beats = vitals.beats
            outages.tick(waited)
            patience = settings.patience_seconds
            if vitals.stop.is_set():
                patience = min(patience, _GRACE_SECONDS)
            if vitals.silent_seconds > patience:
                vitals.stop.set()
                raise UnreachableError(settings, f"{vitals.trouble} for {patience} s")
    if raised:
        raise raised[0]
