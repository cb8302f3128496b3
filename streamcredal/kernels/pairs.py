"""Views of two features: how far their joint counts are from those of independence."""

import numpy as np

from streamcredal.kernels.calibration import FIRST_PAIR, NO_FEATURE, PAIR_BINS, Calibration
from streamcredal.kernels.jit import step
from streamcredal.kernels.table import NO_SLOT, CountTable
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Floats, Ints

_ANY = PAIR_BINS  # the bin that sums the others
_SMOOTHING = 8.0  # records


@step
def _find_bins(
    table: CountTable, rule: Calibration, slots: Ints, values: Floats, bins: Ints
) -> None:
    for a in range(len(rule.paired)):
        f, edges = rule.paired[a].feature, rule.paired[a].edges
        bins[a] = NO_SLOT
        if f != NO_FEATURE and slots[f] != NO_SLOT:
            bins[a] = 0
            while bins[a] < PAIR_BINS - 1 and (
                edges[bins[a]] < values[f]
                if table.features[f].numeric
                else edges[bins[a]] != values[f] or np.isinf(values[f])
            ):
                bins[a] += 1


@step
def add_pair_ratios(
    table: CountTable,
    rule: Calibration,
    work: Work,
    bins: Ints,
    views: Ints,
    ratios: Floats,
    row: int,
) -> int:
    """Fill in a row for each pair that the record has, from `row` on. Return the next free row."""
    _find_bins(table, rule, work.slots.trusted, work.slots.values, bins)
    for a in range(len(rule.paired)):
        for b in range(a):
            pair, u, v = a * (a - 1) // 2 + b, bins[a], bins[b]
            if min(u, v) == NO_SLOT:
                continue
            n = rule.pair_counts[pair]
            for c in range(ratios.shape[1]):
                expected = n[u, _ANY, c] * n[_ANY, v, c] / max(n[_ANY, _ANY, c], 1)
                ratios[row, c] = (n[u, v, c] + _SMOOTHING) / (expected + _SMOOTHING)
            views[row], row = FIRST_PAIR + pair, row + 1
    return row


@step
def count_pairs(
    table: CountTable, rule: Calibration, work: Work, bins: Ints, label: int, change: int
) -> None:
    """Add a record or take it out. One learnt before a pair was chosen may not be there to take."""
    _find_bins(table, rule, work.slots.counted, work.slots.values, bins)
    for a in range(len(rule.paired)):
        for b in range(a):
            n, u, v = rule.pair_counts[a * (a - 1) // 2 + b], bins[a], bins[b]
            if min(u, v) != NO_SLOT and n[u, v, label] + change >= 0:
                n[u, v, label] += change
                n[u, _ANY, label] += change
                n[_ANY, v, label] += change
                n[_ANY, _ANY, label] += change


@step
def drop_what_is_gone(table: CountTable, rule: Calibration, work: Work, bins: Ints) -> None:
    """Once a record is out of the pairs, stop naming a feature or a value that it alone had."""
    for a in range(len(rule.paired)):
        f = rule.paired[a].feature
        if bins[a] == NO_SLOT:
            continue
        is_named = not table.features[f].numeric and bins[a] < PAIR_BINS - 1
        if is_named and table.totals[work.slots.counted[f]] == 0:
            rule.paired[a].edges[bins[a]] = np.inf
        if table.features[f].records == 0:
            rule.paired[a].feature = NO_FEATURE
