"""Making room in a table. Each function returns a new table and leaves the old one whole."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamcredal.errors import MAX_MODEL_BYTES, LimitError
from streamcredal.kernels.table import (
    BINADES,
    FEATURE,
    LEAST_CAP,
    MAX_CELLS,
    PROGRESS,
    CountTable,
    Structs,
)
from streamcredal.schema.arrays import Bools, Floats, Ints

_FIRST_CAPACITY = 8
_CACHED_DIVERGENCES = 2**20


def empty_table(promises: Structs) -> CountTable:
    progress = np.zeros(1, PROGRESS)
    progress["next_recut"] = progress["edition"] = 1
    return CountTable(
        progress=progress,
        features=np.zeros(0, FEATURE),
        class_counts=np.zeros(0, np.int64),
        costs=np.zeros(0),
        missing=np.zeros((0, 0), np.int64),
        counts=np.zeros((1, 0), np.int64),
        totals=np.zeros(1, np.int64),
        counts_at_cut=np.zeros((1, 0), np.int64),
        divergences=np.zeros((1, 2)),
        promises=promises,
        promise_of=np.zeros(0, np.int64),
        cuts=np.full(1, np.inf),
        cell_keys=np.zeros(0, np.int64),
        cell_places=np.zeros(0, np.int64),
        cell_counts=np.zeros((0, 0), np.int64),
        cell_members=np.zeros(0, np.int64),
        cell_shifts=np.zeros((0, BINADES), np.int8),
    )


def slot_widths(table: CountTable) -> Ints:
    widths: Ints = table.features["end"] - table.features["start"]
    return widths


def capacity_of(table: CountTable) -> int:
    """Return the room for cells that each numeric feature has, where all have the same."""
    return (
        len(table.cell_keys) // len(table.cell_shifts)
        if len(table.cell_shifts)
        else _FIRST_CAPACITY
    )


def capacity_for(table: CountTable, cells: int) -> int:
    """Return the cell capacity that holds `cells` and one more, doubling from the present one."""
    capacity = capacity_of(table)
    while capacity <= min(cells, MAX_CELLS):
        capacity = min(2 * capacity, MAX_CELLS + 1)
    return max(capacity, cells + 1)


def keys_of(values: Floats) -> Ints:
    """Return integers that lie in the same binades as the numbers' keys do."""
    bits: Ints = (values[~np.isnan(values)] + 0.0).view(np.int64)
    return bits ^ ((bits >> 63) & (2**63 - 1))


def binades_of(keys: Ints) -> Ints:
    return (keys >> 52) + BINADES // 2


def most_cells_for(table: CountTable, f: int | None, keys: Ints) -> int:
    """Return the most cells that a feature, or a new one, can have once these are added."""
    own = keys[:0]
    if f is not None:
        own = table.cell_keys[table.features[f].first :][: table.features[f].cells]
    binades = np.count_nonzero(np.bincount(binades_of(np.concatenate([own, keys]))))
    return min(len(own) + len(keys), max(MAX_CELLS, LEAST_CAP * int(binades)))


def fits(classes: int, features: int, slots: int, grids: int, capacity: int) -> bool:
    return 8 * (classes + 3) * (features + slots + grids * capacity) <= MAX_MODEL_BYTES


def too_large(classes: int, features: int) -> LimitError:
    return LimitError(
        f"the counts of {features:,} features and {classes:,} classes would take more than "
        f"{MAX_MODEL_BYTES // 2**30} GiB, the limit; use fewer of either"
    )


