"""Putting a table's rows and values in an order that owes nothing to the one they came in."""

import numpy as np

from streamcredal.classifiers.interface import Batch
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Column, Columns, Factors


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
