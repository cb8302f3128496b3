"""Where a chart's lines and labels go, in hundredths of its width and height.

Only the lines stretch with the page. The labels are ordinary text, so they keep their size on a
phone, and a saved report needs no script.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from streamcredal.wording import decimal, percent, whole

_MOST_TICKS = 5  # as many as fit side by side on a phone
_LEAST_GAP = 9  # between the labels of an upright axis
_READINGS = 40
_SET_SIZES = (1, 1.1, 1.2, 1.5, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    write: Callable[[float], str]
    scale: Callable[[float], float] = float

    def place(self, value: float) -> float:
        low, high = self.scale(self.low), self.scale(self.high)
        return round(100 * (self.scale(value) - low) / (high - low), 2) if high > low else 50.0


def count_axis(title: str, high: int) -> Axis:
    """Make an axis of whole numbers, with round ticks.

    >>> list(count_axis("records", 3772).ticks.values())
    ['0', '1,000', '2,000', '3,000']
    """
    steps = (digit * 10**power for power in range(19) for digit in (1, 2, 5))
    step = next(step for step in steps if high < _MOST_TICKS * step)
    values = range(0, high + 1, step)
    unit, suffix = (1e6, "M") if high >= 1e6 else (1e3, "k") if high >= 1e4 else (1, "")
    ticks = {float(n): f"{n / unit:,g}{suffix}" if n else "0" for n in values}
    return Axis(title, 0, high, ticks, whole)


def share_axis(title: str) -> Axis:
    return Axis(title, 0, 1, {n / 4: f"{25 * n}%" for n in range(5)}, percent)


def set_size_axis(greatest: float) -> Axis:
    """Make a logarithmic axis, so that a move from 1.2 to 1.1 shows after a start at 20."""
    top = max(math.ceil(greatest), 2)
    ticks, last = dict[float, str](), -math.inf
    for size in _SET_SIZES:
        place = 100 * math.log(size, top)
        if last + _LEAST_GAP <= place <= 100:
            ticks[size], last = f"{size:,}", place
    return Axis("classes in an answer", 1, top, ticks, decimal, math.log)


class Series(NamedTuple):
    name: str
    points: Sequence[tuple[float, float | None]]  # a line breaks where there is no value
    tone: str = "first"  # a class of page.css: first, second, third or faint
    ranges: Sequence[tuple[float, float, float]] = ()  # x, low and high
    dots: bool = False  # with a whisker for each range, instead of a line in a band


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    series: Sequence[Series]
    marks: Sequence[float] = ()  # values of x that get an upright line

    @property
    def is_empty(self) -> bool:
        return all(y is None for series in self.series for _, y in series.points)

    def _at(self, x: float, y: float) -> str:
        return f"{self.x.place(x):g},{100 - self.y.place(y):.4g}"

    def path(self, series: Series) -> str:
        """Return an SVG path. A stroke of no length shows as a dot, so a lone point is seen."""
        runs = groupby(series.points, lambda point: point[1] is None)
        lines = [[self._at(x, y) for x, y in run if y is not None] for _, run in runs]
        joint = "h0M" if series.dots else "L"
        return "".join(f"M{joint.join(line)}h0" for line in lines if line)

    def range_path(self, series: Series) -> str:
        lows = [self._at(x, low) for x, low, _ in series.ranges]
        highs = [self._at(x, high) for x, _, high in series.ranges]
        if series.dots:
            return "".join(f"M{low}L{high}" for low, high in zip(lows, highs, strict=True))
        return f"M{'L'.join(lows + highs[::-1])}Z"

    def readings(self) -> Iterator[tuple[float, float, str]]:
        """Yield upright strips, by left edge and width, with what a pointer over each shows."""
        by_x = {series.name: dict(series.points) for series in self.series}
        xs = [x for x, _ in self.series[0].points]
        stride = max(math.ceil(len(xs) / _READINGS), 1)
        xs = xs[(len(xs) - 1) % stride :: stride]  # so that the last is among them
        places = [self.x.place(x) for x in xs]
        edges = [0, *((a + b) / 2 for a, b in pairwise(places)), 100]
        for x, left, right in zip(xs, edges, edges[1:], strict=False):
            values = ((name, points.get(x)) for name, points in by_x.items())
            lines = [f"{name}: {self.y.write(y)}" for name, y in values if y is not None]
            text = "\n".join([f"{self.x.title}: {self.x.write(x)}", *lines])
            yield round(left, 2), round(right - left, 2), text
