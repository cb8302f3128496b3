"""The alerts of one stream: which figures are watched, and when each alert starts and ends."""

import logging
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from streamcredal.monitor.events import FEATURE_PROBLEMS, Event, Label
from streamcredal.monitor.sentences import coverage_name, movement
from streamcredal.monitor.signals import (
    BASELINE_BLOCKS,
    BLOCK,
    CLASS_BLOCK,
    DOWN,
    SENSITIVITY,
    Signal,
)
from streamcredal.monitor.spans import Span

log = logging.getLogger("streamcredal")

_ABSENT_BLOCKS = 25  # by when even a test that one patient in a hundred has should have come
_HARMLESS_LABELS = 5000  # with no other alert, after which a new set size may be taken as normal
_NEW_MODEL = 5000  # has learnt fewer records


@dataclass
class Alert:
    kind: str  # a key of SENSITIVITY
    feature: str  # empty unless the kind is a feature's problem
    label: Label | None  # the class, if the kind is "class_coverage"
    record: int
    before: float | None  # None if no level was ever normal
    after: float
    active: bool = True
    ended: int | None = None  # at which record
    accepted: bool = False  # whether it ended although the figure had not come back

    def level_in(self, span: Span) -> float | None:
        """Return the figure that it is about."""
        if self.kind in FEATURE_PROBLEMS:
            return span.problem_share(self.kind, self.feature)
        if self.kind == "class_coverage":
            coverage: float | None = span.tally.of_class(self.label)["coverage"]
            return coverage
        return span.tally.coverage if self.kind == "coverage" else span.tally.mean_set_size

    @property
    def text(self) -> str:
        """How things stood when it was raised."""
        if problem := FEATURE_PROBLEMS.get(self.kind):
            text = f"{self.feature} {problem.phrase} in {self.after:.0%} of records"
            return text if self.before is None else f"{text}, up from {self.before:.0%}"
        if self.kind == "set_size":
            moved = movement(self.before, self.after)
            return f"Mean set size {moved} from {self.before:.2f} to {self.after:.2f}"
        return f"{coverage_name(self.label)} fell from {self.before:.0%} to {self.after:.0%}"


Key = tuple[str, Any]  # a kind of alert, and the feature or class that it is about, if any
_SET_SIZE: Key = ("set_size", None)


class Alerts:
    """All the signals of one stream."""

    def __init__(self) -> None:
        self.recent: deque[Alert] = deque(maxlen=200)
        self.raised = dict.fromkeys(SENSITIVITY, 0)
        self.quiet = False  # while old replies are read again, they are not logged again
        self._active: dict[Key, Alert] = {}
        self._features: dict[Key, Signal] = {}
        self._figures: dict[Key, Signal] = {}
        self._class_blocks: defaultdict[Any, list[bool]] = defaultdict(list)
        self._absent: set[str] = set()  # features that no answer has had
        self._blocks = self._classes = self._harmless_labels = 0

    @property
    def active(self) -> list[Alert]:
        return list(self._active.values())

    def latest_first(self) -> list[Alert]:
        """Return the active alerts, and then those that are over."""
        shown = {id(alert): alert for alert in (*self.recent, *self.active)}.values()
        return sorted(shown, key=lambda alert: (not alert.active, -alert.record))

    def on_answers(self, block: Span, record: int, learnt: int) -> None:
        self._classes = max(self._classes, *block.tally.answered, 0)
        for kind, problem in FEATURE_PROBLEMS.items():
            for name in block.features_with(kind):
                if (kind, name) not in self._features:
                    quiet = self._blocks if problem.can_be_normal else BASELINE_BLOCKS
                    self._features[kind, name] = Signal(kind, quiet)
        self._blocks += 1
        self._watch_absent(block, record)
        for (kind, name), signal in self._features.items():
            signal.update(block.problem_share(kind, name))
            if kind != "missing" or name not in self._absent:
                self._follow((kind, name), signal, record)
        if (size := block.tally.mean_set_size) is not None:
            self._update_figure(_SET_SIZE, size, record, learnt)

    def on_scores(self, block: Sequence[Event], record: int, learnt: int) -> None:
        """Take a block of labelled answers, given by a model that had learnt so many records."""
        scores = [(event.label, event.label in event.set) for event in block if event.set]
        if not scores:
            return
        coverage = sum([is_covered for _, is_covered in scores]) / len(scores)
        self._update_figure(("coverage", None), coverage, record, learnt)
        for label, is_covered in scores:
            of_class = self._class_blocks[label]
            of_class.append(is_covered)
            if len(of_class) == CLASS_BLOCK:
                coverage = sum(of_class) / CLASS_BLOCK
                self._update_figure(("class_coverage", label), coverage, record, learnt)
                of_class.clear()
        self._accept_set_size(len(scores), record, learnt)

    def _update_figure(self, key: Key, value: float, record: int, learnt: int) -> None:
        """Compare only with a past in which the model knew nearly as much: learning is no alert."""
        if key not in self._figures:
            self._figures[key] = Signal(key[0])
        settled = max(500, 130 * self._classes)  # by when the warm-up's median cuts are gone
        least = max(SENSITIVITY[key[0]].comparable * learnt, min(settled, 0.9 * learnt))
        self._figures[key].update(value, learnt, least)
        self._follow(key, self._figures[key], record)

    def _watch_absent(self, block: Span, record: int) -> None:
        """Name a feature that has not come since the first block: it has no level to fall from."""
        if self._blocks > 2 and not self._absent:
            return
        lacked = {name for name, count in block.missing.items() if count == BLOCK}
        self._absent = lacked if self._blocks <= 2 else self._absent & lacked
        if self._blocks == _ABSENT_BLOCKS:
            for name in sorted(self._absent):
                self._raise(("missing", name), record, None, 1.0)

    def _accept_set_size(self, labels: int, record: int, learnt: int) -> None:
        """Smaller sets, and a new model's settling, are no fault if labels show no harm."""
        if self._active.keys() != {_SET_SIZE}:
            self._harmless_labels = 0
            return
        self._harmless_labels += labels
        signal = self._figures[_SET_SIZE]
        if self._harmless_labels < _HARMLESS_LABELS or not (shift := signal.shift):
            return
        if shift.direction == DOWN or shift.learnt < _NEW_MODEL <= learnt:
            self._active[_SET_SIZE].accepted = True
            signal.accept()
            self._follow(_SET_SIZE, signal, record)

    def _follow(self, key: Key, signal: Signal, record: int) -> None:
        """Keep an alert active for as long as its signal has a shift."""
        if signal.shift and key not in self._active:
            self._raise(key, record, signal.shift.before, signal.shift.after)
        elif not signal.shift and key in self._active:
            alert = self._active.pop(key)
            alert.active, alert.ended = False, record

    def _raise(self, key: Key, record: int, before: float | None, after: float) -> None:
        kind, subject = key
        if problem := FEATURE_PROBLEMS.get(kind):
            before = before if problem.can_be_normal else None
            alert = Alert(kind, subject, None, record, before, after)
        else:
            alert = Alert(kind, "", subject, record, before, after)
        self._active[key] = alert
        self.recent.append(alert)
        self.raised[kind] += 1
        if not self.quiet:
            log.warning("Alert at record %d: %r", record, alert.text)
