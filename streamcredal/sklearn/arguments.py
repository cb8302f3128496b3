"""Checking arrays, labels and weights, in words that hold no patient's values."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from streamcredal.errors import InputError, LimitError
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Columns, factors_of_objects
from streamcredal.schema.values import is_missing

_MOST_REPEATS = 10_000_000


class NotAValueError(InputError, TypeError):
    """An array holds a list or another collection. scikit-learn expects a `TypeError`."""


def checked_array(X: Any) -> NDArray[Any]:
    # scikit-learn's own message for one dimension would print the values.
    array: NDArray[Any] = check_array(
        X, dtype=None, ensure_all_finite=False, ensure_2d=False, allow_nd=True, input_name="X"
    )
    if array.ndim != 2:
        raise InputError("X must be a table. Reshape your data to one row for each record")
    return array


def columns_of_array(array: NDArray[Any], names: Iterable[Hashable]) -> Columns:
    if array.dtype.kind in "iuf":
        numbers = array.astype(np.float64, copy=False)
        return Columns(dict(zip(names, numbers.T, strict=True)), len(array))
    try:
        columns = {
            name: factors_of_objects(name, cells)
            for name, cells in zip(names, array.T.tolist(), strict=True)
        }
    except InputError as error:
        raise NotAValueError(
            f"{error}; each value of the argument must be a string, a number or a boolean"
        ) from None
    return Columns(columns, len(array))


def checked_labels(y: Any) -> NDArray[Any]:
    if y is None:
        raise InputError("the classifier requires y to be passed, but the target y is None")
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    # Among text in a list, NaN would become the class "nan".
    given = np.asarray(y, object).ravel().tolist()
    if any(is_missing(label) and not isinstance(label, str) for label in set(given)):
        raise InputError("y has a missing label; leave such rows out")
    check_classification_targets(labels)
    return labels


def repeats_of(sample_weight: Any, rows: int) -> Ints:
    weights = np.asarray(1 if sample_weight is None else sample_weight, np.float64)
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight must have one weight for each of the {rows:,} labels")
    weights = np.broadcast_to(weights, rows)
    if not ((weights >= 0) & (weights == weights.round())).all():
        raise InputError(
            "sample_weight says how many times each row counts, so it cannot be fractional, "
            "negative or missing; to make a class matter more, use costs={label: cost}"
        )
    if not weights.any():
        raise InputError("sample_weight is zero for every row")
    if weights.sum() > rows + _MOST_REPEATS:
        raise LimitError(f"sample_weight adds more than {_MOST_REPEATS:,} records, the limit")
    return weights.astype(np.int64)
