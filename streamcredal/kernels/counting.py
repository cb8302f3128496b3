"""Adding a record to the slots, and taking it out again."""

import math

import numpy as np

from streamcredal.kernels.cells import cell_holding, cell_room, remove_from_cell
from streamcredal.kernels.jit import step
from streamcredal.kernels.table import NO_SLOT, CountTable
from streamcredal.schema.arrays import Floats, Ints


@step
def count_in_slots(table: CountTable, slots: Ints, label: int, change: int) -> None:
    """Add a record if `change` is 1, or take it out if it is −1."""
    column = np.uint64(label)
    table.class_counts[column] += change
    table.progress[0].seen += change > 0
    for f in range(len(slots)):
        if slots[f] == NO_SLOT:
            table.missing[f, column] += change
            continue
        slot = np.uint64(slots[f])
        table.counts[slot, column] += change
        table.totals[slot] += change
        if table.totals[slot] == (change > 0):  # the value's first record, or its last
            feature = table.features[f]
            feature.values += change * (not (feature.numeric or feature.declared))


@step
def headroom(table: CountTable) -> int:
    """Return how many records can be learnt before the table needs Python's attention."""
    progress = table.progress[0]
    return int(min(progress.next_recut - progress.seen, cell_room(table)))


@step
def first_uncounted(table: CountTable, values: Floats, slots: Ints, label: int) -> int:
    """Return a feature whose count would go negative without this record, or −1."""
    for f in range(len(slots)):
        if slots[f] == NO_SLOT:
            counted = table.missing[f, label] > 0
        else:
            counted = table.counts[slots[f], label] > 0
            if counted and table.features[f].numeric:
                counted = cell_holding(table, table.features[f], values[f], label) >= 0
        if not counted:
            return f
    return -1


@step
def remove_from_cells(table: CountTable, values: Floats, label: int) -> None:
    for f in range(len(values)):
        feature = table.features[f]
        if feature.numeric and not math.isnan(values[f]):
            remove_from_cell(table, feature, cell_holding(table, feature, values[f], label), label)
