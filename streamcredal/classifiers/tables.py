"""Whole tables for the adapters: as dictionaries, as columns, and in an order fit for learning."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from streamcredal.classifiers.interface import Batch
from streamcredal.errors import InputError
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Column, Columns, Factors, factors_of_objects
from streamcredal.schema.values import is_missing


class NotAValueError(InputError, TypeError):
    """An array holds a list or another collection. scikit-learn expects a `TypeError`."""


def _cell(value: Any) -> Any:
    # Text is left to the classifier, for which "NA" may be a declared value.
    return None if is_missing(value) and not isinstance(value, str) else value


def records_of(X: Any) -> list[Mapping[Any, Any]]:
    """Return a frame's rows, with None for a gap, as river's imputers expect."""
    if isinstance(X, list) and all(isinstance(x, Mapping) for x in X):
        return X
    if not nw.dependencies.is_into_dataframe(X):
        raise InputError("X must be a data frame or a list of dictionaries")
    rows = nw.from_native(X, eager_only=True).iter_rows(named=True)
    return [{name: _cell(value) for name, value in row.items()} for row in rows]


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


def _with_sorted_values(column: Column) -> Column:
    if not isinstance(column, Factors):
        return column
    used = np.unique(column.indices[column.indices >= 0]).tolist()
    used.sort(key=lambda index: str(column.values[index]))
    new_indices = np.full(len(column.values) + 1, -1)
    new_indices[used] = np.arange(len(used))
    return Factors([column.values[index] for index in used], new_indices[column.indices])


def with_sorted_values(table: Columns) -> Columns:
    """Sort each column's values and drop the unused, so that their codes owe nothing to order."""
    columns = {name: _with_sorted_values(column) for name, column in table.columns.items()}
    return Columns(columns, table.length)


def shuffled_by_content(batch: Batch, features: list[int], repeats: Ints) -> Ints:
    """Return the records' positions, repeated, in a random order that their own does not affect.

    They are sorted by their labels and these features, and then shuffled in a fixed way, so a
    record with three repeats and three copies of the record come to the same.
    """
    content = np.empty((len(repeats), len(features) + 1))
    content[:, 0] = batch.labels
    content[:, 1:] = batch.rows[features].T
    # Bytes are compared, so −0 becomes 0 and every NaN the same one.
    content += 0.0
    content[np.isnan(content)] = np.nan
    by_content = content.view(f"V{content[0].nbytes}").ravel().argsort()
    # Unlike a Generator's, this stream is the same in every release of numpy.
    return np.random.RandomState(0).permutation(by_content.repeat(repeats[by_content]))
