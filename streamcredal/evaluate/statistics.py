"""Shares and their differences, with intervals that count each record, or each group, once."""

import math
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamcredal.schema.arrays import Bools, Floats, Ints
from streamcredal.wording import DASH

_Z = 1.959963984540054  # of a 95% interval


class Share(msgspec.Struct):
    """A share of cases. With no cases, its value and its intervals are None.

    Attributes
    ----------
    hits, n
        `hits` of `n` cases. Under repeats they are the means of one repeat, so may be fractions.
    low, high
        Wilson's 95% interval, from `effective_n` cases.
    effective_n
        How many independent cases these are worth: `n`, or fewer if they come in groups.
    margin
        Two standard errors, as Zaffalon, Wesnes and Petrini (2003) report. It ignores groups.
    """

    value: float | None = None
    margin: float | None = None
    n: float = 0
    hits: float = 0
    low: float | None = None
    high: float | None = None
    effective_n: float = 0

    @classmethod
    def of(cls, hits: float, cases: float, effective: float | None = None) -> "Share":
        if not cases:
            return cls()
        value, worth = float(hits / cases), float(effective or cases)
        spread, pull = max(value * (1 - value), 0), _Z**2 / worth
        centre = (value + pull / 2) / (1 + pull)
        half = math.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
        low = 0.0 if value == 0 else centre - half
        high = 1.0 if value == 1 else centre + half
        margin = 2 * math.sqrt(spread / cases)
        return cls(value, margin, float(cases), float(hits), low, high, worth)

    @property
    def complement(self) -> "Share":
        """The share of the same cases that are not hits."""
        return Share.of(self.n - self.hits, self.n, self.effective_n)

    def __str__(self) -> str:
        if self.value is None or self.low is None or self.high is None:
            return DASH
        return f"{100 * self.value:.1f} ({100 * self.low:.1f}–{100 * self.high:.1f})"


class Difference(msgspec.Struct):
    """One share minus another. It has no 95% interval if it rests on one record or one group."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.value is None:
            return DASH
        if self.low is None or self.high is None:
            return f"{100 * self.value:+.1f} (no interval)"
        return f"{100 * self.value:+.1f} ({100 * self.low:+.1f} to {100 * self.high:+.1f})"


class Cases(NamedTuple):
    """Whom a study's answers are about. Each array has an entry for each answer."""

    labels: Ints
    rows: Ints  # a row is answered once in each repeat
    groups: Ints | None = None
    repeats: int = 1

    def count(self, answers: Any) -> Any:
        """Turn a number of answers, or an array of such numbers, into cases."""
        return np.asarray(answers if self.repeats == 1 else answers / self.repeats).tolist()

    def share(self, hits: NDArray[Any], among: Bools | Ints | slice = slice(None)) -> Share:
        """Return the share of hits among some of the answers."""
        chosen = hits[among]
        cases, effective = len(chosen) / self.repeats, None
        if self.groups is not None and cases:
            effective = min(cases, _effective_size(chosen, self.groups[among]))
        return Share.of(chosen.sum() / self.repeats, cases, effective)

    def difference(self, first: tuple[Bools, Bools], second: tuple[Bools, Bools]) -> Difference:
        """Subtract two shares, each given as hits and among, that are of equally many answers.

        The variance is the delta method's for a difference of ratios, from each row's total over
        the repeats; or from each group's total, if that gives more.
        """
        ours, theirs = self.share(*first), self.share(*second)
        if ours.value is None or theirs.value is None:
            return Difference()
        value, answered = ours.value - theirs.value, first[1] | second[1]
        residuals = first[1] * (first[0] - ours.value) - second[1] * (second[0] - theirs.value)
        clusterings = [self.rows] if self.groups is None else [self.rows, self.groups]
        totals = [_totals(residuals[answered], units[answered]) for units in clusterings]
        if len(totals[-1]) < 2:
            return Difference(value)
        variance = max(map(_variance_of_sum, totals)) / first[1].sum() ** 2
        # As Bonett and Price do, add a disagreement each way: agreeing so far proves little.
        variance += 2 / min(ours.effective_n, theirs.effective_n) ** 2
        half = _student(len(totals[-1]) - 1) * math.sqrt(variance)
        return Difference(value, max(value - half, -1.0), min(value + half, 1.0))


def _totals(values: NDArray[Any], units: Ints) -> Floats:
    """Sum the values of each unit that has any."""
    totals: Floats = np.bincount(units, values)[np.bincount(units) > 0].astype(float)
    return totals


def _variance_of_sum(totals: Floats) -> float:
    return float(len(totals) * totals.var(ddof=1))


def _student(freedom: int) -> float:
    from scipy.special import stdtrit  # noqa: PLC0415 (slow to import)

    return float(stdtrit(freedom, 0.975))


def _effective_size(hits: NDArray[Any], groups: Ints) -> float:
    """Return Korn and Graubard's effective size, or that of wholly alike groups if it is more."""
    sizes, value = _totals(np.ones(len(hits)), groups), float(hits.mean())
    if_alike = float(sizes.sum() ** 2 / (sizes**2).sum())
    if len(sizes) < 2 or value in (0, 1):  # nothing shows how alike a group's cases are
        return if_alike
    variance = _variance_of_sum(_totals(hits - value, groups)) / len(hits) ** 2
    independent = value * (1 - value) / max(variance, value * (1 - value) / len(hits))
    return max(if_alike, independent * (_Z / _student(len(sizes) - 1)) ** 2)


def separate_difference(first: Share, second: Share) -> Difference:
    """Subtract the shares of two separate sets of cases, with Newcombe's interval."""
    if first.value is None or first.low is None or first.high is None:
        return Difference()
    if second.value is None or second.low is None or second.high is None:
        return Difference()
    value = first.value - second.value
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Difference(value, value - below, value + above)


def p_greater(first: Share, second: Share) -> float | None:
    """Return p of Welch's one-tailed two-sample t-test that the first share is the greater."""
    from scipy.special import stdtr  # noqa: PLC0415 (slow to import)

    m, n = first.effective_n, second.effective_n
    if first.value is None or second.value is None or min(m, n) < 2:
        return None
    a, b = first.value * (1 - first.value) / (m - 1), second.value * (1 - second.value) / (n - 1)
    if a + b <= 0:
        return None
    freedom = (a + b) ** 2 / (a**2 / (m - 1) + b**2 / (n - 1))
    return float(stdtr(freedom, (second.value - first.value) / math.sqrt(a + b)))


def mean(values: NDArray[Any]) -> float | None:
    return float(values.mean()) if len(values) else None
