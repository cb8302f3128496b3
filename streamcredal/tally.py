"""The figures that describe set-valued answers, all worked out from one tally."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

BySize = Counter[int]
ByClass = Counter[Any]


def _total(tally: BySize, worth: Callable[[int], float] = lambda _: 1) -> float:
    return sum(count * worth(size) for size, count in sorted(tally.items()))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole > 1e-9 else None  # reverted weights may leave a trace


@dataclass
class Tally:
    """Answers counted by the size of their set, and by their true class.

    An empty set is no answer, and is not counted. A figure with nothing to average is None.

    >>> tally = Tally()
    >>> tally.add(size=1, covered=True, label="AD")
    >>> tally.add(size=2, covered=True, label="VD")
    >>> tally.mean_set_size, tally.u65
    (1.5, 0.825)
    >>> tally.of_class("VD")
    {'class': 'VD', 'scored': 1, 'coverage': 1.0, 'single_sensitivity': 0.0}
    """

    answered: BySize = field(default_factory=Counter)
    scored: BySize = field(default_factory=Counter)  # those whose true class is known
    covered: BySize = field(default_factory=Counter)  # those that hold it
    class_scored: ByClass = field(default_factory=Counter)
    class_covered: ByClass = field(default_factory=Counter)
    class_named_alone: ByClass = field(default_factory=Counter)

    def add(
        self, size: int, covered: bool | None = None, weight: Any = 1, label: Any = None
    ) -> None:
        """Count an answer, and score it unless `covered` is None."""
        if size:
            self.answered[size] += weight
        if covered is not None:
            self.score(size, covered, weight, label)

    def score(self, size: int, covered: bool, weight: Any = 1, label: Any = None) -> None:
        """Score an answer that was counted before. The figures by class need its `label`."""
        if not size:
            return
        self.scored[size] += weight
        self.covered[size] += weight * covered
        if label is not None:
            self.class_scored[label] += weight
            if covered:
                self.class_covered[label] += weight
                if size == 1:
                    self.class_named_alone[label] += weight

    def add_many(
        self,
        sizes: NDArray[Any],
        covered: NDArray[np.bool_],
        labels: NDArray[Any],
        classes: Sequence[Any],
    ) -> None:
        """Count rows, whose labels are positions in `classes`, or −1 where there is none."""
        # One pass: each distinct (label, size, covered) is counted, then added with its weight.
        shape = (len(classes) + 1, int(sizes.max(initial=0)) + 1, 2)
        keys = labels.astype(np.intp)
        keys += 1
        keys *= shape[1]
        keys += sizes
        keys *= 2
        keys += covered
        counts, names = np.bincount(keys), [None, *classes]
        found = np.flatnonzero(counts)
        columns = (column.tolist() for column in (*np.unravel_index(found, shape), counts[found]))
        for position, size, held, count in zip(*columns, strict=True):
            self.add(size, bool(held) if position else None, count, names[position])

    def copy(self) -> "Tally":
        return Tally(*(counts.copy() for counts in vars(self).values()))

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

    @property
    def majority_class(self) -> Any:
        """The commonest true class; of several, the first by name."""
        scored = self.class_scored
        return min(+scored, key=lambda label: (-scored[label], str(label)), default=None)

    @property
    def majority_accuracy(self) -> float | None:
        """The accuracy of always naming the commonest class, which a model has to beat."""
        return _ratio(max(self.class_scored.values(), default=0), self.class_scored.total())

    def of_class(self, label: Any) -> dict[str, Any]:
        """Return the figures of the scored records whose true class is `label`."""
        scored = self.class_scored[label]
        return {
            "class": label,
            "scored": int(scored),
            "coverage": _ratio(self.class_covered[label], scored),
            "single_sensitivity": _ratio(self.class_named_alone[label], scored),
        }

    def by_class(self) -> list[dict[str, Any]]:
        """Return the figures of each class that has a scored record, the worst covered first."""
        rows = [row for row in map(self.of_class, self.class_scored) if row["coverage"] is not None]
        return sorted(rows, key=lambda r: (r["coverage"], r["single_sensitivity"], str(r["class"])))

    def summary(self) -> dict[str, Any]:
        """Return the number of scored answers and the figures, by name."""
        return {
            "scored": int(_total(self.scored)),
            **{name: getattr(self, name) for name in FIGURES},
            "majority_class": self.majority_class,
            "by_class": self.by_class(),
        }


FIGURES = {
    "mean_set_size": "classes in an answer, on average",
    "determinacy": "answers that name one class",
    "single_accuracy": "of those, right",
    "set_accuracy": "of the others, holding the true class",
    "coverage": "all answers holding the true class",
    "u65": "accuracy, a right pair earning 0.65",
    "u80": "accuracy, a right pair earning 0.80",
    "majority_accuracy": "right by naming the commonest class",
}
CLASS_FIGURES = {
    "coverage": "a class's records whose answer holds it",
    "single_sensitivity": "a class's records answered with it alone",
}
