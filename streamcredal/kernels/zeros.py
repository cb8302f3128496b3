"""Counting the zeros that absent keys stand for, some time after their records were learnt.

A feature's counts and missing counts must sum to the class counts. What is short is its zeros.
"""

import numpy as np

from streamcredal.kernels.cells import count_many, key_of, place_at
from streamcredal.kernels.jit import step, table_kernel
from streamcredal.kernels.room import has_room
from streamcredal.kernels.slots import first_at_least
from streamcredal.kernels.table import CountTable, Structs
from streamcredal.schema.arrays import Ints


@step
def _count_in_bin(table: CountTable, start: int, stop: int, c: int, zeros: int) -> None:
    slot = first_at_least(table.cuts, start, stop, 0.0)
    table.counts[slot, c] += zeros
    table.totals[slot] += zeros


@step
def _catch_up(table: CountTable, f: int, feature: Structs) -> None:
    for c in range(len(table.class_counts)):
        zeros = table.class_counts[c] - table.missing[f, c]
        for slot in range(feature.start, feature.stop):
            zeros -= table.counts[slot, c]
        if zeros:
            feature.records += zeros
            _count_in_bin(table, feature.start, feature.stop, c, zeros)
            if feature.end > feature.stop:
                _count_in_bin(table, feature.stop, feature.end, c, zeros)
            count_many(table, feature, 0.0, c, zeros)


@table_kernel
def count_zeros(table: CountTable, features: bytes) -> bool:
    """Bring features up to date, each with room for one more cell; False if room runs out."""
    for f in np.frombuffer(features, np.int64):
        feature = table.features[f]
        if feature.numeric:
            if not has_room(table, feature, 1):
                return False
            _catch_up(table, f, feature)
            if not has_room(table, feature, 1):
                return False
    return True


@table_kernel
def records_at(table: CountTable, value: float) -> Ints:
    """Return how many records each feature has in the cell that begins at a number."""
    records, key = np.zeros(len(table.features), np.int64), key_of(value)
    for f in range(len(table.features)):
        feature = table.features[f]
        keys = table.cell_keys[feature.first :]
        cell = first_at_least(keys, 0, feature.cells, key)
        if cell < feature.cells and keys[cell] == key:
            for c in range(len(table.class_counts)):
                records[f] += table.cell_counts[place_at(table, feature, cell), c]
    return records
