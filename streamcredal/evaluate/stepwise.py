"""Classify, then learn, through a river pipeline or wrapper, which takes one record at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamcredal.classifiers.interface import Model
from streamcredal.classifiers.set_predictor import SetPredictor
from streamcredal.classifiers.tables import records_of
from streamcredal.classifiers.wrappers import classifiers_in, predict_set_one
from streamcredal.errors import InputError
from streamcredal.schema.arrays import Bools, Ints
from streamcredal.schema.columns import cells_of
from streamcredal.schema.labels import NO_LABEL, Labels


def run_stepwise(model: Any, X: Any, y: Any) -> tuple[list[Any], Bools, Ints]:
    """Return the classes, the sets and the labels of a `Run`. The model learns the rows."""
    classifiers = _counting_classifiers(model)
    records = records_of(X)
    labels, codes = _coded_labels(classifiers, y, len(records))
    sets = np.zeros((len(records), len(labels.classes)), np.bool_)
    for row, (x, code) in enumerate(zip(records, codes.tolist(), strict=True)):
        for label in predict_set_one(model, x):
            sets[row, labels.code(label)] = True
        if code != NO_LABEL:
            model.learn_one(x, labels.classes[code])
    return labels.classes, sets, codes


def _counting_classifiers(model: Any) -> list[Model]:
    found: list[Model] = []
    for inner in classifiers_in(model):
        found += _counting_classifiers(inner.model) if isinstance(inner, SetPredictor) else [inner]
    return found


def _coded_labels(classifiers: Sequence[Model], y: Any, length: int) -> tuple[Labels, Ints]:
    """Code all the labels first, so that a wrong one is refused before anything is learnt."""
    first = classifiers[0]
    _, targets = first.split([], [None] * length if y is None else y)
    if len(targets.indices) != length:
        raise InputError(f"X has {length:,} rows, but y has {len(targets.indices):,}")
    known = [label for classifier in classifiers for label in classifier.labels]
    labels = Labels(known, first.settings["classes"] is not None, first.rules)
    labels.extend(labels.new_classes(targets.values))
    return labels, np.array([*map(labels.code, cells_of(targets))], np.int64)
