"""Sets, their scores and the fitted model, from inside pipelines and searches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from streamcredal.classifiers.interface import Model
from streamcredal.errors import InputError, check_rows
from streamcredal.schema.arrays import Bools
from streamcredal.schema.columns import cells_of
from streamcredal.sklearn.arguments import checked_labels
from streamcredal.sklearn.estimator import CredalClassifier
from streamcredal.tally import Tally


def _unwrapped(estimator: Any) -> tuple[CredalClassifier, list[Any]]:
    """Return the classifier that a pipeline or a search ends in, and the steps before it."""
    check_is_fitted(estimator)
    steps = []
    while not isinstance(estimator, CredalClassifier):
        if isinstance(estimator, Pipeline):
            steps += [step for _, step in estimator.steps[:-1] if step not in (None, "passthrough")]
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            raise InputError(
                f"a {type(estimator).__name__} does not predict sets; pass a CredalClassifier, "
                "or a Pipeline or a refitted search that ends in one"
            )
    return estimator, steps


def _reach(estimator: Any, X: Any) -> tuple[CredalClassifier, Any]:
    classifier, steps = _unwrapped(estimator)
    for step in steps:
        X = step.transform(X)
    return classifier, X


def predict_set(estimator: Any, X: Any) -> Bools:
    """Return the sets of a classifier, or of a pipeline or a search that ends in one."""
    classifier, X = _reach(estimator, X)
    return classifier.predict_set(X)


def model_of(estimator: Any) -> Model:
    """Return the fitted model inside a classifier, a pipeline or a search."""
    return _unwrapped(estimator)[0].model_


def records_of(estimator: Any, X: Any) -> list[dict[Any, Any]]:
    """Return the rows as `model_of(estimator)` takes them: dictionaries, after any steps."""
    classifier, X = _reach(estimator, X)
    (columns, length), _ = classifier.model_.split(classifier._table(X), [])
    cells = {name: cells_of(column) for name, column in columns.items()}
    return [{name: cells[name][row] for name in cells} for row in range(length)]


def _tally(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Tally:
    classifier, X = _reach(estimator, X)
    sets, labels = classifier.predict_set(X), checked_labels(y)
    check_rows(len(sets), len(labels))
    covered = (sets & (labels[:, None] == classifier.classes_)).any(axis=1)
    weights = np.broadcast_to(1 if sample_weight is None else sample_weight, len(sets))
    tally = Tally()
    for answer in zip(sets.sum(axis=1).tolist(), covered.tolist(), weights.tolist(), strict=True):
        tally.add(*answer)
    return tally


@dataclass(frozen=True)
class SetScorer:
    """One figure of a `Tally`, to be given as `scoring=`."""

    figure: str

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(getattr(_tally(estimator, X, y, sample_weight), self.figure))

    def _accept_sample_weight(self) -> bool:
        # A search with several scorers asks this, and fails on a plain function.
        return True


u65_scorer = SetScorer("u65")
coverage_scorer = SetScorer("coverage")
