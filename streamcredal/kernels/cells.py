"""Class counts of numeric features, in fine cells that do not depend on the order of arrival.

A cell is a run of floats that differ only in their last `shift` bits. Each *binade*, the floats of
one sign and exponent, has a shift of its own: the least that leaves it no more cells than the
feature's cap. The cap is halved until the feature's cells fit in `MAX_CELLS`, but never goes under
`LEAST_CAP`. So outliers in other binades, however many, cannot crowd a cluster into one cell.
"""

import math
from typing import NamedTuple

import numpy as np

from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import kernel, slow_step, step
from streamcredal.kernels.room import has_room
from streamcredal.kernels.slots import first_at_least
from streamcredal.kernels.table import BINADES, LEAST_CAP, MAX_CELLS, SEVERAL, CountTable, Structs
from streamcredal.schema.arrays import Floats, Ints

_MAGNITUDE = 2**63 - 1
_MANTISSA_BITS = 52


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
def place_at(table: CountTable, feature: Structs, cell: int) -> int:
    """Return a cell's row of `cell_counts` and of `cell_members`."""
    return unsigned(feature.first + table.cell_places[unsigned(feature.first + cell)])


@step
def shift_at(table: CountTable, feature: Structs, key: int) -> int:
    return int(table.cell_shifts[feature.grid, unsigned((key >> _MANTISSA_BITS) + BINADES // 2)])


@step
def _set_shift(table: CountTable, feature: Structs, key: int, shift: int, to: int) -> None:
    """Set the shift of a cell's binade; or of all that it spans, as one from format 1 may."""
    first = (key >> shift << shift >> _MANTISSA_BITS) + BINADES // 2
    for binade in range(first, first + (1 << max(shift - _MANTISSA_BITS, 0))):
        table.cell_shifts[feature.grid, binade] = to


@step
def _binade_end(keys: Ints, cell: int, cells: int) -> int:
    last = keys[cell] | ((1 << _MANTISSA_BITS) - 1)
    end = first_at_least(keys, cell, cells, last)
    return end + int(end < cells and keys[end] == last)


@slow_step
def rejoin(table: CountTable, feature: Structs, start: int) -> None:
    """Apply raised shifts to the cells from `start` on, which joins neighbours exactly."""
    keys, places = table.cell_keys[feature.first :], table.cell_places[feature.first :]
    counts, kept = table.cell_counts[feature.first :], start
    for cell in range(start, feature.cells):
        shift = shift_at(table, feature, keys[cell])
        key, place = keys[cell] >> shift << shift, places[cell]
        if kept and keys[kept - 1] == key:
            table.cell_members[feature.first + places[kept - 1]] = SEVERAL
            for c in range(counts.shape[1]):
                counts[places[kept - 1], c] += counts[place, c]
                counts[place, c] = 0
        else:
            keys[kept] = key
            places[cell], places[kept] = places[kept], place
            kept += 1
    feature.cells = kept


@slow_step
def _raise_shift(table: CountTable, feature: Structs, keys: Ints) -> None:
    """Find the least shift that leaves one binade's cells within the cap."""
    if len(keys) <= feature.cap:
        return
    too_fine, enough = shift_at(table, feature, keys[0]), _MANTISSA_BITS
    while too_fine + 1 < enough:
        shift, cells = (too_fine + enough) // 2, 1
        for cell in range(len(keys) - 1):
            cells += (keys[cell] ^ keys[cell + 1]) >> shift != 0
        too_fine, enough = (shift, enough) if cells > feature.cap else (too_fine, shift)
    _set_shift(table, feature, keys[0], enough, enough)


@slow_step
def load_of(table: CountTable, feature: Structs, keys: Ints) -> int:
    """Sum each binade's distinct values, up to the cap. Unlike the cells, this only grows."""
    load = start = 0
    while start < len(keys):
        stop = _binade_end(keys, start, len(keys))
        is_exact = shift_at(table, feature, keys[start]) == 0
        load += min(stop - start, feature.cap) if is_exact else feature.cap
        start = stop
    return load


@slow_step
def fit_grid(table: CountTable, feature: Structs, keys: Ints) -> None:
    """Lower the cap as far as these cells make due, and bring every binade's shift within it."""
    feature.load = load_of(table, feature, keys)
    while feature.load > MAX_CELLS and feature.cap > LEAST_CAP:
        feature.cap //= 2
        feature.load = load_of(table, feature, keys)
    start = 0
    while start < len(keys):
        stop = _binade_end(keys, start, len(keys))
        _raise_shift(table, feature, keys[start:stop])
        start = stop


@slow_step
def _fit(table: CountTable, feature: Structs) -> None:
    fit_grid(table, feature, table.cell_keys[feature.first :][: feature.cells])
    rejoin(table, feature, 0)


@slow_step
def _fit_new_cell(table: CountTable, feature: Structs, key: int) -> None:
    keys, start, stop = table.cell_keys[feature.first :], 0, feature.cells
    if feature.cells > feature.cap:
        start = first_at_least(keys, 0, feature.cells, key >> _MANTISSA_BITS << _MANTISSA_BITS)
        stop = _binade_end(keys, start, feature.cells)
    if stop - start > feature.cap:
        _raise_shift(table, feature, keys[start:stop])
        rejoin(table, feature, start)
    elif shift_at(table, feature, key) == 0:
        feature.load += 1
    if feature.load > MAX_CELLS and feature.cap > LEAST_CAP:
        _fit(table, feature)


@step
def _open_cell(table: CountTable, feature: Structs, cell: int, key: int, member: int) -> None:
    keys, places = table.cell_keys[feature.first :], table.cell_places[feature.first :]
    free = places[feature.cells]
    for array in (keys, places):
        for moved in range(feature.cells - cell):
            later = unsigned(feature.cells - moved)
            array[later] = array[later - unsigned(1)]
    keys[cell], places[cell] = key, free
    table.cell_members[feature.first + free] = member
    feature.cells += 1


@step
def _place_of(table: CountTable, feature: Structs, key: int, member: int) -> int:
    """Find or open a key's cell."""
    keys, shift = table.cell_keys[feature.first :], shift_at(table, feature, key)
    key = key >> shift << shift
    cell = first_at_least(keys, 0, feature.cells, key)
    if cell == feature.cells or keys[unsigned(cell)] != key:
        _open_cell(table, feature, cell, key, member)
    place = place_at(table, feature, cell)
    if table.cell_members[place] != member:
        table.cell_members[place] = SEVERAL
    return place


@step
def count_many(table: CountTable, feature: Structs, value: float, label: int, records: int) -> None:
    if not math.isnan(value):
        member, cells = key_of(value), feature.cells
        place = _place_of(table, feature, member, member)
        table.cell_counts[place, unsigned(label)] += records
        if feature.cells > cells:
            _fit_new_cell(table, feature, member)


@step
def add_record_to_cells(table: CountTable, values: Floats, label: int) -> None:
    for f in range(len(table.features)):
        if table.features[f].numeric:
            count_many(table, table.features[f], values[f], label, 1)


@step
def are_cells_full(table: CountTable) -> bool:
    full = False
    for f in range(len(table.features)):
        feature = table.features[f]
        full |= feature.numeric & (feature.cells == feature.room)
    return full


class Cells(NamedTuple):
    """One feature's cells, as another model holds them."""

    cap: int
    keys: Ints
    shifts: Ints
    members: Ints
    counts: Ints  # cell × class


@kernel
def absorb_cells(table: CountTable, f: int, other: Cells) -> None:
    """Add another model's cells to a feature's, each binade on the coarser of the two grids."""
    feature = table.features[f]
    is_merge = feature.cells > 0  # or else the cells are taken exactly as they were stored
    feature.cap = min(feature.cap, other.cap)
    for cell in range(len(other.keys)):
        if other.shifts[cell] > shift_at(table, feature, other.keys[cell]):
            _set_shift(table, feature, other.keys[cell], other.shifts[cell], other.shifts[cell])
    rejoin(table, feature, 0)
    for cell in range(len(other.keys)):
        if not has_room(table, feature, 1) and is_merge:
            _fit(table, feature)
        place = _place_of(table, feature, other.keys[cell], other.members[cell])
        for c in range(other.counts.shape[1]):
            table.cell_counts[place, c] += other.counts[cell, c]
    if is_merge:
        _fit(table, feature)
    feature.load = load_of(table, feature, table.cell_keys[feature.first :][: feature.cells])


@step
def cell_holding(table: CountTable, feature: Structs, value: float, c: int) -> int:
    """Return the cell in which a class may have a record of this value, or −1."""
    keys, member = table.cell_keys[feature.first :], key_of(value)
    shift = shift_at(table, feature, member)
    cell = first_at_least(keys, 0, feature.cells, member >> shift << shift)
    if cell == feature.cells or keys[cell] != member >> shift << shift:
        return -1
    place = place_at(table, feature, cell)
    held = table.cell_members[place]
    possible = (held == member) | (held == SEVERAL)
    return cell if possible and table.cell_counts[place, c] else -1


@step
def remove_from_cell(table: CountTable, feature: Structs, cell: int, c: int) -> None:
    keys, places = table.cell_keys[feature.first :], table.cell_places[feature.first :]
    place, counts = places[cell], table.cell_counts[place_at(table, feature, cell)]
    counts[c] -= 1
    for other in range(len(counts)):
        if counts[other]:
            return
    key, binade = keys[cell], keys[cell] >> _MANTISSA_BITS
    if (cell == 0 or keys[cell - 1] >> _MANTISSA_BITS != binade) and (
        cell + 1 == feature.cells or keys[cell + 1] >> _MANTISSA_BITS != binade
    ):
        _set_shift(table, feature, key, shift_at(table, feature, key), 0)  # the binade is empty
    feature.cells -= 1
    for later in range(cell, feature.cells):
        keys[later], places[later] = keys[later + 1], places[later + 1]
    places[feature.cells] = place
    feature.load = load_of(table, feature, table.cell_keys[feature.first :][: feature.cells])
    if feature.cells == 0:
        feature.cap = MAX_CELLS
