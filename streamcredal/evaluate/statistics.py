"""Shares with their intervals and tests, as Zaffalon, Wesnes and Petrini (2003) report them."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamcredal.schema.arrays import Ints


class Share(msgspec.Struct):
    """A share of `n` cases, with the half-width of its 95% interval: two standard errors."""

    value: float | None
    margin: float | None
    n: float

    @classmethod
    def of(cls, hits: float, cases: float, repeats: int = 1) -> "Share":
        """Count a case once, however many `repeats` it was tested in."""
        if not cases:
            return cls(None, None, 0)
        value, n = float(hits / cases), float(cases / repeats)
        return cls(value, 2 * math.sqrt(max(value * (1 - value), 0) / n), n)

    def __str__(self) -> str:
        if self.value is None or self.margin is None:
            return "n/a"
        return f"{100 * self.value:.2f} ± {100 * self.margin:.2f}"


def p_greater(first: Share, second: Share) -> float | None:
    """Return p of Welch's one-tailed two-sample t-test that the first share is the greater."""
    from scipy.special import stdtr  # noqa: PLC0415 (slow to import)

    if first.value is None or second.value is None or min(first.n, second.n) < 2:
        return None
    a, b = (
        value * (1 - value) / (n - 1)
        for value, n in ((first.value, first.n), (second.value, second.n))
    )
    if a + b <= 0:
        return None
    freedom = (a + b) ** 2 / (a**2 / (first.n - 1) + b**2 / (second.n - 1))
    return float(stdtr(freedom, (second.value - first.value) / math.sqrt(a + b)))


def accuracy(confusion: Ints, repeats: int = 1) -> Share:
    return Share.of(np.trace(confusion), confusion.sum(), repeats)


def differentiation(confusion: Ints, repeats: int = 1) -> Iterator[tuple[int, int, Share]]:
    """Give table 6: each pair's accuracy where both the true and the named class are in it."""
    for i, j in combinations(range(len(confusion)), 2):
        right = confusion[i, i] + confusion[j, j]
        yield i, j, Share.of(right, right + confusion[i, j] + confusion[j, i], repeats)


def mean(values: NDArray[Any]) -> float | None:
    return float(values.mean()) if len(values) else None
