"""Redrawing the numeric features' bins: when it is due, and all that goes with it."""

import math

import numpy as np

from streamcredal.counts import keys, layout, selection, weights
from streamcredal.counts.counts import FIRST_PATIENCE, Counts
from streamcredal.counts.filling import fill_cells
from streamcredal.counts.missing_zeros import notice_missing_zeros
from streamcredal.counts.pairing import choose_pairs
from streamcredal.counts.threads import by_shares
from streamcredal.interrupts import uninterrupted
from streamcredal.kernels import cuts
from streamcredal.kernels.calibration import Calibration
from streamcredal.kernels.cuts import Bins
from streamcredal.kernels.sorted_cells import empty_cells
from streamcredal.schema.arrays import Ints

_LONGEST_GAP = 20_000
_SETTLING = 20


def next_recut(seen: int) -> int:
    """Return the first record count after `seen` in the fixed schedule of cuts."""
    due = 1
    while due <= seen:
        gap = math.ceil(due / 4)
        if gap >= _LONGEST_GAP:
            return due + ((seen - due) // _LONGEST_GAP + 1) * _LONGEST_GAP
        due += gap
    return due


def recut_if_due(counts: Counts) -> None:
    progress = counts.table.progress[0]
    if progress.seen == progress.next_recut:
        recut(counts, early=progress.unsettled >= progress.patience)


@uninterrupted()
def recut(counts: Counts, early: bool = False) -> None:
    """Find the numeric features' cuts afresh, sum their bins from the cells, and select.

    Unless the guard has brought it forward, what follows depends on the counts alone.
    """
    if counts.declarations.absent_is_zero:
        keys.mark_rare(counts.table)
    if len(counts.table.cell_shifts):
        refresh_cells(counts)
        set_bins(counts, find_bins(counts))
    if counts.declarations.absent_is_zero and not isinstance(counts.rule, Calibration):
        keys.weigh_telling_keys(counts.table)
    select(counts)
    note_cut(counts)
    progress, rule = counts.table.progress[0], counts.rule
    progress.unsettled, progress.next_recut = 0, next_recut(int(progress.seen))
    progress.patience = 2 * progress.patience if early else FIRST_PATIENCE
    if early:  # these cuts rest on a few moved values, so they are soon drawn again
        progress.next_recut = min(
            progress.next_recut, progress.seen + _SETTLING * progress.patience
        )
    else:
        counts.table.features["doubt"] = 1
    if counts.window:  # the cuts must keep up with what it holds
        progress.next_recut = min(progress.next_recut, progress.seen + counts.window.stride)
    if isinstance(rule, Calibration) and early:
        weights.loosen(rule)
    if isinstance(rule, Calibration) and len(rule.paired) and counts.positions:
        choose_pairs(counts.table, rule, list(counts.positions))
    notice_missing_zeros(counts)


def note_cut(counts: Counts) -> None:
    """Keep the counts as they are now, for the guard's divergences."""
    table = counts.table
    table.counts_at_cut[:] = table.counts
    table.features["records_at_cut"] = table.features["records"]
    table.progress[0].edition += 1


def find_bins(counts: Counts) -> Bins:
    """Measure the numeric features' spread, and return their bins as they would now be cut."""
    table, classes = counts.table, len(counts.classes)
    warming_up = counts.learnt < counts.declarations.warm_up * len(counts.known_classes())
    cells = table.features["cells"]

    def cut(features: Ints) -> Bins:
        most = 2 * (
            int(cells[features].sum()) + 2 * len(features)
        )  # few of these pages are touched
        widths, even_widths = np.zeros((2, len(features)), np.int64)
        bins = Bins(widths, even_widths, np.empty(most), np.empty((most, classes), np.int64))
        found = cuts.find_bins(table, features, warming_up, bins)
        return Bins(widths, even_widths, bins.cuts[:found], bins.counts[:found])

    numeric = np.flatnonzero(table.features["numeric"])
    shares = by_shares(cut, numeric, int(cells.sum()) * (classes + 2))
    return shares[0] if len(shares) == 1 else Bins(*map(np.concatenate, zip(*shares, strict=True)))


def refresh_cells(counts: Counts) -> None:
    """Bring the cells up to date. Between recuts they lag behind a backlog, or a window."""
    counts.backlog.close(counts)
    if counts.window:
        # Taking records out would never make the grid finer again.
        empty_cells(counts.table)
        fill_cells(counts, *counts.window.held(len(counts.positions)))


def select(counts: Counts) -> None:
    if counts.declarations.max_features is not None:
        selection.select(counts.table, list(counts.positions), counts.declarations.max_features)


def set_bins(counts: Counts, bins: Bins) -> None:
    """Give the numeric features, in order, their bins."""
    numeric, widths = counts.table.features["numeric"], layout.slot_widths(counts.table)
    if not np.array_equal(widths[numeric], bins.widths + bins.even_widths):
        widths[numeric] = bins.widths + bins.even_widths
        counts.install(layout.with_slots(counts.table, widths, emptied=numeric), counts.rule)
    table, slots = counts.table, 1 + np.flatnonzero(np.repeat(numeric, widths))
    table.features["stop"][numeric] = table.features["start"][numeric] + bins.widths
    table.features["values"][numeric] = np.where(bins.widths > 1, bins.widths, 0)
    table.cuts[slots], table.counts[slots] = bins.cuts, bins.counts
    table.totals[slots] = bins.counts.sum(axis=1)
