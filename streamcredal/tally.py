"""The figures that describe set-valued answers, all worked out from one tally."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

BySize = Counter[int]


def _total(tally: BySize, worth: Callable[[int], float] = lambda _: 1) -> float:
    return sum(count * worth(size) for size, count in sorted(tally.items()))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole > 1e-9 else None  # reverted weights may leave a trace


@dataclass
class Tally:
    """Answers counted by the size of their set. An empty set is no answer, and is not counted.

    A figure with nothing to average is None.

    >>> tally = Tally()
    >>> tally.add(size=1, covered=True)
    >>> tally.add(size=2, covered=True)
    >>> tally.mean_set_size, tally.u65
    (1.5, 0.825)
    """

    answered: BySize = field(default_factory=Counter)
    scored: BySize = field(default_factory=Counter)  # those whose true class is known
    covered: BySize = field(default_factory=Counter)  # those that hold it

    def add(self, size: int, covered: bool | None = None, weight: Any = 1) -> None:
        """Count an answer, and score it unless `covered` is None."""
        if size:
            self.answered[size] += weight
        if covered is not None:
            self.score(size, covered, weight)

    def score(self, size: int, covered: bool, weight: Any = 1) -> None:
        """Score an answer that was counted before its label came."""
        if size:
            self.scored[size] += weight
            self.covered[size] += weight * covered

    def add_many(
        self, sizes: NDArray[Any], labelled: NDArray[np.bool_], covered: NDArray[np.bool_]
    ) -> None:
        for tally, counted in (
            (self.answered, sizes),
            (self.scored, sizes[labelled]),
            (self.covered, sizes[covered]),
        ):
            tally.update({s: n for s, n in enumerate(np.bincount(counted).tolist()) if s and n})

    def _utility(self, bonus: float) -> float | None:
        """Average d + bonus·d·(1 − d), where d is 1 / size for a set that holds the true class."""
        utility = _total(self.covered, lambda size: (1 + bonus - bonus / size) / size)
        return _ratio(utility, _total(self.scored))

    @property
    def mean_set_size(self) -> float | None:
        return _ratio(_total(self.answered, float), _total(self.answered))

    @property
    def determinacy(self) -> float | None:
        return _ratio(self.answered[1], _total(self.answered))

    @property
    def single_accuracy(self) -> float | None:
        return _ratio(self.covered[1], self.scored[1])

    @property
    def set_accuracy(self) -> float | None:
        return _ratio(_total(self.covered) - self.covered[1], _total(self.scored) - self.scored[1])

    @property
    def coverage(self) -> float | None:
        return _ratio(_total(self.covered), _total(self.scored))

    @property
    def discounted_accuracy(self) -> float | None:
        return self._utility(0)

    @property
    def u65(self) -> float | None:
        return self._utility(0.6)

    @property
    def u80(self) -> float | None:
        return self._utility(1.2)

    def summary(self) -> dict[str, Any]:
        """Return the number of scored answers and the figures, by name."""
        figures = {name: getattr(self, name) for name in FIGURES}
        return {"scored": int(_total(self.scored)), **figures}


FIGURES = {
    "mean_set_size": "classes in an answer, on average",
    "determinacy": "answers that name one class",
    "single_accuracy": "of those, right",
    "set_accuracy": "of the others, holding the true class",
    "coverage": "all answers holding the true class",
    "u65": "accuracy, a right pair earning 0.65",
    "u80": "accuracy, a right pair earning 0.80",
}


def show(name: str, value: float | None) -> str:
    """Write a figure for people to read."""
    if value is None:
        return "n/a"
    return f"{value:.3f}" if name in ("mean_set_size", "u65", "u80") else f"{value:.1%}"
