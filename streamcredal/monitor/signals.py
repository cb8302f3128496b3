"""One figure, block by block, tested against its own past by river's Page-Hinkley test."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from river.drift import PageHinkley

BLOCK = 20  # replies
CLASS_BLOCK = 10  # labels of one class
UP, DOWN = 1, -1

BASELINE_BLOCKS = 100
_CHANCE_ERRORS = 3
_ERA_GROWTH = 1.1  # one best level is kept for each such growth in the records learnt
_LEAST_DEVIATION = 0.08  # of the mean set size: fresh cuts move it by less than this allows


@dataclass(frozen=True)
class Sensitivity:
    """A block's shift counts for as much as it exceeds `slack`; `evidence` of that is an alert."""

    slack: float
    evidence: float
    directions: tuple[int, ...]
    recovery_blocks: int = 25  # enough that a fault does not look mended by chance
    block: int = BLOCK
    least_blocks: int = 15  # to compare with
    comparable: float = 1 / 2  # the least share of its present records that the model had then


# The set size is measured in standard deviations of a block's mean, the others as shares.
SENSITIVITY = {
    "set_size": Sensitivity(0.6, 12, (UP, DOWN)),
    "coverage": Sensitivity(0.06, 1.6, (DOWN,), recovery_blocks=50),
    # A rare class has few labels, so it must make do with fewer, and with older ones.
    "class_coverage": Sensitivity(
        0.2, 1.3, (DOWN,), recovery_blocks=10, block=CLASS_BLOCK, least_blocks=2, comparable=1 / 4
    ),
    "missing": Sensitivity(0.1, 1.3, (UP,)),
    "unseen": Sensitivity(0.05, 1.0, (UP,)),
    "out_of_range": Sensitivity(0.05, 1.0, (UP,)),
    "drifted": Sensitivity(0.1, 1.3, (UP,)),
}


class Shift(NamedTuple):
    before: float
    after: float
    direction: int
    recovered_at: float  # the level that the figure must come back to
    learnt: int  # by the model, when the shift was found


class _Best(NamedTuple):
    """A level that the figure once held, and the worst that it could truly have been then."""

    bound: float
    level: float
    era_end: float  # in records learnt


_NO_BEST = _Best(math.inf, math.inf, 0)


class _Watch:
    """Looks for a move in one direction. It takes levels signed so that greater is worse."""

    def __init__(self, how: Sensitivity) -> None:
        self._how = how
        self._eras: list[_Best] = []
        self._era_end, self.best = 0.0, _NO_BEST
        self.restart()

    def restart(self) -> None:
        self.detector = PageHinkley(1, self._how.slack, self._how.evidence, alpha=1.0, mode="up")
        for _ in range(200):  # it measures from the mean of what it is fed, which should be 0
            self.detector.update(0.0)

    def note(self, learnt: int, level: float, margin: float) -> None:
        """Keep a level if it is the best of its era."""
        if learnt >= self._era_end:
            self._era_end = learnt * _ERA_GROWTH + 1
            self._eras.append(_Best(math.inf, level, self._era_end))
        if level + margin < self._eras[-1].bound:
            self._eras[-1] = _Best(level + margin, level, self._era_end)
            self.best = min(self._eras)

    def forget_before(self, learnt: float) -> None:
        while self._eras and self._eras[0].era_end <= learnt:
            del self._eras[0]
            self.best = min(self._eras, default=_NO_BEST)
            if not self._eras:
                self._era_end = 0.0


class Signal:
    """Compares each block with a baseline, and holds a shift until the figure has recovered.

    The baseline is the mean of the latest blocks. That alone would follow a slow slide, so it is
    never taken to be worse than the best that it has been, after allowing for chance.
    """

    def __init__(self, kind: str, quiet_blocks: int = 0) -> None:
        self.shift: Shift | None = None
        self._how, self._is_share = SENSITIVITY[kind], kind != "set_size"
        quiet_blocks = min(quiet_blocks, BASELINE_BLOCKS)
        self._past: deque[float] = deque([0.0] * quiet_blocks, BASELINE_BLOCKS)
        self._learnt: deque[int] = deque([0] * quiet_blocks, BASELINE_BLOCKS)
        self._watches = {direction: _Watch(self._how) for direction in self._how.directions}
        self._blocks_shifted = 0

    def update(self, value: float, learnt: int = 0, least_learnt: float = 0) -> None:
        """Take a block's mean. Compare it only with times when `least_learnt` had been learnt."""
        if self.shift is None:
            if least_learnt:
                self._forget_before(least_learnt)
            if self._past:
                self.shift = self._test(value, learnt, has_settled=least_learnt <= learnt / 2)
        else:
            self._blocks_shifted += 1
        self._past.append(value)
        self._learnt.append(learnt)
        if self.shift and self._blocks_shifted >= self._how.recovery_blocks:
            level = fmean(islice(reversed(self._past), self._how.recovery_blocks))
            if self.shift.direction * (level - self.shift.recovered_at) < 0:
                self._resume()

    def accept(self) -> None:
        """Take the present level as normal."""
        for watch in self._watches.values():
            watch.forget_before(math.inf)
        self._resume()

    def _resume(self) -> None:
        self.shift, self._blocks_shifted = None, 0
        while len(self._past) > self._how.recovery_blocks:
            self._drop_oldest()
        for watch in self._watches.values():
            watch.restart()

    def _drop_oldest(self) -> None:
        self._past.popleft()
        self._learnt.popleft()

    def _forget_before(self, learnt: float) -> None:
        while self._learnt and self._learnt[0] < learnt:
            self._drop_oldest()
        for watch in self._watches.values():
            watch.forget_before(learnt)

    def _test(self, value: float, learnt: int, has_settled: bool) -> Shift | None:
        past, blocks = self._past, len(self._past)
        mean, is_enough = sum(past) / blocks, blocks >= self._how.least_blocks
        if self._is_share:
            unit, deviation = 1.0, 0.5 / math.sqrt(self._how.block)  # the most that it can be
        else:
            deviation = math.dist(past, [mean] * blocks) / math.sqrt(blocks)
            unit = deviation = max(deviation, _LEAST_DEVIATION * mean)
        # A few blocks can give a best level, unless its margin is unknown or the model is new.
        if not (is_enough or (self._is_share and has_settled)):
            return None
        # Learning moves the set size most, so its levels are dated by their oldest block.
        dated = self._learnt[-1 if self._is_share else 0]
        margin = _CHANCE_ERRORS * deviation / math.sqrt(blocks)
        for sign, watch in self._watches.items():
            watch.note(dated, sign * mean, margin)
            if not is_enough:
                continue
            best = watch.best
            baseline = min(sign * mean, best.bound)
            watch.detector.update((sign * value - baseline) / unit)
            if watch.detector.drift_detected:
                before, after = _split([*past, value])
                if sign * before > best.bound:  # it slid for longer than the past goes back
                    before = sign * best.level
                recovered_at = sign * (baseline + unit * self._how.slack / 2)
                return Shift(before, after, sign, recovered_at, learnt)
        return None


def _split(values: list[float]) -> tuple[float, float]:
    """Split a series where its two parts differ most, and return their means."""
    total, head, splits = sum(values), 0.0, []
    for count, value in enumerate(values[:-1], 1):
        head += value
        before, after = head / count, (total - head) / (len(values) - count)
        splits.append((count * (len(values) - count) * (after - before) ** 2, before, after))
    return max(splits)[1:]
