"""Everything that the page, the report and the metrics show, in bounded memory."""

import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import repeat
from typing import Any

import msgspec

from streamcredal.monitor.alerts import BLOCK, Alerts
from streamcredal.monitor.events import FEATURE_PROBLEMS, Event
from streamcredal.monitor.spans import Span, overall_tally

_HISTORY_POINTS = 400
_RATE_SECONDS = 10
_MOST_UNCOUNTED = 1000  # the total takes replies in batches, which is faster than by the block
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
        self._total = Span()
        self._uncounted_answers: list[Event] = []
        self._uncounted_scores: list[Event] = []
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
            if event.event == "forgotten":
                self.learnt = max(self.learnt - 1, 0)
            # A case is scored once: not when its label comes early, nor again when it is revised.
            if event.label is not None and event.event in ("prediction", "outcome"):
                self._score(event)
            if event.event == "prediction":
                self._answer(event, when)

    def _score(self, event: Event) -> None:
        self._scores.append(event)
        self._uncounted_scores.append(event)
        self._score_block.append(event)
        if len(self._score_block) == BLOCK:
            block, self._score_block = self._score_block, []
            self._update_total(_MOST_UNCOUNTED)
            self.alerts.on_scores(overall_tally((), block), self._records, self.learnt)

    def _answer(self, event: Event, when: float) -> None:
        self._records += 1
        self.learnt = event.learnt + (event.label is not None)
        self._answers.append(event)
        self._uncounted_answers.append(event)
        self._answer_block.append(event)
        if not self._by_second or int(when) > self._by_second[-1][0]:
            self._by_second.append([int(when), 0])
        self._by_second[-1][1] += 1
        if len(self._answer_block) == BLOCK:
            block, self._answer_block = self._answer_block, []
            self._update_total(_MOST_UNCOUNTED)
            self.alerts.on_answers(Span().add(block, ()), self._records, self.learnt)
        if self._records == self._next_point:
            self._history.append(self._point())
            if len(self._history) > _HISTORY_POINTS:
                self._history, self._stride = self._history[::2], 2 * self._stride
            self._next_point += self._stride

    def _update_total(self, at_least: int = 0) -> None:
        if len(self._uncounted_answers) + len(self._uncounted_scores) >= at_least:
            self._total.add(self._uncounted_answers, self._uncounted_scores)
            self._uncounted_answers, self._uncounted_scores = [], []

    def total(self) -> Span:
        """Return the figures since the start."""
        return self._total.copy().add(self._uncounted_answers, self._uncounted_scores)

    def recent(self) -> Span:
        """Return the figures over the window."""
        return Span().add(self._answers, self._scores)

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
        self._update_total()
        recent = overall_tally(self._answers, self._scores)
        return {
            "records": self._records,
            "time": self.last_time,
            "since_start": self._total.tally.mean_set_size,
            "set_size": recent.mean_set_size,
            "determinacy": recent.determinacy,
            "coverage": recent.coverage,
        }

    def snapshot(self) -> dict[str, Any]:
        """Return all that the page shows, ready for JSON."""
        total, recent = self.total(), self.recent()
        names = {name for problem in FEATURE_PROBLEMS for name in total.features_with(problem)}
        features: list[dict[str, Any]] = [
            {
                "name": name,
                **{
                    problem: [span.problem_share(problem, name) for span in (recent, total)]
                    for problem in FEATURE_PROBLEMS
                },
            }
            for name in sorted(names)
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
            "problems": {kind: asdict(problem) for kind, problem in FEATURE_PROBLEMS.items()},
            "history": [*self._history, self._point()] if self._records else [],
            "alerts": self.alerts.as_rows(),
            "learnt": self.learnt,
            "waiting": self.waiting,
            "expired": self.expired,
            "dead_letters": self.dead_letters.most_common(),
        }


def _rise(row: dict[str, Any]) -> float:
    return float(max(recent - total for recent, total in map(row.__getitem__, FEATURE_PROBLEMS)))
