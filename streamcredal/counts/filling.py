"""Counting a batch's numbers into their features' cells."""

import numpy as np

from streamcredal.counts.counts import Counts
from streamcredal.kernels.sorted_cells import add_to_cells
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.labels import NO_LABEL

_SORTED_AT_ONCE = 2**16  # numbers, which then stay in the processor's cache


def fill_cells(counts: Counts, rows: Floats, labels: Ints) -> None:
    """Count the labelled records, making room for their cells as they need it."""
    unlabelled = np.flatnonzero(labels == NO_LABEL)
    left = np.flatnonzero(counts.table.features["numeric"] & (len(unlabelled) < len(labels)))
    while len(left):
        features = left[: 1 + _SORTED_AT_ONCE // len(labels)]
        values = np.fmin(rows[features], np.inf, order="C")  # a NaN would slow the sort tenfold
        values[:, unlabelled] = np.inf
        done, needed = add_to_cells(counts.table, features, values, values.argsort(axis=1), labels)
        if needed:
            counts.make_room_for_cells(needed)
        left = left[done:]
