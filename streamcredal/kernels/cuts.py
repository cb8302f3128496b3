"""Fayyad and Irani's (1993) minimum description length cuts, over the cells."""

import math

import numpy as np

from streamcredal.kernels.cells import value_of
from streamcredal.kernels.jit import kernel, long_kernel, step
from streamcredal.kernels.table import MAX_CELLS, Bools, Floats, Ints, Records, Table

# A bin that is small beside the missing count has so wide an upper count that sets would grow
# with the stream. After the first cut, each side must hold this many times the missing count.
MISSING_MARGIN = 5
_LEAST_FLOAT = 5e-324
_SMALL_N_LOG_N = np.arange(2**14) * np.log(np.maximum(np.arange(2**14), 1))


@step
def _n_log_n(n: int) -> float:
    return float(_SMALL_N_LOG_N[np.uint64(n)]) if n < len(_SMALL_N_LOG_N) else n * math.log(n)


@step
def _describe(below: Ints, start: int, stop: int) -> tuple[int, int, float]:
    """Return the records, the classes present and the class entropy of a run of cells."""
    records, classes, terms = 0, 0, 0.0
    for c in range(below.shape[1] - 1):
        count = below[stop, c] - below[start, c]
        records += count
        classes += count > 0
        terms += _n_log_n(count)
    return records, classes, (_n_log_n(records) - terms) / records


@step
def _purest_split(below: Ints, start: int, stop: int, smallest: int, terms: Floats) -> int:
    """Return the first cell after the cut of least entropy, or 0 if no cut is allowed."""
    classes, total = below.shape[1] - 1, 0.0
    for c in range(classes):
        terms[c] = _n_log_n(below[stop, c] - below[start, c])
        total += terms[c]
    rounding = 1e-10 * (below[stop, classes] - below[start, classes])
    best, least = 0, math.inf
    for split in range(start + 1, stop):
        for c in range(classes):
            passed = below[split, c]
            if passed != below[split - 1, c]:
                term = _n_log_n(passed - below[start, c]) + _n_log_n(below[stop, c] - passed)
                total += term - terms[c]
                terms[c] = term
        left = below[split, classes] - below[start, classes]
        right = below[stop, classes] - below[split, classes]
        if min(left, right) >= smallest:
            entropy = _n_log_n(left) + _n_log_n(right) - total
            if entropy < least - rounding:
                best, least = split, entropy
    return best


@step
def _pays_for_itself(below: Ints, start: int, split: int, stop: int) -> bool:
    """Apply the MDL criterion: the information gained must exceed the cost of the cut."""
    n, k, entropy = _describe(below, start, stop)
    n1, k1, entropy1 = _describe(below, start, split)
    n2, k2, entropy2 = _describe(below, split, stop)
    gain = n * entropy - n1 * entropy1 - n2 * entropy2
    partitions = k * math.log(3) + math.log1p(-2 * 3.0**-k)  # ln(3^k − 2), for any k
    cost = math.log(n - 1) + partitions - (k * entropy - k1 * entropy1 - k2 * entropy2)
    return gain > cost + 1e-9


@step
def _mark_mdl_cuts(below: Ints, cells: int, smallest: int, opens: Bools, terms: Floats) -> bool:
    """Split the leftmost unfinished run of cells until none is left; say if any was split."""
    start, stop, found = 0, cells, False
    while start < cells:
        split = _purest_split(below, start, stop, smallest if found else 0, terms)
        if split and _pays_for_itself(below, start, split, stop):
            opens[split], stop, found = True, split, True
        else:
            start, stop = stop, stop + 1
            while stop < cells and not opens[stop]:
                stop += 1
    return found


@step
def _median_split(below: Ints, cells: int) -> int:
    records, best = below[cells, -1], 1
    for split in range(2, cells):
        if abs(2 * below[split, -1] - records) < abs(2 * below[best, -1] - records):
            best = split
    return best


@step
def _cut_before(table: Table, feature: Records, cell: int) -> float:
    keys = table.cell_keys[feature.grid]
    low = value_of(((keys[cell - 1] + 1) << feature.shift) - 1)
    high = value_of(keys[cell] << feature.shift)
    if low == high:  # −0 and 0
        return -_LEAST_FLOAT
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@step
def _accumulate(table: Table, feature: Records, below: Ints) -> None:
    """Fill `below[cell]` with each class's records in earlier cells, and last with their sum."""
    classes = len(table.class_counts)
    for cell in range(feature.cells):
        counts = table.cell_counts[feature.grid, table.cell_places[feature.grid, cell]]
        records = 0
        for c in range(classes):
            below[cell + 1, c] = below[cell, c] + counts[c]
            records += counts[c]
        below[cell + 1, classes] = below[cell, classes] + records


@long_kernel
def find_cuts(table: Table, warming_up: bool, opens: Bools) -> None:
    """Mark in `opens` (grid × capacity) each cell that opens a new bin."""
    classes = len(table.class_counts)
    below = np.zeros((min(opens.shape[1], MAX_CELLS) + 1, classes + 1), np.int64)
    terms = np.empty(classes, np.float64)
    for f in range(len(table.features)):
        feature = table.features[f]
        if feature.cells < 2:
            continue
        _accumulate(table, feature, below)
        smallest = 0
        if not feature.at_random:
            for c in range(classes):
                smallest += MISSING_MARGIN * table.missing[f, c]
        found = _mark_mdl_cuts(below, feature.cells, smallest, opens[feature.grid], terms)
        if warming_up and not found:  # or the class counts alone would give confident answers
            opens[feature.grid, _median_split(below, feature.cells)] = True


@kernel
def sum_bins(table: Table, opens: Bools) -> None:
    """Write the cuts and counts of the numeric features into their fresh, empty slots."""
    for f in range(len(table.features)):
        feature = table.features[f]
        slot = feature.start
        for cell in range(feature.cells):
            if opens[feature.grid, cell]:
                table.cuts[slot] = _cut_before(table, feature, cell)
                slot += 1
            counts = table.cell_counts[feature.grid, table.cell_places[feature.grid, cell]]
            for c in range(len(counts)):
                table.counts[slot, c] += counts[c]
                table.totals[slot] += counts[c]
