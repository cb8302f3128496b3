"""river metrics for set-valued answers. Use them with `SetPredictor`, alone or added to river's.

An empty set, given while fewer than two classes are known, is not scored. `get` returns None
while there is nothing to average.
"""

from collections.abc import Set
from typing import Any, ClassVar

from river.metrics.base import ClassificationMetric

from streamcredal.classifiers.set_predictor import ProbabilitiesWithSet
from streamcredal.errors import InputError
from streamcredal.tally import Tally

__all__ = [
    "U65",
    "U80",
    "Coverage",
    "Determinacy",
    "DiscountedAccuracy",
    "SetAccuracy",
    "SetSize",
    "SingleAccuracy",
]


class NotASetError(InputError, TypeError):
    """A set metric was given a label or probabilities, with no set."""


class SetMetric(ClassificationMetric):
    """One figure of a `Tally`."""

    _figure: ClassVar[str]

    def __init__(self) -> None:
        self._tally = Tally()

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        if isinstance(y_pred, ProbabilitiesWithSet):
            y_pred = y_pred.set
        elif not isinstance(y_pred, frozenset | Set):
            raise NotASetError(
                f"{type(self).__name__} scores sets of classes, but was given a "
                f"{type(y_pred).__name__}; wrap the model in streamcredal.SetPredictor"
            )
        self._tally.add(len(y_pred), None if y_true is None else y_true in y_pred, w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        self.update(y_true, y_pred, -w)

    def get(self) -> float | None:  # type: ignore[override]
        figure: float | None = getattr(self._tally, self._figure)
        return figure

    @property
    def requires_labels(self) -> bool:
        # river then asks for probabilities, from which it serves every other metric too.
        return False

    def __repr__(self) -> str:
        figure = self.get()
        return f"{type(self).__name__}: {'n/a' if figure is None else format(figure, self._fmt)}"


class SetSize(SetMetric):
    """The mean number of classes in an answer. It needs no label."""

    _figure = "mean_set_size"
    _fmt = ".3f"

    @property
    def bigger_is_better(self) -> bool:
        return False


class Determinacy(SetMetric):
    """The share of answers that name one class: the complement of the paper's S%."""

    _figure = "determinacy"


class SingleAccuracy(SetMetric):
    """The accuracy of the answers that name one class: the paper's C₁%."""

    _figure = "single_accuracy"


class SetAccuracy(SetMetric):
    """The share of the answers with several classes that hold the true one: the paper's Cs%."""

    _figure = "set_accuracy"


class Coverage(SetMetric):
    """The share of all answers that hold the true class."""

    _figure = "coverage"


class DiscountedAccuracy(SetMetric):
    """The mean of d, which is 1 / size for a set that holds the true class and otherwise 0."""

    _figure = "discounted_accuracy"


class U65(SetMetric):
    """The mean of 1.6d − 0.6d², which values a right pair at 0.65."""

    _figure = "u65"


class U80(SetMetric):
    """The mean of 2.2d − 1.2d², which values a right pair at 0.80."""

    _figure = "u80"
