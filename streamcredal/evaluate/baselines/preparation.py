"""The standard preparation of a table. It is in numpy so that river needs no scikit-learn."""

from collections.abc import Iterable

import numpy as np

from streamcredal.evaluate.splits import Split
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.columns import Column, Factors

PREPARED = (
    "gaps filled with the median and flagged, categories one-hot encoded and numbers "
    "standardised, all fitted on the learning side alone"
)
_MOST_CATEGORIES = 100  # of one feature; the rarer ones are all zeros, as unseen ones are


def prepared(columns: Iterable[Column], split: Split, non_negative: bool) -> tuple[Floats, Floats]:
    """Return the matrices to learn and to test."""
    rows, learnt = np.concatenate(split), len(split.learn)
    blocks = [
        _one_hot(column.indices[rows], learnt)
        if isinstance(column, Factors)
        else _standardised(column[rows], learnt)
        for column in columns
    ]
    matrix = np.hstack([np.empty((len(rows), 0)), *blocks])
    if non_negative:
        matrix = np.maximum(matrix - matrix[:learnt].min(axis=0), 0)
    return matrix[:learnt], matrix[learnt:]


def _one_hot(codes: Ints, learnt: int) -> Floats:
    """A gap is a category of its own."""
    seen, first, counts = np.unique(codes[:learnt], return_index=True, return_counts=True)
    commonest = seen[np.lexsort((first, -counts))[:_MOST_CATEGORIES]]
    return np.equal.outer(codes, commonest).astype(float)


def _standardised(numbers: Floats, learnt: int) -> Floats:
    gaps = np.isnan(numbers)
    if gaps[:learnt].all():
        return np.empty((len(numbers), 0))
    filled = np.where(gaps, np.nanmedian(numbers[:learnt]), numbers)
    known = filled[:learnt]
    scaled = (filled - known.mean()) / (known.std() if np.ptp(known) else 1)
    return np.column_stack([scaled, gaps] if gaps[:learnt].any() else [scaled])
