"""A result such as "<5" counts as missing, but to order that test again would not help."""

import math
from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from streamcredal.classifiers.interface import Advice, Batch, Model
from streamcredal.classifiers.next_tests import TestCosts
from streamcredal.schema.arrays import Bools
from streamcredal.schema.columns import Columns, Factors

Censored = Mapping[Any, Bools]  # the rows that have a bound, by feature


def censored_rows(model: Model, table: Columns) -> Censored:
    """Find the bounds in those of the model's numeric features that have any."""
    found = {}
    for name, values in model.features.items():
        cells = table.columns.get(name)
        if values is None and isinstance(cells, Factors):
            marks = [model.rules.is_censored(value) for value in cells.values]
            if (rows := np.array([*marks, False])[cells.indices]).any():
                found[name] = rows
    return found


def advise_past_bounds(
    model: Model, batch: Batch, censored: Censored, costs: TestCosts | None = None
) -> Advice:
    """Advise on a batch, with no row's next test one that has already given it a bound."""
    advice = model.advise(batch, costs)
    features = advice.answers.features
    done = [name for name in censored if name in features]
    if not done:
        return advice
    positions = np.array([features.index(name) for name in done])
    marks = np.column_stack([censored[name] for name in done])
    repeats = np.flatnonzero((marks & (advice.next_test[:, None] == positions)).any(axis=1))
    patterns, groups = np.unique(marks[repeats], axis=0, return_inverse=True)
    for group, pattern in enumerate(patterns):
        rows = repeats[groups == group]
        ruled_out = dict.fromkeys(compress(done, pattern), math.inf)
        again = model.advise(batch.take(rows), {**(costs or {}), **ruled_out})
        advice.next_test[rows], advice.chance[rows] = again.next_test, again.chance
    return advice
