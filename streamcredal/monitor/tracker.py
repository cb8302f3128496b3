"""Everything that the page, the report and the metrics show, in bounded memory."""

import time
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import islice, repeat
from operator import itemgetter
from typing import Any

import msgspec

from streamcredal.monitor.alerts import Alert, Alerts
from streamcredal.monitor.events import FEATURE_PROBLEMS, UNPROMPTED, UNREADABLE, Event
from streamcredal.monitor.next_tests import tests_to_order
from streamcredal.monitor.sentences import alert_sentence
from streamcredal.monitor.signals import BLOCK
from streamcredal.monitor.spans import Span, overall_tally

Figures = dict[str, Any]  # as `Tracker.snapshot` gives them

_HISTORY_POINTS = 400
_RATE_SECONDS = 10
_MOST_UNCOUNTED = 1000  # the total takes replies in batches, which is faster than by the block
_SHOWN_SETS = 8


class Tracker:
    """Follows a stream of replies: figures since the start and over a window, and alerts.

    Parameters
    ----------
    window
        How many of the latest answers count as recent. So do as many of the latest labels, if they
        came with those answers or since the first of them.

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
        self.records = self.expired = self.learnt = 0
        self.last_time: float | None = None  # of a reply to a message
        self.last_refusal: tuple[float, str] | None = None  # its time and reason
        self._waiting: dict[int, int] = {}
        self._total = Span()
        self._uncounted_answers: list[Event] = []
        self._uncounted_scores: list[Event] = []
        self._answers: deque[Event] = deque(maxlen=window)
        self._scores: deque[Event] = deque(maxlen=window)
        self._answer_times: deque[float] = deque(maxlen=window)
        self._score_places: deque[int] = deque(maxlen=window)  # the answers given by then
        self._answer_block: list[Event] = []
        self._score_block: list[Event] = []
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
                self.refuse(event.reason, when)
                continue
            self._waiting[event.partition] = event.waiting
            if event.event == "prediction":
                self._answer(event, when)
            else:
                self._notice(event, when)

    def refuse(self, reason: str, when: float) -> None:
        """Count a dead letter."""
        self.dead_letters[reason] += 1
        if reason != UNREADABLE:
            self.last_refusal = max(self.last_refusal or (when, reason), (when, reason))

    def _notice(self, event: Event, when: float) -> None:
        # A case is scored once: not when its label comes early, nor again when it is revised.
        if event.event == "outcome" and event.label is not None:
            self.learnt += 1
            self._score(event)
        elif event.event == "revision":
            self.learnt = event.learnt + 1
        elif event.event == "forgotten" or event.was == "learnt":
            self.learnt = max(self.learnt - 1, 0)
        if event.event == "expired":
            self.expired += 1
        if event.event not in UNPROMPTED:
            self.last_time = when

    def _score(self, event: Event) -> None:
        self._scores.append(event)
        self._score_places.append(self.records)
        self._uncounted_scores.append(event)
        self._score_block.append(event)
        if len(self._score_block) == BLOCK:
            block, self._score_block = self._score_block, []
            self._update_total(_MOST_UNCOUNTED)
            self.alerts.on_scores(block, self.records, self._learnt_by(block))

    def _learnt_by(self, labelled: list[Event]) -> int:
        """Return how much the model had learnt when it gave these answers, perhaps long ago."""
        given = sorted([event.answered for event in labelled if event.answered])
        if 2 * len(given) < len(labelled):
            return self.learnt
        middle = given[len(given) // 2].timestamp()
        earlier = bisect_right(self._history, middle, key=itemgetter("time"))
        return int(self._history[earlier - 1]["learnt"]) if earlier else self.learnt

    def _answer(self, event: Event, when: float) -> None:
        self.records += 1
        self.last_time, self.learnt = when, event.learnt
        if event.label is not None:
            self.learnt += 1
            self._score(event)
        self._answers.append(event)
        self._answer_times.append(when)
        self._uncounted_answers.append(event)
        self._answer_block.append(event)
        if not self._by_second or int(when) > self._by_second[-1][0]:
            self._by_second.append([int(when), 0])
        self._by_second[-1][1] += 1
        if len(self._answer_block) == BLOCK:
            block, self._answer_block = self._answer_block, []
            self._update_total(_MOST_UNCOUNTED)
            self.alerts.on_answers(Span().add(block, ()), self.records, self.learnt)
        if self.records == self._next_point:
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
        return Span().add(self._answers, self._recent_scores())

    def _recent_scores(self) -> list[Event]:
        stale = bisect_right(self._score_places, self.records - self.window)
        return list(islice(self._scores, stale, None))

    @property
    def partitions_heard(self) -> int:
        return len(self._waiting)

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
        recent = overall_tally(self._answers, self._recent_scores())
        return {
            "records": self.records,
            "time": self._answer_times[-1],
            "learnt": self.learnt,
            "since_start": self._total.tally.mean_set_size,
            "set_size": recent.mean_set_size,
            "determinacy": recent.determinacy,
            "coverage": recent.coverage,
            "scored": self._total.tally.scored.total(),
        }

    def _scope(self) -> dict[str, Any]:
        """Say which answers and labels are the recent ones."""
        late = [event for event in self._recent_scores() if event.event == "outcome" and event.set]
        issued = [event.answered.timestamp() for event in late if event.answered]
        times = self._answer_times
        return {
            "first": self.records - len(self._answers) + 1,
            "last": self.records,
            "times": [min(times), max(times)] if times else None,
            "late_labels": len(late),
            "late_times": [min(issued), max(issued)] if late and len(issued) == len(late) else None,
            "last_label": self._score_places[-1] if self._score_places else None,
        }

    def snapshot(self) -> Figures:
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
            "scope": self._scope(),
            "recent_scored_single": recent.tally.scored[1],
            "reliability": total.reliability(),
            "next_tests": tests_to_order(e.next_tests for e in self._answers if len(e.set) > 1),
            "sizes": [
                [size, *(f.share(f.tally.answered[size]) for f in (recent, total))]
                for size in sorted(total.tally.answered)
            ],
            "sets": self.indeterminate_sets(),
            "features": features,
            "problems": {kind: asdict(problem) for kind, problem in FEATURE_PROBLEMS.items()},
            "history": [*self._history, self._point()] if self.records else [],
            "alerts": [_alert_row(alert, recent) for alert in self.alerts.latest_first()],
            "learnt": self.learnt,
            "waiting": self.waiting,
            "expired": self.expired,
            "dead_letters": self.dead_letters.most_common(),
        }


def _alert_row(alert: Alert, recent: Span) -> dict[str, Any]:
    row = {**vars(alert), "now": alert.level_in(recent) if alert.active else None}
    return row | {"text": alert_sentence(row, recent.records)}


def _rise(row: dict[str, Any]) -> float:
    return float(max(recent - total for recent, total in map(row.__getitem__, FEATURE_PROBLEMS)))
