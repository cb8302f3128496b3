"""Alerts from river's Page-Hinkley test, on the means of short blocks of replies."""

import logging
import math
from collections import deque
from dataclasses import dataclass

from river.drift import PageHinkley

from streamcredal.monitor.events import FEATURE_PROBLEMS
from streamcredal.monitor.spans import Span
from streamcredal.tally import Tally

log = logging.getLogger("streamcredal")

BLOCK = 20  # replies
_BASELINE_BLOCKS = 100
_LEAST_BASELINE_BLOCKS = 15
_RECENT_BLOCKS = 10
_NEW_NORMAL_BLOCKS = 250  # after which a moved set size or coverage is the baseline


@dataclass(frozen=True)
class Sensitivity:
    """A block's shift counts for as much as it exceeds `slack`; `evidence` of that is an alert."""

    slack: float
    evidence: float
    mode: str


# The set size is measured in standard deviations of a block's mean, the others as shares.
SENSITIVITY = {
    "set_size": Sensitivity(0.6, 12, "both"),
    "coverage": Sensitivity(0.06, 1.6, "down"),
    "missing": Sensitivity(0.1, 1.3, "up"),
    "unseen": Sensitivity(0.05, 1.0, "up"),
    "out_of_range": Sensitivity(0.05, 1.0, "up"),
    "drifted": Sensitivity(0.1, 1.3, "up"),
}
_LEAST_DEVIATION = 0.08  # of the mean set size: fresh cuts move it by less than this allows


@dataclass
class Alert:
    kind: str  # a key of SENSITIVITY
    feature: str
    record: int
    before: float
    after: float
    active: bool = True
    ended: int | None = None  # at which record

    def level_in(self, span: Span) -> float | None:
        """Return the figure that it is about."""
        if self.kind in FEATURE_PROBLEMS:
            return span.problem_share(self.kind, self.feature)
        return span.tally.coverage if self.kind == "coverage" else span.tally.mean_set_size

    @property
    def text(self) -> str:
        """How things stood when it was raised."""
        if self.kind == "set_size":
            moved = "rose" if self.after > self.before else "fell"
            return f"Mean set size {moved} from {self.before:.2f} to {self.after:.2f}"
        if self.kind == "coverage":
            return f"Coverage fell from {self.before:.0%} to {self.after:.0%}"
        problem = FEATURE_PROBLEMS[self.kind]
        text = f"{self.feature} {problem.phrase} in {self.after:.0%} of records"
        return f"{text}, up from {self.before:.0%}" if problem.can_be_normal else text


class Signal:
    """One figure, block by block, tested against its own recent past."""

    def __init__(self, kind: str, feature: str = "", quiet_blocks: int = 0) -> None:
        self.kind, self.feature = kind, feature
        self.alert: Alert | None = None
        self._past: deque[float] = deque([0.0] * quiet_blocks, _BASELINE_BLOCKS)
        self._detector = self._new_detector()
        self._blocks_alerting = 0

    def _new_detector(self) -> PageHinkley:
        how = SENSITIVITY[self.kind]
        detector = PageHinkley(1, how.slack, how.evidence, alpha=1.0, mode=how.mode)
        for _ in range(200):  # it measures from the mean of what it is fed, which should be 0
            detector.update(0.0)
        return detector

    def forget_all_but(self, blocks: int) -> None:
        while len(self._past) > blocks and self.alert is None:
            self._past.popleft()

    def update(self, value: float, record: int) -> Alert | None:
        """Take a block's mean, and return the alert that it sets off."""
        past = self._past
        tested, baseline = len(past) >= _LEAST_BASELINE_BLOCKS, sum(past) / max(len(past), 1)
        scale = 1.0
        if tested and self.kind == "set_size":
            deviation = math.sqrt(sum([(v - baseline) ** 2 for v in past]) / len(past))
            scale = max(deviation, _LEAST_DEVIATION * baseline)
        past.append(value)
        if self.alert is not None:
            self._review(self.alert, record)
        elif tested:
            self._detector.update((value - baseline) / scale)
            if self._detector.drift_detected:
                self.alert = Alert(self.kind, self.feature, record, *self._levels())
                self._blocks_alerting = 0
                return self.alert
        return None

    def _levels(self) -> tuple[float, float]:
        """Split the past where its two parts differ most, and return their means."""
        past, total, head = list(self._past), sum(self._past), 0.0
        splits = []
        for count, value in enumerate(past[:-1], 1):
            head += value
            before, after = head / count, (total - head) / (len(past) - count)
            splits.append((count * (len(past) - count) * (after - before) ** 2, before, after))
        return max(splits)[1:]

    def _review(self, alert: Alert, record: int) -> None:
        self._blocks_alerting += 1
        if self._blocks_alerting < _RECENT_BLOCKS:
            return
        recent = list(self._past)[-_RECENT_BLOCKS:]
        level = sum(recent) / len(recent)
        recovered = (level - alert.before) / (alert.after - alert.before or 1) < 1 / 3
        if recovered or (not self.feature and self._blocks_alerting >= _NEW_NORMAL_BLOCKS):
            alert.active, alert.ended, self.alert = False, record, None
            self._past, self._detector = deque(recent, _BASELINE_BLOCKS), self._new_detector()
        elif self.feature and self._blocks_alerting == _RECENT_BLOCKS:
            alert.after = level  # the first estimate rested on two or three blocks


