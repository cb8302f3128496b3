"""The chart of how often a best guess is right, against the probability stated for it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from streamcredal.evaluate.statistics import Share
from streamcredal.report.charts import Chart, Series, share_axis

_TONES = ("first", "third", "second")


class Bin(NamedTuple):
    """The cases whose best guesses had much the same probability."""

    probability: float  # summed over them
    hits: float
    cases: float
    effective: float | None = None  # how many independent cases they are worth, if fewer


def reliability_chart(classifiers: Mapping[str, Iterable[Bin]]) -> Chart:
    """Draw up to three named classifiers, with Wilson's 95% intervals and the diagonal.

    >>> reliability_chart({"ours": [Bin(3.0, 2, 4), Bin(0, 0, 0)]}).series[0].points
    [(0.75, 0.5)]
    """
    tones = _TONES[: len(classifiers)]
    series = [_dots(*item, tone) for item, tone in zip(classifiers.items(), tones, strict=True)]
    if any(dots.points for dots in series):
        series.append(Series("right as often as stated", [(0, 0), (1, 1)], "faint"))
    return Chart(share_axis("stated probability of the best guess"), share_axis("right"), series)


def _dots(name: str, bins: Iterable[Bin], tone: str) -> Series:
    points, ranges = [], []
    for probability, hits, cases, effective in bins:
        share = Share.of(hits, cases, effective)
        if share.low is not None and share.high is not None:
            points.append((probability / cases, share.value))
            ranges.append((probability / cases, share.low, share.high))
    return Series(name, points, tone, ranges, dots=True)
