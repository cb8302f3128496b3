"""A tracker that one thread feeds while others read it, with the state of its feed."""

import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from streamcredal.monitor.events import Event
from streamcredal.monitor.tracker import Tracker

_decode = msgspec.json.Decoder(Event).decode


class Live:
    def __init__(self, title: str, window: int = 500, stall_seconds: float = 60) -> None:
        self.title, self.stall_seconds = title, stall_seconds
        self.tracker, self.lock = Tracker(window), threading.Lock()
        self.lag: int | None = None  # records that the service has not answered, where known
        self.reading_history = False
        self.trouble: str | None = None  # why the feed cannot be read

    def start_over(self) -> None:
        with self.lock:
            self.tracker = Tracker(self.tracker.window)

    def take(self, replies: Iterable[bytes | None], times: Sequence[float] | None = None) -> None:
        events = [_event(reply) for reply in replies]
        with self.lock:
            self.tracker.alerts.quiet = self.reading_history
            self.tracker.update(events, times)

    def take_dead_letters(self, reasons: Iterable[str]) -> None:
        with self.lock:
            self.tracker.dead_letters.update(reasons)

    @property
    def silent_seconds(self) -> float | None:
        last = self.tracker.last_time
        return None if last is None else max(time.time() - last, 0)

    @property
    def state(self) -> str:
        silent = self.silent_seconds
        if self.trouble:
            return "unreachable"
        if self.reading_history:
            return "catching_up"
        if silent is None:
            return "stalled" if self.lag else "empty"
        return "stalled" if silent > self.stall_seconds else "live"

    def snapshot(self) -> dict[str, Any]:
        with self.lock:
            feed = {
                "state": self.state,
                "trouble": self.trouble,
                "silent_seconds": self.silent_seconds,
                "lag": self.lag,
                "throughput": self.tracker.throughput(time.time()),
            }
            return {"title": self.title, "feed": feed, **self.tracker.snapshot()}


def _event(reply: bytes | None) -> Event:
    try:
        return _decode(reply or b"")
    except (ValueError, RecursionError):
        return Event("dead_letter", reason="unreadable_reply")
