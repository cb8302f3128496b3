"""A tracker that one thread feeds while others read it, with the state of its feed."""

import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

from streamcredal.monitor import status
from streamcredal.monitor.status import Status
from streamcredal.monitor.tracker import Tracker
from streamcredal.service.group_view import GroupView


class Live:
    def __init__(self, title: str, window: int = 500, stall_seconds: float = 60) -> None:
        self.title, self.stall_seconds = title, stall_seconds
        self.tracker, self.lock = Tracker(window), threading.Lock()
        self.group: GroupView | None = None  # while a service's broker answers
        self.told: Status | None = status.STARTING  # by the feed, where it knows best
        self.is_partial = False  # older replies were gone before they could be read
        self.has_times = True
        self.counts: tuple[int | None, int | None] | None = None  # learnt and waiting, by a group

    def start_over(self) -> None:
        with self.lock:
            self.tracker, self.told = Tracker(self.tracker.window), status.CATCHING_UP

    def take(self, replies: Iterable[Any], times: Sequence[float] | None = None) -> None:
        with self.lock:
            self.tracker.alerts.quiet = self.told is status.CATCHING_UP
            self.tracker.update(replies, times)

    def take_service(self, group: GroupView, refusals: Iterable[tuple[str, float]]) -> None:
        with self.lock:
            for reason, when in refusals:
                self.tracker.refuse(reason, when)
            learnt, waiting = self._counts_from_replies(group.partitions)
            is_noted = group.learnt is not None
            self.counts = (group.learnt, group.waiting) if is_noted else (learnt, waiting)
            self.group = group

    def _counts_from_replies(self, partitions: int) -> tuple[int | None, int | None]:
        """A reply tells of one partition's waiting cases, and of one worker's view of the model."""
        tracker = self.tracker
        knows_waiting = tracker.partitions_heard >= partitions or not self.is_partial
        learnt = tracker.learnt if tracker.records and partitions == 1 else None
        return learnt, tracker.waiting if knows_waiting else None

    @property
    def learnt_and_waiting(self) -> tuple[int | None, int | None]:
        return self.counts or self._counts_from_replies(max(self.tracker.partitions_heard, 1))

    @property
    def trouble(self) -> str | None:
        """Why the feed cannot be read."""
        told = self.told
        return told.detail if told and told.state == "unreachable" else None

    @property
    def lag(self) -> int | None:
        return group.lag if (group := self.group) else None

    @property
    def silent_seconds(self) -> float | None:
        last = self.tracker.last_time
        return None if last is None else max(time.time() - last, 0)

    def statuses(self) -> list[Status]:
        """Return at least one, the gravest first."""
        if told := self.told:
            return [told]
        if group := self.group:
            return status.of_service(self.tracker, group, self.stall_seconds)
        return status.refusals(self.tracker, self.stall_seconds) or [status.LIVE]

    def snapshot(self) -> dict[str, Any]:
        with self.lock:
            statuses, group = self.statuses(), self.group
            feed = {
                "state": statuses[0].state,
                "statuses": [found._asdict() for found in statuses],
                "trouble": self.trouble,
                "silent_seconds": self.silent_seconds,
                "lag": self.lag,
                "workers": group.workers if group else None,
                "throughput": self.tracker.throughput(time.time()),
                "is_service": self.counts is not None,
                "is_partial": self.is_partial,
                "has_times": self.has_times,
            }
            counts = dict(zip(("learnt", "waiting"), self.learnt_and_waiting, strict=True))
            return {"title": self.title, "feed": feed, **self.tracker.snapshot(), **counts}
