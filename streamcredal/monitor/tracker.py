"""Everything that the page, the report and the metrics show, in bounded memory."""

import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import msgspec

from streamcredal.monitor.alerts import BLOCK, Alerts
from streamcredal.monitor.figures import Event, Figures

_HISTORY_POINTS = 400
_RATE_SECONDS = 10
_SHOWN_SETS, _SHOWN_FEATURES = 8, 50


class Tracker:
    """Follows a stream of replies: figures since the start and over a window, and alerts.

    Parameters
    ----------
    window
        How many of the latest answers, and of the latest labelled ones, count as recent.

    Examples
    --------
    >>> tracker = Tracker(window=2)
    >>> tracker.update([{"set": ["AD", "VD"]}, {"set": ["AD"], "label": "AD"}, {"set": ["VD"]}])
    >>> tracker.recent().summary()["mean_set_size"], tracker.total().summary()["records"]
    (1.0, 3)
    """

    def __init__(self, window: int = 500) -> None:
        self.window = window
        self.alerts = Alerts()
        self.dead_letters: Counter[str] = Counter()
        self.expired = self.learnt = 0
        self.last_time: float | None = None
        self._waiting: dict[int, int] = {}
        self._total = Figures()  # of the completed blocks
        self._answers: deque[Event] = deque(maxlen=window)
        self._scores: deque[Event] = deque(maxlen=window)
        self._answer_block: list[Event] = []
        self._score_block: list[Event] = []
        self._records = 0
        self._history: list[dict[str, Any]] = []
        self._next_point = self._stride = 1
        self._by_second: deque[list[int]] = deque(maxlen=_RATE_SECONDS + 1)

    def update(self, replies: Iterable[Any], times: Sequence[float] | None = None) -> None:
        """Take replies in order, as dictionaries or objects, with their times if not now."""
        for reply, when in zip(replies, times or repeat(time.time()), strict=False):
            event = (
                reply
                if type(reply) is Event
                else msgspec.convert(reply, Event, from_attributes=True)
            )
            if event.event == "dead_letter":
                self.dead_letters[event.reason] += 1
                continue
            self.last_time, self._waiting[event.partition] = when, event.waiting
            self.expired += event.event == "expired"
            if event.label is not None and event.event in ("prediction", "outcome"):
                self._score(event)
            if event.event == "prediction":
                self._answer(event, when)

    def _score(self, event: Event) -> None:
        self._scores.append(event)
        self._score_block.append(event)
        if len(self._score_block) == BLOCK:
            block, self._score_block = self._score_block, []
            self._total.add((), block)
            self.alerts.on_scores(Figures().add((), block), self._records, self.learnt)

    def _answer(self, event: Event, when: float) -> None:
        self._records += 1
        self.learnt = event.learnt + (event.label is not None)
        self._answers.append(event)
        self._answer_block.append(event)
        if not self._by_second or int(when) > self._by_second[-1][0]:
            self._by_second.append([int(when), 0])
        self._by_second[-1][1] += 1
        if len(self._answer_block) == BLOCK:
            block, self._answer_block = self._answer_block, []
            self._total.add(block, ())
            self.alerts.on_answers(Figures().add(block, ()), self._records, self.learnt)
        if self._records == self._next_point:
            self._history.append(self._point())
            if len(self._history) > _HISTORY_POINTS:
                self._history, self._stride = self._history[::2], 2 * self._stride
            self._next_point += self._stride

    def total(self) -> Figures:
        """Return the figures since the start."""
        return self._total.copy().add(self._answer_block, self._score_block)

    def recent(self) -> Figures:
        """Return the figures over the window."""
        return Figures().add(self._answers, self._scores)

    @property
    def waiting(self) -> int:
        return sum(self._waiting.values())

    def throughput(self, now: float) -> float:
        """Return the answers a second over the last ten whole seconds."""
        counted = (n for second, n in self._by_second if 0 < int(now) - second <= _RATE_SECONDS)
        return sum(counted) / _RATE_SECONDS

    def indeterminate_sets(self) -> list[tuple[tuple[Any, ...], float]]:
        """Return the window's commonest answers of several classes, with their shares."""
        sets = Counter(event.set for event in self._answers if len(event.set) > 1)
        return [(labels, n / len(self._answers)) for labels, n in sets.most_common(_SHOWN_SETS)]

    def _point(self) -> dict[str, Any]:
        recent = self.recent().tally
        return {
            "records": self._records,
            "time": self.last_time,
            "since_start": self.total().tally.mean_set_size,
            "set_size": recent.mean_set_size,
            "determinacy": recent.determinacy,
            "coverage": recent.coverage,
        }

    def snapshot(self) -> dict[str, Any]:
        """Return all that the page shows, ready for JSON."""
        total, recent = self.total(), self.recent()
        features = [
            {
                "name": name,
                "missing": [f.share(f.missing[name]) for f in (recent, total)],
                "unseen": [f.share(f.unseen[name]) for f in (recent, total)],
            }
            for name in sorted(total.missing.keys() | total.unseen.keys())
        ]
        alerting = {alert.feature for alert in self.alerts.active}
        features.sort(key=lambda row: (row["name"] not in alerting, -_rise(row)))
        return {
            "window": self.window,
            "total": total.summary(),
            "recent": recent.summary(),
            "sizes": [
                [size, *(f.share(f.tally.answered[size]) for f in (recent, total))]
                for size in sorted(total.tally.answered)
            ],
            "sets": self.indeterminate_sets(),
            "features": features[:_SHOWN_FEATURES],
            "history": [*self._history, self._point()] if self._records else [],
            "alerts": self.alerts.as_rows(),
            "learnt": self.learnt,
            "waiting": self.waiting,
            "expired": self.expired,
            "dead_letters": self.dead_letters.most_common(),
        }


def _rise(row: dict[str, Any]) -> float:
    return float(max(recent - total for recent, total in (row["missing"], row["unseen"])))
