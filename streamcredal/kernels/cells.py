"""Class counts of numeric features, in fine cells on a grid that does not depend on the data."""

import math

import numpy as np

from streamcredal.kernels.evidence import first_at_least
from streamcredal.kernels.jit import kernel, step
from streamcredal.kernels.table import MAX_CELLS, SEVERAL, CountTable, Structs
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.labels import NO_LABEL

_MAGNITUDE = 2**63 - 1
_UNLIMITED = 2**62


@step
def _flip_negative(bits: int) -> int:
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@step
def key_of(value: float) -> int:
    """Return a float's bits as an integer that sorts as the float does. Adding 0 clears −0."""
    return _flip_negative(int(np.float64(value + 0.0).view(np.int64)))


@step
def value_of(key: int) -> float:
    return float(np.int64(_flip_negative(key)).view(np.float64))


@step
def _coarsen(table: CountTable, feature: Structs) -> None:
    """Raise the shift by one, which joins neighbouring cells exactly."""
    keys, places = table.cell_keys[feature.grid], table.cell_places[feature.grid]
    counts = table.cell_counts[feature.grid]
    kept = 0
    for cell in range(feature.cells):
        key, place = keys[cell] >> 1, places[cell]
        if kept and keys[kept - 1] == key:
            table.cell_members[feature.grid, places[kept - 1]] = SEVERAL
            for c in range(counts.shape[1]):
                counts[places[kept - 1], c] += counts[place, c]
                counts[place, c] = 0
        else:
            keys[kept] = key
            places[cell], places[kept] = places[kept], place
            kept += 1
    feature.cells = kept
    feature.shift += 1


@step
def _open_cell(table: CountTable, feature: Structs, cell: int, key: int, member: int) -> None:
    keys, places = table.cell_keys[feature.grid], table.cell_places[feature.grid]
    free = places[feature.cells]
    for array in (keys, places):
        for moved in range(feature.cells - cell):
            later = np.uint64(feature.cells - moved)
            array[later] = array[later - np.uint64(1)]
    keys[cell], places[cell] = key, free
    table.cell_members[feature.grid, free] = member
    feature.cells += 1


@step
def _place_of(table: CountTable, feature: Structs, key: int, member: int, hints: Ints) -> np.uint64:
    """Find or open a cell. `hints` is a hash table of where keys last were, right or wrong."""
    keys = table.cell_keys[feature.grid]
    hint = np.uint64((key ^ (key >> 13) ^ (key >> 32)) & (len(hints) - 1))
    cell = hints[hint]
    if cell >= feature.cells or keys[np.uint64(cell)] != key:
        hints[hint] = cell = first_at_least(keys, 0, feature.cells, key)
        if cell == feature.cells or keys[cell] != key:
            _open_cell(table, feature, cell, key, member)
    place = np.uint64(table.cell_places[feature.grid, np.uint64(cell)])
    if table.cell_members[feature.grid, place] != member:
        table.cell_members[feature.grid, place] = SEVERAL
    return place


@step
def _count(table: CountTable, feature: Structs, value: float, label: int, hints: Ints) -> None:
    if label != NO_LABEL and not math.isnan(value):
        member = key_of(value)
        place = _place_of(table, feature, member >> feature.shift, member, hints)
        table.cell_counts[feature.grid, place, np.uint64(label)] += 1
        while feature.cells > MAX_CELLS:
            _coarsen(table, feature)


@step
def add_to_cells(
    table: CountTable, rows: Floats, labels: Ints, start: int, stop: int, hints: Ints
) -> None:
    """Count the labelled records from `start` to `stop`, a feature at a time to stay in cache."""
    for f in range(len(table.features)):
        feature = table.features[f]
        for i in range(start, stop if feature.numeric else start):
            _count(table, feature, rows[f, np.uint64(i)], labels[np.uint64(i)], hints)


@step
def cell_room(table: CountTable) -> int:
    """Return how many records are sure to fit before the cell arrays must grow."""
    grids, capacity = table.cell_keys.shape
    if grids == 0 or capacity > MAX_CELLS:
        return _UNLIMITED
    fullest = 0
    for f in range(len(table.features)):
        fullest = max(fullest, table.features[f].cells)
    return int(capacity - fullest)


@kernel
def absorb_cells(
    table: CountTable, f: int, shift: int, keys: Ints, members: Ints, counts: Ints
) -> None:
    """Add another model's cells to a feature's, on the coarser of the two grids."""
    feature, hints = table.features[f], np.zeros(1, np.int64)
    while feature.shift < shift:
        _coarsen(table, feature)
    for cell in range(len(keys)):
        key = keys[cell] >> (feature.shift - shift)
        place = _place_of(table, feature, key, members[cell], hints)
        for c in range(counts.shape[1]):
            table.cell_counts[feature.grid, place, c] += counts[cell, c]
        while feature.cells > MAX_CELLS:
            _coarsen(table, feature)


@kernel
def refill_cells(table: CountTable, rows: Floats, labels: Ints, orders: Ints) -> None:
    """Empty the cells, and count these records on the finest grid. In order, no cell must move."""
    hints = np.zeros(1, np.int64)
    for f in range(len(table.features)):
        feature = table.features[f]
        for cell in range(feature.cells):
            table.cell_counts[feature.grid, table.cell_places[feature.grid, cell]] = 0
        feature.cells = feature.shift = 0
        for i in orders[f, : len(labels) * feature.numeric]:
            _count(table, feature, rows[f, i], labels[i], hints)


@step
def cell_holding(table: CountTable, feature: Structs, value: float, c: int) -> int:
    """Return the cell in which a class may have a record of this value, or −1."""
    keys, member = table.cell_keys[feature.grid], key_of(value)
    cell = first_at_least(keys, 0, feature.cells, member >> feature.shift)
    if cell == feature.cells or keys[cell] != member >> feature.shift:
        return -1
    place = table.cell_places[feature.grid, cell]
    held = table.cell_members[feature.grid, place]
    possible = (held == member) | (held == SEVERAL)
    return cell if possible and table.cell_counts[feature.grid, place, c] else -1


@step
def remove_from_cell(table: CountTable, feature: Structs, cell: int, c: int) -> None:
    keys, places = table.cell_keys[feature.grid], table.cell_places[feature.grid]
    place, counts = places[cell], table.cell_counts[feature.grid, places[cell]]
    counts[c] -= 1
    for other in range(len(counts)):
        if counts[other]:
            return
    feature.cells -= 1
    for later in range(cell, feature.cells):
        keys[later], places[later] = keys[later + 1], places[later + 1]
    places[feature.cells] = place