class Alerts:
    """All the signals of one stream."""

    def __init__(self) -> None:
        self.recent: deque[Alert] = deque(maxlen=200)
        self.raised = dict.fromkeys(SENSITIVITY, 0)
        self.quiet = False  # while old replies are read again, they are not logged again
        self._set_size, self._coverage = Signal("set_size"), Signal("coverage")
        self._features: dict[tuple[str, str], Signal] = {}
        self._learnt: dict[str, deque[int]] = {
            kind: deque(maxlen=_BASELINE_BLOCKS) for kind in ("set_size", "coverage")
        }
        self._blocks = self._classes = 0

    @property
    def active(self) -> list[Alert]:
        signals = (*self._features.values(), self._set_size, self._coverage)
        return [signal.alert for signal in signals if signal.alert]

    def on_answers(self, block: Span, record: int, learnt: int) -> None:
        self._classes = max(self._classes, *block.tally.answered, 0)
        for kind, problem in FEATURE_PROBLEMS.items():
            for name in block.features_with(kind):
                if (kind, name) not in self._features:
                    quiet = self._blocks if problem.can_be_normal else _BASELINE_BLOCKS
                    self._features[kind, name] = Signal(kind, name, min(quiet, _BASELINE_BLOCKS))
        for (kind, name), signal in self._features.items():
            self._note(signal.update(block.problem_share(kind, name), record))
        self._blocks += 1
        self._update_settled(self._set_size, block.tally.mean_set_size, record, learnt)

    def on_scores(self, block: Tally, record: int, learnt: int) -> None:
        self._update_settled(self._coverage, block.coverage, record, learnt)

    def _update_settled(
        self, signal: Signal, value: float | None, record: int, learnt: int
    ) -> None:
        """Compare only with a past in which the model knew nearly as much: learning is no alert."""
        if value is None:
            return
        settled = max(500, 130 * self._classes)  # by when the warm-up's median cuts are gone
        least = max(learnt / 2, min(settled, 0.9 * learnt))
        history = self._learnt[signal.kind]
        while history and history[0] < least:
            history.popleft()
        signal.forget_all_but(len(history))
        history.append(learnt)
        self._note(signal.update(value, record))

    def _note(self, alert: Alert | None) -> None:
        if alert is not None:
            self.recent.append(alert)
            self.raised[alert.kind] += 1
            if not self.quiet:
                log.warning("Alert at record %d: %r", alert.record, alert.text)

    def latest_first(self) -> list[Alert]:
        """Return the active alerts, and then those that are over."""
        shown = {id(alert): alert for alert in (*self.recent, *self.active)}.values()
        return sorted(shown, key=lambda alert: (not alert.active, -alert.record))
