"""Counting many numbers into the cells at once, by merging them in their sorted order.

The cells end up exactly as they would have, had the numbers come one at a time.
"""

import math

import numpy as np

from streamcredal.kernels.cells import (
    count_many,
    fit_grid,
    key_of,
    load_of,
    place_at,
    rejoin,
    shift_at,
)
from streamcredal.kernels.jit import kernel, long_kernel, step
from streamcredal.kernels.room import has_room
from streamcredal.kernels.table import MAX_CELLS, SEVERAL, CountTable, Structs
from streamcredal.schema.arrays import Floats, Ints

_NOBODY = SEVERAL - 1  # the member of a cell that has only just been opened
_FEW = 16  # so few numbers are quicker to look up than to merge


@step
def _cell_key(table: CountTable, feature: Structs, key: int) -> int:
    shift = shift_at(table, feature, key)
    return key >> shift << shift


@step
def _list_keys(table: CountTable, feature: Structs, members: Ints, keys: Ints) -> int:
    """List in order the cells that there are, and those that new members need. Count them."""
    old, cell, found, last = table.cell_keys[feature.first :], 0, 0, SEVERAL
    for i in range(len(members)):
        key = _cell_key(table, feature, members[i])
        while cell < feature.cells and old[np.uint64(cell)] <= key:
            last = keys[np.uint64(found)] = old[np.uint64(cell)]
            cell, found = cell + 1, found + 1
        keys[np.uint64(found)] = key
        found, last = found + int(key != last), key
    for rest in range(cell, feature.cells):
        keys[found], found = old[rest], found + 1
    return found


@step
def _coarsen(table: CountTable, feature: Structs, keys: Ints) -> int:
    """Apply raised shifts to a list of cells, and return how many are left."""
    kept, last = 0, SEVERAL
    for cell in range(len(keys)):
        key = keys[np.uint64(kept)] = _cell_key(table, feature, keys[cell])
        kept, last = kept + int(key != last), key
    return kept


@step
def _open_cells(table: CountTable, feature: Structs, keys: Ints, free: Ints) -> None:
    """Make `keys` the feature's cells. They include all that it has."""
    own, places = table.cell_keys[feature.first :], table.cell_places[feature.first :]
    old, opened = feature.cells - 1, len(keys) - feature.cells
    for new in range(opened):
        free[new] = places[feature.cells + new]
        table.cell_members[feature.first + free[new]] = _NOBODY
    cell = len(keys) - 1
    while opened:
        if old >= 0 and own[old] == keys[cell]:
            places[cell], old = places[old], old - 1
        else:
            places[cell], opened = free[opened - 1], opened - 1
        own[cell], cell = keys[cell], cell - 1
    feature.cells = len(keys)


@step
def _count(table: CountTable, feature: Structs, members: Ints, labels: Ints) -> None:
    keys, cell = table.cell_keys[feature.first :], 0
    for i in range(len(members)):
        member = members[i]
        while cell + 1 < feature.cells and keys[np.uint64(cell + 1)] <= member:
            cell += 1
        place = place_at(table, feature, cell)
        held = table.cell_members[place]
        table.cell_members[place] = member if (held == member) | (held == _NOBODY) else SEVERAL
        table.cell_counts[place, np.uint64(labels[i])] += 1


@step
def _add(table: CountTable, feature: Structs, members: Ints, labels: Ints, spare: Ints) -> int:
    """Add sorted members; or return the number of cells for which there is no room."""
    keys = spare[0, : _list_keys(table, feature, members, spare[0])]
    if len(keys) > feature.cells:
        fit_grid(table, feature, keys)
        rejoin(table, feature, 0)
        keys = keys[: _coarsen(table, feature, keys)]
        if not has_room(table, feature, len(keys) - feature.cells):
            return len(keys)
        _open_cells(table, feature, keys, spare[1])
        feature.load = load_of(table, feature, keys)
    _count(table, feature, members, labels)
    return 0


@step
def _gather(values: Floats, labels: Ints, order: Ints, gathered: Ints) -> int:
    for i in range(len(order)):
        record = np.uint64(order[i])
        if values[record] == math.inf:
            return i
        gathered[0, i], gathered[1, i] = key_of(values[record]), labels[record]
    return len(order)


@long_kernel
def add_to_cells(
    table: CountTable, features: Ints, rows: Floats, orders: Ints, labels: Ints
) -> tuple[int, int]:
    """Count each row into its feature's cells. An infinity stands for no value.

    Return how many rows are done and, if that is not all, the cells that the next one needs.
    """
    gathered = np.empty((2, len(labels)), np.int64)
    for row in range(len(features)):
        feature = table.features[features[row]]
        found = _gather(rows[row], labels, orders[row], gathered)
        if found < _FEW and feature.cells + found <= feature.room:
            for i in orders[row, :found]:
                count_many(table, feature, rows[row, i], labels[i], 1)
            continue
        spare = np.empty((2, feature.cells + found + 1), np.int64)
        needed = _add(table, feature, gathered[0, :found], gathered[1, :found], spare)
        if needed:
            return row, needed
    return len(features), 0


@kernel
def empty_cells(table: CountTable) -> None:
    """Take every number out of the cells, and go back to the finest grid."""
    for f in range(len(table.features)):
        feature = table.features[f]
        if feature.numeric:
            for cell in range(feature.cells):
                place = place_at(table, feature, cell)
                for c in range(len(table.class_counts)):
                    table.cell_counts[place, c] = 0
            feature.cells, feature.load, feature.cap = 0, 0, MAX_CELLS
            table.cell_shifts[feature.grid].fill(0)
