"""Counting many numbers into the cells at once.

Those whose cells are open already find them by hashing. The rest, the *strays*, are sorted and
merged in. The cells end up exactly as they would have, had the numbers come one at a time.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamcredal.kernels.cells import (
    count_many,
    fit_grid,
    key_of,
    load_of,
    place_at,
    rejoin,
    shift_at,
)
from streamcredal.kernels.intrinsics import pick, unsigned
from streamcredal.kernels.jit import kernel, long_kernel, step
from streamcredal.kernels.room import has_room
from streamcredal.kernels.table import MAX_CELLS, SEVERAL, Batch, CountTable, Structs
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.labels import NO_LABEL

_NOBODY = SEVERAL - 1  # the member of a cell that has only just been opened
_FEW = 16  # so few numbers are quicker to look up than to merge
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ, whose multiples are spread evenly
_NO_CELL = -1
_INDEX_BITS = 13


class Strays(NamedTuple):
    """Numbers that may need new cells, with a row for each of some features."""

    features: Ints
    values: Floats  # an infinity follows the last
    labels: Ints


@step
def _cell_key(table: CountTable, feature: Structs, key: int) -> int:
    shift = shift_at(table, feature, key)
    return key >> shift << shift


@step
def _count_in(table: CountTable, place: int, member: int, label: int) -> None:
    held = table.cell_members[place]
    table.cell_members[place] = pick((held == member) | (held == _NOBODY), member, SEVERAL)
    table.cell_counts[place, unsigned(label)] += 1


@step
def _find(keys: Ints, index: NDArray[np.int16], key: int) -> np.uint64:
    """Return the place in a hash index that holds a key's cell, or else is free for it."""
    at = np.uint64(np.int64(key).view(np.uint64) * _GOLDEN) >> np.uint64(64 - _INDEX_BITS)
    while index[at] != _NO_CELL and keys[np.uint64(index[at])] != key:
        at = (at + np.uint64(1)) & np.uint64(2**_INDEX_BITS - 1)
    return at


@step
def _count_or_keep(
    table: CountTable, batch: Batch, start: int, strays: Strays, row: int, index: NDArray[np.int16]
) -> int:
    """Count one feature's numbers, if it is worth an index, and return how many are strays."""
    f, records, kept = strays.features[row], strays.values.shape[1], 0
    feature, values, labels = table.features[f], batch.rows[f, start:], batch.labels[start:]
    keys, is_indexed = (
        table.cell_keys[feature.first :],
        feature.cells < min(records, len(index) // 2),
    )
    if is_indexed:
        for at in range(len(index)):
            index[at] = _NO_CELL
        for cell in range(feature.cells):
            index[_find(keys, index, keys[cell])] = cell
    for i in range(records):
        if math.isnan(values[i]) or labels[i] == NO_LABEL:
            continue
        member = key_of(values[i])
        cell = (
            index[_find(keys, index, _cell_key(table, feature, member))] if is_indexed else _NO_CELL
        )
        if cell == _NO_CELL:
            strays.values[row, kept], strays.labels[row, kept] = values[i], labels[i]
            kept += 1
        else:
            _count_in(table, place_at(table, feature, cell), member, labels[i])
    for i in range(kept, records):
        strays.values[row, i] = math.inf
    return kept


@long_kernel
def count_in_open_cells(table: CountTable, batch: Batch, start: int, strays: Strays) -> int:
    """Count the records from `start` on, but for the strays. Return the most of those in a row."""
    index, most = np.empty(2**_INDEX_BITS, np.int16), 0
    for row in range(len(strays.features)):
        most = max(most, _count_or_keep(table, batch, start, strays, row, index))
    return most


@step
def _list_keys(table: CountTable, feature: Structs, members: Ints, keys: Ints) -> int:
    """List in order the cells that there are, and those that new members need. Count them."""
    old, cell, found, last = table.cell_keys[feature.first :], 0, 0, SEVERAL
    for i in range(len(members)):
        key = _cell_key(table, feature, members[i])
        while cell < feature.cells and old[unsigned(cell)] <= key:
            last = keys[unsigned(found)] = old[unsigned(cell)]
            cell, found = cell + 1, found + 1
        keys[unsigned(found)] = key
        found, last = found + int(key != last), key
    for rest in range(cell, feature.cells):
        keys[found], found = old[rest], found + 1
    return found


@step
def _coarsen(table: CountTable, feature: Structs, keys: Ints) -> int:
    """Apply raised shifts to a list of cells, and return how many are left."""
    kept, last = 0, SEVERAL
    for cell in range(len(keys)):
        key = keys[unsigned(kept)] = _cell_key(table, feature, keys[cell])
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
def _count(table: CountTable, feature: Structs, members: Ints, labels: Ints, cells: Ints) -> None:
    keys, cell = table.cell_keys[feature.first :], 0
    for i in range(len(members)):
        while cell + 1 < feature.cells and keys[unsigned(cell + 1)] <= members[i]:
            cell += 1
        cells[i] = cell
    for i in range(len(members)):  # with no branch to guess, it need not wait for each row
        _count_in(table, place_at(table, feature, cells[i]), members[i], labels[i])


@step
def _add(table: CountTable, feature: Structs, members: Ints, labels: Ints, spare: Ints) -> int:
    """Add sorted members; or return the number of cells for which there is no room."""
    keys = spare[0, : _list_keys(table, feature, members, spare[0])]
    if len(keys) > feature.cells:
        fit_grid(table, feature, keys)
        if feature.cap < MAX_CELLS or len(keys) > MAX_CELLS:  # or else no shift has risen
            rejoin(table, feature, 0)
            keys = keys[: _coarsen(table, feature, keys)]
        if not has_room(table, feature, len(keys) - feature.cells):
            return len(keys)
        _open_cells(table, feature, keys, spare[1])
        feature.load = load_of(table, feature, keys)
    _count(table, feature, members, labels, spare[1])
    return 0


@step
def _gather(values: Floats, labels: Ints, order: Ints, gathered: Ints) -> int:
    for i in range(len(order)):
        record = unsigned(order[i])
        if values[record] == math.inf:
            return i
        gathered[0, i], gathered[1, i] = key_of(values[record]), labels[record]
    return len(order)


@long_kernel
def add_strays(table: CountTable, strays: Strays, orders: Ints, first: int) -> tuple[int, int]:
    """Count each row from `first` on into its feature's cells, given the order that sorts it.

    Return how many rows are done and, if that is not all, the cells that the next one needs.
    """
    gathered = np.empty((2, orders.shape[1]), np.int64)
    for row in range(first, len(orders)):
        feature, values = table.features[strays.features[row]], strays.values[row]
        found = _gather(values, strays.labels[row], orders[row], gathered)
        if found < _FEW and feature.cells + found <= feature.room:
            for i in range(found):
                count_many(table, feature, values[i], strays.labels[row, i], 1)
            continue
        spare = np.empty((2, feature.cells + found + 1), np.int64)
        needed = _add(table, feature, gathered[0, :found], gathered[1, :found], spare)
        if needed:
            return row, needed
    return len(orders), 0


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
