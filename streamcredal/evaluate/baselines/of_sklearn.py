"""A scikit-learn classifier as a baseline. scikit-learn is imported only once one is given."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamcredal.errors import InputError
from streamcredal.evaluate.abstention import Guesses
from streamcredal.evaluate.baselines.preparation import PREPARED, prepared
from streamcredal.evaluate.baselines.table import AS_IT_IS, Attempt, StudyTable, positions
from streamcredal.evaluate.splits import Split

# ruff: noqa: PLC0415


def is_classifier(model: Any) -> bool:
    if not hasattr(model, "__sklearn_tags__"):
        return False
    from sklearn import base

    return bool(base.is_classifier(model))


def attempts(model: Any, table: StudyTable, seed: int, always_prepared: bool) -> Iterator[Attempt]:
    from sklearn.base import clone
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import Pipeline
    from sklearn.utils import get_tags

    parameters = model.get_params()
    parts = [model, *parameters.values()]
    if any(isinstance(part, FrozenEstimator) for part in parts):
        raise InputError("a baseline cannot be frozen: it may have learnt the rows to be tested")
    unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
    blank = clone(model).set_params(**dict.fromkeys(unseeded, seed % 2**32))
    classes = _as_targets(table.reader.labels)

    def guess(split: Split, learn: Any, test: Any) -> Guesses:
        fitted = clone(blank).fit(learn, np.array(classes)[table.labels[split.learn]])
        return _guesses(fitted, test, classes)

    def as_it_is(split: Split) -> Guesses:
        return guess(split, *(table.frame[rows].to_native() for rows in split))

    def if_it_copes(split: Split) -> Guesses:
        with warnings.catch_warnings():
            warnings.simplefilter("error", ConvergenceWarning)  # the numbers want scaling
            return as_it_is(split)

    def after_preparing(split: Split) -> Guesses:
        non_negative = get_tags(blank).input_tags.positive_only
        return guess(split, *prepared(table.read.values(), split, non_negative))

    if any(isinstance(part, Pipeline) for part in parts):
        yield Attempt(AS_IT_IS, as_it_is)
        return
    if not (always_prepared or table.has_false_numbers):
        yield Attempt(AS_IT_IS, if_it_copes)
    yield Attempt(PREPARED, after_preparing)


def _as_targets(classes: list[Any]) -> list[Any]:
    """Keep the user's labels, which `class_weight` may name, unless scikit-learn refuses them."""
    texts = all(isinstance(label, str) for label in classes)
    wholes = all(isinstance(label, int | float) and label % 1 == 0 for label in classes)
    return classes if texts or wholes else list(range(len(classes)))


def _guesses(fitted: Any, test: Any, classes: list[Any]) -> Guesses:
    best = positions(np.ravel(fitted.predict(test)).tolist(), classes)
    if hasattr(fitted, "predict_proba"):
        probabilities = np.zeros((len(best), len(classes)))  # a class may not have been learnt
        probabilities[:, positions(fitted.classes_, classes)] = fitted.predict_proba(test)
        return Guesses.of(best, probabilities)
    if not hasattr(fitted, "decision_function"):
        return Guesses(best)
    scores = np.asarray(fitted.decision_function(test))
    # The top score, not its lead: an SVC's lead is mostly a count of votes, and ranks badly.
    return Guesses(best, np.abs(scores) if scores.ndim == 1 else scores.max(axis=1))
