"""The indeterminacy curve: figure 4 of Zaffalon, Wesnes and Petrini (2003)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamcredal.classifiers.checks import whole_number
from streamcredal.classifiers.interface import Batch, Model, Wanted
from streamcredal.classifiers.recipes import Recipe
from streamcredal.errors import InputError
from streamcredal.evaluate.curve_files import save_curves
from streamcredal.evaluate.runs import Run, require_counting
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.columns import Factors
from streamcredal.schema.labels import NO_LABEL, Labels


@dataclass(frozen=True)
class Curve:
    """The mean number of classes in an answer, against the number of records before it.

    Attributes
    ----------
    sizes
        Orders × points: the set size in each order.
    records
        How many records came before each point.
    n_classes
        How many classes there are.
    """

    sizes: NDArray[Any]
    records: Ints
    n_classes: int

    @classmethod
    def of(cls, sizes: Iterable[NDArray[Any]], n_classes: int) -> "Curve":
        """Make the curve of one or more runs' set sizes."""
        stacked = np.array([order.astype(np.int16) for order in sizes])
        return cls(stacked, np.arange(stacked.shape[1]), n_classes)

    @property
    def mean(self) -> Floats:
        mean: Floats = self.sizes.mean(axis=0)
        return mean

    @property
    def low(self) -> Floats:
        """The band's lower edge: two standard errors of the mean over orders."""
        low: Floats = np.maximum(self.mean - self._half_band, 1)
        return low

    @property
    def high(self) -> Floats:
        high: Floats = np.minimum(self.mean + self._half_band, self.n_classes)
        return high

    @property
    def _half_band(self) -> Floats | float:
        orders = len(self.sizes)
        return 2 * self.sizes.std(axis=0, ddof=1) / orders**0.5 if orders > 1 else 0.0

    def pooled(self, points: int = 60) -> "Curve":
        """Average neighbouring records into at most `points`, finely at first, where it falls."""
        length = len(self.records)
        edges = np.unique(np.geomspace(1, length + 1, points + 1).round().astype(np.int64)) - 1
        sums = np.add.reduceat(self.sizes, edges[:-1], axis=1, dtype=np.float64)
        middles = self.records[(edges[:-1] + edges[1:] - 1) // 2]
        return Curve(sums / np.diff(edges), middles, self.n_classes)

    def save(self, path: str, title: str = "") -> None:
        """Write the curve as a picture (.png, .svg) or as numbers (.csv)."""
        save_curves({"": self}, path, title)


def fresh_with_classes(model: Model, labels: Factors) -> Model:
    """Return an unlearnt model with the same settings, which knows the classes from the start."""
    classes = model.settings["classes"] or Labels(rules=model.rules).new_classes(labels.values)
    if len(classes) < 2:
        raise InputError("the labels must hold at least two classes")
    return Recipe.of(model).updated(None, classes=classes).build()


def indeterminacy_curve(
    model: Model,
    X: Any,
    y: Any,
    orders: int = 20,
    seed: int = 0,
    on_order: Callable[[], object] = lambda: None,
) -> Curve:
    """Run the labelled rows in several random orders, each from no knowledge at all.

    Parameters
    ----------
    model
        Gives the settings, and is left as it is.
    X, y
        As for `sequential`.
    orders
        How many random orders to average over.
    seed
        Fixes the orders.
    on_order
        Called after each order, to show progress.
    """
    whole_number("orders", orders)
    require_counting(model)
    columns, labels = Recipe.of(model).build().split(X, y)
    fresh = fresh_with_classes(model, labels)
    batch = fresh.encode(columns, labels)
    labelled = np.flatnonzero(batch.labels != NO_LABEL)
    if not len(labelled):
        raise InputError("no row has a label")
    random = np.random.default_rng(seed)

    def sizes(order: Batch) -> Ints:
        run = Run.of(fresh.copy().run(order, Wanted.SETS))
        on_order()
        return run.sizes

    runs = (sizes(batch.take(random.permutation(labelled))) for _ in range(orders))
    return Curve.of(runs, len(fresh.labels))
