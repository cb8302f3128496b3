"""Adding a record to the slots, and taking it out again."""

import math

from streamcredal.kernels.cells import cell_holding, remove_from_cell
from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import step
from streamcredal.kernels.slots import Slots
from streamcredal.kernels.table import NO_SLOT, CountTable
from streamcredal.schema.arrays import Floats


@step
def _count(table: CountTable, slot: int, label: int, change: int) -> None:
    row, column = unsigned(slot), unsigned(label)
    table.counts[row, column] += change
    table.totals[row] += change
    if change < 0 and table.counts[row, column] < table.counts_at_cut[row, column]:
        table.counts_at_cut[row, column] -= 1  # or the record would linger there
        table.progress[0].edition += 1


@step
def count_in_slots(table: CountTable, slots: Slots, label: int, change: int) -> None:
    """Add a record if `change` is 1, or take it out if it is −1."""
    table.class_counts[unsigned(label)] += change
    table.progress[0].seen += change > 0
    for f in range(len(table.features)):
        feature, slot = table.features[f], slots.counted[f]
        if slot == NO_SLOT:
            table.missing[f, unsigned(label)] += change
            continue
        feature.records += change
        _count(table, slot, label, change)
        if feature.end > feature.stop:
            _count(table, slots.even[f], label, change)
        if table.totals[unsigned(slot)] == (change > 0):  # the value's first record, or its last
            feature.values += change * (not (feature.numeric or feature.declared))


@step
def first_uncounted(table: CountTable, values: Floats, slots: Slots, label: int) -> int:
    """Return a feature whose count would go negative without this record, or −1."""
    for f in range(len(table.features)):
        feature, slot = table.features[f], slots.counted[f]
        if slot == NO_SLOT:
            counted = table.missing[f, label] > 0
        else:
            counted = table.counts[slot, label] > 0
            if counted and feature.end > feature.stop:
                counted = table.counts[slots.even[f], label] > 0
            if counted and feature.numeric:
                counted = cell_holding(table, feature, values[f], label) >= 0
        if not counted:
            return f
    return -1


@step
def remove_from_cells(table: CountTable, values: Floats, label: int) -> None:
    for f in range(len(values)):
        feature = table.features[f]
        if feature.numeric and not math.isnan(values[f]):
            remove_from_cell(table, feature, cell_holding(table, feature, values[f], label), label)