def _padded(array: NDArray[Any], *shape: int) -> NDArray[Any]:
    if array.shape == shape:
        return array
    larger = np.zeros(shape, array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


def with_classes(table: CountTable, costs: Sequence[float], promises: Sequence[int]) -> CountTable:
    """Add classes that have these costs and these promises."""
    if not costs:
        return table
    classes = len(table.costs) + len(costs)
    return table._replace(
        costs=np.append(table.costs, costs),
        promise_of=np.append(table.promise_of, promises),
        counts_at_cut=_padded(table.counts_at_cut, len(table.counts), classes),
        class_counts=_padded(table.class_counts, classes),
        missing=_padded(table.missing, len(table.missing), classes),
        counts=_padded(table.counts, len(table.counts), classes),
        cell_counts=_padded(table.cell_counts, len(table.cell_keys), classes),
    )


def with_cells(table: CountTable, grids: int, capacity: int) -> CountTable:
    """Give every numeric feature the same room for cells, which leaves none to move to."""
    old = len(table.cell_shifts), capacity_of(table)
    if (grids, capacity) == old and table.features["room"][table.features["numeric"]].all():
        return table
    features, progress = table.features.copy(), table.progress.copy()
    features["first"] = features["numeric"] * features["grid"] * capacity
    features["room"] = features["numeric"] * capacity
    progress["cells_allotted"] = grids * capacity
    table = table._replace(features=features, progress=progress)
    if (grids, capacity) == old:
        return table

    def spaced(array: Ints) -> Ints:
        rest = array.shape[1:]
        larger = _padded(array.reshape(*old, *rest), grids, capacity, *rest)
        return larger.reshape(grids * capacity, *rest)

    places = np.tile(np.arange(capacity, dtype=np.int64), (grids, 1))
    places[: old[0], : old[1]] = table.cell_places.reshape(old)
    return table._replace(
        cell_keys=spaced(table.cell_keys),
        cell_places=places.ravel(),
        cell_shifts=_padded(table.cell_shifts, grids, BINADES),
        cell_members=spaced(table.cell_members),
        cell_counts=spaced(table.cell_counts),
    )


def with_free_cells(table: CountTable, grids: int, free: int) -> CountTable:
    """Leave at least `free` rows of cells for features to move to, each as it needs more room."""
    rows, needed = len(table.cell_keys), int(table.progress[0].cells_allotted) + free
    rows = rows if needed <= rows else max(needed, 2 * rows)
    shifts = table.cell_shifts
    if grids > len(shifts):  # nearly all are zeros, whose memory is not taken until written
        shifts, coarse = np.zeros((grids * 5 // 4, BINADES), np.int8), shifts.any(axis=1)
        shifts[np.flatnonzero(coarse)] = table.cell_shifts[coarse]
    return table._replace(
        cell_keys=_padded(table.cell_keys, rows),
        cell_places=_padded(table.cell_places, rows),
        cell_shifts=shifts,
        cell_members=_padded(table.cell_members, rows),
        cell_counts=_padded(table.cell_counts, rows, len(table.class_counts)),
    )


def with_features(table: CountTable, new: Structs) -> CountTable:
    """Add features that have no slots yet, and were missing in every record so far."""
    if not len(new):
        return table
    return table._replace(
        features=np.concatenate([table.features, new], dtype=FEATURE),
        missing=np.concatenate([table.missing, np.tile(table.class_counts, (len(new), 1))]),
    )


def with_cache(table: CountTable) -> CountTable:
    """Give the guard a row for each view and leader, or as many as fit; a power of two of them."""
    features, classes = table.missing.shape
    rows = min(2 * features * classes, _CACHED_DIVERGENCES // (classes + 2))
    shape = 1 << rows.bit_length(), classes + 2
    return (
        table if table.divergences.shape == shape else table._replace(divergences=np.zeros(shape))
    )


def with_slots(table: CountTable, widths: Ints, emptied: Bools | None = None) -> CountTable:
    """Give each feature `widths` slots, keeping the contents of all but the `emptied` ones."""
    kept = slot_widths(table) if emptied is None else slot_widths(table) * ~emptied
    features = table.features.copy()
    features["end"] = 1 + np.cumsum(widths)
    features["start"] = features["end"] - widths
    features["stop"] = features["end"] - (table.features["end"] - table.features["stop"])
    offsets = np.arange(kept.sum()) - np.repeat(np.cumsum(kept) - kept, kept)
    old = np.repeat(table.features["start"], kept) + offsets
    new = np.repeat(features["start"], kept) + offsets
    slots = 1 + int(np.sum(widths))
    counts, at_cut = (np.zeros((slots, len(table.class_counts)), np.int64) for _ in range(2))
    totals, cuts = np.zeros(slots, np.int64), np.full(slots, np.inf)
    counts[new], totals[new], cuts[new] = table.counts[old], table.totals[old], table.cuts[old]
    at_cut[new] = table.counts_at_cut[old]
    return table._replace(
        features=features, counts=counts, counts_at_cut=at_cut, totals=totals, cuts=cuts
    )


def first_features(table: CountTable, features: int) -> CountTable:
    """Return the first features as a table that shares this one's memory."""
    slots = table.features[features - 1].end if features else 1
    return table._replace(
        features=table.features[:features],
        missing=table.missing[:features],
        counts=table.counts[:slots],
        totals=table.totals[:slots],
        counts_at_cut=table.counts_at_cut[:slots],
        cuts=table.cuts[:slots],
    )
