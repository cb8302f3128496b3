"""Fayyad and Irani's (1993) minimum description length cuts, and even ones, over the cells."""

import math
from typing import NamedTuple

import numpy as np

from streamcredal.kernels.cells import key_of, place_at, shift_at, value_of
from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import kernel, long_kernel, step
from streamcredal.kernels.slots import first_at_least
from streamcredal.kernels.spread import cell_of_rank, measure_spread, set_strictness
from streamcredal.kernels.table import CountTable, Structs
from streamcredal.schema.arrays import Bools, Floats, Ints

# A bin that is small beside the missing count has so wide an upper count that sets would grow
# with the stream. After the first cut, each side must hold this many times the missing count.
MISSING_MARGIN = 5
_FEW_CLASSES = 8
_MOST_EVEN_BINS = 32
_LEAST_FLOAT = 5e-324
SIGN_CUTS = (-_LEAST_FLOAT, 0.0, math.inf)
_SMALL_N_LOG_N = np.arange(2**14) * np.log(np.maximum(np.arange(2**14), 1))


@step
def _n_log_n(n: int) -> float:
    return float(_SMALL_N_LOG_N[unsigned(n)]) if n < len(_SMALL_N_LOG_N) else n * math.log(n)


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
    before, after, few = below[start], below[stop], classes <= _FEW_CLASSES
    for split in range(start + 1, stop):
        here, previous = below[unsigned(split)], below[unsigned(split - 1)]
        if few:  # summing afresh is quicker than guessing which classes the cell holds
            total = 0.0
            for c in range(classes):
                total += _n_log_n(here[c] - before[c]) + _n_log_n(after[c] - here[c])
        else:
            for c in range(classes):
                if here[c] != previous[c]:
                    term = _n_log_n(here[c] - before[c]) + _n_log_n(after[c] - here[c])
                    total += term - terms[c]
                    terms[c] = term
        left, right = here[unsigned(classes)] - before[-1], after[-1] - here[unsigned(classes)]
        entropy = _n_log_n(left) + _n_log_n(right) - total
        if (entropy < least - rounding) & (min(left, right) >= smallest):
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
def _mark_even_cuts(below: Ints, cells: int, bins: int, opens: Bools) -> None:
    """Cut at the edges of cells that come nearest to making bins of equal frequency."""
    records = below[cells, -1]
    for k in range(1, bins if cells > 1 else 1):
        cell = cell_of_rank(below, cells, k * records // bins)
        short, over = k * records - bins * below[cell, -1], bins * below[cell + 1, -1] - k * records
        opens[min(max(cell + int(over < short), 1), cells - 1)] = True


@step
def _cut_before(table: CountTable, feature: Structs, cell: int) -> float:
    keys = table.cell_keys[feature.first :]
    low = value_of(keys[cell - 1] + ((1 << shift_at(table, feature, keys[cell - 1])) - 1))
    high = value_of(keys[cell])
    if low == high:  # −0 and 0
        return -_LEAST_FLOAT
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@step
def _accumulate(table: CountTable, feature: Structs, below: Ints) -> None:
    """Fill `below[cell]` with each class's records in earlier cells, and last with their sum."""
    classes = len(table.class_counts)
    for cell in range(feature.cells):  # so short a loop has many rows on their way from memory
        below[cell + 1, 0] = table.cell_counts[place_at(table, feature, cell), 0]
    for cell in range(feature.cells):
        counts = table.cell_counts[place_at(table, feature, cell)]
        earlier, later = below[cell], below[cell + 1]
        records = 0
        for c in range(classes):
            later[c] = earlier[c] + counts[c]
            records += counts[c]
        later[-1] = earlier[-1] + records


class Bins(NamedTuple):
    """The numeric features' new bins, one feature after another."""

    widths: Ints  # by feature: how many MDL bins it has
    even_widths: Ints  # and how many of equal frequency, which follow them
    cuts: Floats
    counts: Ints  # bin × class


@step
def _write_bins(
    table: CountTable, feature: Structs, below: Ints, opens: Bools, bins: Bins, at: int
) -> int:
    start = 0
    for stop in range(1, max(feature.cells, 1) + 1):
        last = stop >= feature.cells
        if last or opens[stop]:
            bins.cuts[at] = math.inf if last else _cut_before(table, feature, stop)
            for c in range(bins.counts.shape[1]):
                bins.counts[at, c] = below[min(stop, feature.cells), c] - below[start, c]
            at, start = at + 1, stop
    return at


@step
def _write_signs(table: CountTable, feature: Structs, below: Ints, bins: Bins, at: int) -> None:
    """Give a rare key the bins that say whether it is there, whatever values it has had so far."""
    start = 0
    for k in range(len(SIGN_CUTS)):
        stop = first_at_least(
            table.cell_keys[feature.first :], start, feature.cells, key_of(SIGN_CUTS[k]) + 1
        )
        bins.cuts[at + k] = SIGN_CUTS[k]
        for c in range(bins.counts.shape[1]):
            bins.counts[at + k, c] = below[stop, c] - below[start, c]
        start = stop


@long_kernel
def find_bins(table: CountTable, features: Ints, warming_up: bool, bins: Bins) -> int:
    """Measure and cut some numeric features, and sum their bins. Return how many bins there are."""
    classes, most_cells = len(table.class_counts), 0
    for f in features:
        most_cells = max(most_cells, table.features[f].cells)
    below = np.zeros((most_cells + 1, classes + 1), np.int64)
    terms, written = np.empty(classes, np.float64), 0
    classes_learnt = np.count_nonzero(table.class_counts)
    for k, f in enumerate(features):
        feature = table.features[f]
        _accumulate(table, feature, below)
        measure_spread(table, feature, below)
        smallest, opens = 0, np.zeros(feature.cells + 1, np.bool_)
        if not (feature.at_random or table.progress[0].even_bins):  # gaps widen its upper counts
            for c in range(classes):
                smallest += MISSING_MARGIN * table.missing[f, c]
        is_cut = _mark_mdl_cuts(below, feature.cells, smallest, opens, terms)
        if warming_up and not (is_cut or feature.rare):
            _mark_even_cuts(below, feature.cells, 2, opens)  # or class counts alone would decide
        bins.widths[k] = _write_bins(table, feature, below, opens, bins, written) - written
        own = bins.counts[written : written + bins.widths[k]]
        set_strictness(feature, own, below[feature.cells], terms)
        written += bins.widths[k]
        if table.progress[0].even_bins and feature.rare:
            _write_signs(table, feature, below, bins, written)
            bins.even_widths[k], written = len(SIGN_CUTS), written + len(SIGN_CUTS)
        elif table.progress[0].even_bins and feature.cells > 1:
            opens.fill(False)
            even = round((feature.records / classes_learnt) ** (1 / 3))
            _mark_even_cuts(below, feature.cells, min(max(even, 2), _MOST_EVEN_BINS), opens)
            bins.even_widths[k] = _write_bins(table, feature, below, opens, bins, written) - written
            written += bins.even_widths[k]
    return written


@kernel
def even_cuts(table: CountTable, f: int, bins: int) -> Floats:
    """Return the cuts that would give a numeric feature this many bins of equal frequency."""
    feature = table.features[f]
    below = np.zeros((feature.cells + 1, len(table.class_counts) + 1), np.int64)
    opens, cuts, found = np.zeros(feature.cells + 1, np.bool_), np.empty(bins), 0
    _accumulate(table, feature, below)
    _mark_even_cuts(below, feature.cells, bins, opens)
    for cell in range(1, feature.cells):
        if opens[cell]:
            cuts[found], found = _cut_before(table, feature, cell), found + 1
    return cuts[:found]
