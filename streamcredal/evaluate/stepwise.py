"""Classify, then learn, through a river pipeline or wrapper, which takes one record at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from streamcredal.classifiers.interface import Model
from streamcredal.classifiers.set_predictor import SetPredictor
from streamcredal.classifiers.wrappers import classifiers_in, predict_set_one
from streamcredal.errors import InputError, check_rows
from streamcredal.schema.arrays import Bools, Ints
from streamcredal.schema.columns import cells_of
from streamcredal.schema.labels import NO_LABEL, Labels
from streamcredal.schema.values import is_missing


def run_stepwise(model: Any, X: Any, y: Any) -> tuple[list[Any], Bools, Ints]:
    """Return the classes, the sets and the labels of a `Run`. The model learns the rows."""
    classifiers = _counting_classifiers(model)
    records = _records_of(X)
    labels, codes = _coded_labels(classifiers, y, len(records))
    sets = np.zeros((len(records), len(labels.classes)), np.bool_)
    for row, (x, code) in enumerate(zip(records, codes.tolist(), strict=True)):
        for label in predict_set_one(model, x):
            sets[row, labels.code(label)] = True
        if code != NO_LABEL:
            model.learn_one(x, labels.classes[code])
    return labels.classes, sets, codes


def _cell(value: Any) -> Any:
    # Text is left to the classifier, for which "NA" may be a declared value.
    return None if is_missing(value) and not isinstance(value, str) else value


def _records_of(X: Any) -> list[Mapping[Any, Any]]:
    """Return a frame's rows, with None for a gap, as river's imputers expect."""
    if isinstance(X, list) and all(isinstance(x, Mapping) for x in X):
        return X
    if not nw.dependencies.is_into_dataframe(X):
        raise InputError("X must be a data frame or a list of dictionaries")
    rows = nw.from_native(X, eager_only=True).iter_rows(named=True)
    return [{name: _cell(value) for name, value in row.items()} for row in rows]


def _counting_classifiers(model: Any) -> list[Model]:
    found: list[Model] = []
    for inner in classifiers_in(model):
        found += _counting_classifiers(inner.model) if isinstance(inner, SetPredictor) else [inner]
    return found


def _coded_labels(classifiers: Sequence[Model], y: Any, length: int) -> tuple[Labels, Ints]:
    """Code all the labels first, so that a wrong one is refused before anything is learnt."""
    first = classifiers[0]
    _, targets = first.split([], [None] * length if y is None else y)
    check_rows(length, len(targets.indices))
    known = [label for classifier in classifiers for label in classifier.labels]
    labels = Labels(known, first.settings["classes"] is not None, first.rules)
    labels.extend(labels.new_classes(targets.values))
    return labels, np.array([*map(labels.code, cells_of(targets))], np.int64)
