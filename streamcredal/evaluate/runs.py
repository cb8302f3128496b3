"""Classify, then learn, row by row."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.interface import Answers, Wanted
from streamcredal.errors import InputError
from streamcredal.evaluate.stepwise import run_stepwise
from streamcredal.schema.arrays import Bools, Ints
from streamcredal.schema.labels import NO_LABEL
from streamcredal.tally import Tally


@dataclass(frozen=True)
class Run:
    """The answers of a sequential run.

    Attributes
    ----------
    classes
        The labels, in the order of the columns of `sets`.
    sets
        Rows × classes: whether the class was in the row's answer.
    labels
        Each row's true class as an index into `classes`, or −1.
    """

    classes: list[Any]
    sets: Bools
    labels: Ints

    @classmethod
    def of(cls, answers: Answers) -> "Run":
        return cls(answers.classes, answers.sets, answers.labels)

    @cached_property
    def sizes(self) -> Ints:
        """The number of classes in each answer."""
        sizes: Ints = np.einsum("ij->i", self.sets.view(np.uint8), dtype=np.int64)
        return sizes

    @cached_property
    def covered(self) -> Bools:
        """Whether each answer holds the row's true class."""
        covered = self.labels != NO_LABEL
        covered[covered] = self.sets[covered, self.labels[covered]]
        return covered  # type: ignore[no-any-return]

    def label_sets(self) -> list[frozenset[Any]]:
        """Return each answer as `predict_set_one` would."""
        return [frozenset(compress(self.classes, row)) for row in self.sets.tolist()]

    def tally(self, rows: slice | Bools = slice(None)) -> Tally:
        """Return the figures of some rows, by default all."""
        tally = Tally()
        tally.add_many(self.sizes[rows], self.covered[rows], self.labels[rows], self.classes)
        return tally


def require_counting(model: object) -> None:
    if not isinstance(model, CountingClassifier):
        raise InputError(
            f"a {type(model).__name__} cannot run compiled; pass the classifier itself, or use "
            "river.evaluate.progressive_val_score with streamcredal.SetPredictor"
        )


def sequential(model: Any, X: Any, y: Any) -> Run:
    """Classify each row, then learn it. The model ends up having learnt them all.

    Parameters
    ----------
    model
        A classifier of this package, or a river pipeline or wrapper around one.
    X
        A pandas, polars or pyarrow frame, or a list of dictionaries.
    y
        The labels. A row whose label is missing is only classified.

    Examples
    --------
    >>> from streamcredal import NaiveCredalClassifier
    >>> X = [{"onset": "gradual"}, {"onset": "sudden"}] * 4
    >>> sequential(NaiveCredalClassifier(classes=["AD", "VD"]), X, ["AD", "VD"] * 4).sizes
    array([2, 2, 2, 2, 1, 1, 1, 1])
    """
    if not isinstance(model, CountingClassifier):
        return Run(*run_stepwise(model, X, y))
    return Run.of(model.run(model.encode(X, y), Wanted.SETS))
