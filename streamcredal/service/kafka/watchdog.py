"""Stopping a worker that is stuck: with its broker gone, kafka-python can wait for ever."""

import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from streamcredal.service.config import Kafka
from streamcredal.service.kafka.clients import unreachable

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 25


@dataclass
class Vitals:
    """How a worker is doing. It holds counts only, never anything of a patient."""

    stop: threading.Event
    beats: int = 0
    silent_seconds: float = 0.0
    trouble: str = "no answer"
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


def watch(work: Callable[[], None], vitals: Vitals, settings: Kafka) -> None:
    """Run `work` in a thread. Raise what it raises, or an error if it stops beating."""
    raised: list[BaseException] = []

    def guarded() -> None:
        try:
            work()
        except BaseException as error:
            raised.append(error)

    signals = [signal.SIGTERM, signal.SIGINT] * (
        threading.current_thread() is threading.main_thread()
    )
    handlers = {number: signal.signal(number, lambda *_: vitals.stop.set()) for number in signals}
    thread = threading.Thread(target=guarded, name="streamcredal-worker", daemon=True)
    thread.start()
    try:
        beats = vitals.beats
        while thread.is_alive():
            started = time.monotonic()
            thread.join(_TICK_SECONDS)
            # Time for which the whole process was frozen is not the broker's fault.
            waited = min(time.monotonic() - started, 1.0)
            vitals.silent_seconds = vitals.silent_seconds + waited if beats == vitals.beats else 0
            beats = vitals.beats
            patience = settings.patience_seconds
            if vitals.stop.is_set():
                patience = min(patience, _GRACE_SECONDS)
            if vitals.silent_seconds > patience:
                vitals.stop.set()
                raise unreachable(settings, f"{vitals.trouble} for {patience} s")
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if raised:
        raise raised[0]
