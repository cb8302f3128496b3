"""Putting a stored state into a model's counts: as it was, or merged with what they hold."""

from typing import Any

import msgspec
import numpy as np

from streamcredal.counts import recutting, weights
from streamcredal.counts.counts import Counts
from streamcredal.counts.declarations import Growth
from streamcredal.counts.missing_zeros import notice_missing_zeros
from streamcredal.counts.pairing import restore_pairs
from streamcredal.counts.promises import add_scores
from streamcredal.counts.state import SPREAD, NominalState, NumericState, State
from streamcredal.counts.stored import class_codes, plan_stored, value_codes
from streamcredal.errors import InputError
from streamcredal.kernels.calibration import Calibration
from streamcredal.kernels.cells import Cells, absorb_cells
from streamcredal.kernels.cuts import Bins
from streamcredal.schema.arrays import Ints


def merge_state(counts: Counts, state: State) -> None:
    """Add a state to the counts, average the weights, and recut."""
    if counts.window:
        raise InputError("counts cannot be merged into a window, as their records have no order")
    was_empty, state = counts.learnt == 0, state.without(_only_missed(counts, state))
    features, classes = _add(counts, state)
    rule = counts.rule
    if isinstance(rule, Calibration) and state.weights:
        own = weights.weights_of(rule, features, classes)
        weights.restore_weights(rule, weights.merged(own, state.weights), features, classes)
        # Two models' pairs have different bins, so the fuller are kept.
        if len(rule.paired) and state.pairs and state.pairs.counts.sum() > rule.pair_counts.sum():
            restore_pairs(rule, state.pairs, counts.positions, counts.vocabularies, classes)
    elif isinstance(rule, Calibration) and was_empty and state.classes:
        weights.start_untrained(rule)
    recutting.recut(counts)


def _only_missed(counts: Counts, state: State) -> set[Any]:
    """Return the text features that a state could not tell from numbers, having had no value."""
    return {
        stored.name
        for stored in state.counted
        if isinstance(stored, NumericState)
        and counts.is_nominal(stored.name)
        and counts.declarations.absent_is_zero
        and not stored.cell_keys.any()
    }


def restore_state(counts: Counts, state: State) -> None:
    """Put a state into empty counts, with its cuts, bins and place in the schedule."""
    window, is_calibrated = counts.window, isinstance(counts.rule, Calibration)
    if window and state.classes and not (state.window and len(state.window.labels) <= window.size):
        raise InputError("a window cannot be added to a model, or shrunk, once it has learnt")
    features, classes = _add(counts, state)
    counts.account = state.account
    if window and state.window:
        window.extend(state.window.encode(counts))
    rule = counts.rule
    if is_calibrated != (state.weights is not None):  # its cuts and scores are another kind's
        counts.table.promises["scores"] = 0
        add_scores(counts.table, counts.promise_keys, {})
        if isinstance(rule, Calibration) and state.classes:
            weights.start_untrained(rule)
        recutting.recut(counts)
        return
    _restore_cuts(counts, state, classes)
    if state.common is not msgspec.UNSET:
        common = set(state.common)
        counts.table.features["rare"] &= np.array(
            [name not in common for name in counts.positions], bool
        )
    if isinstance(rule, Calibration) and state.weights:
        if state.unmet_weights:
            unmet = np.array([*map(counts.labels.code, state.unmet)], np.int64)
            still_declared = state.unmet_weights.of_classes(unmet >= 0)
            weights.restore_weights(rule, still_declared, features, unmet[unmet >= 0])
        weights.restore_weights(rule, state.weights, features, classes)
        if len(rule.paired) and state.pairs:
            restore_pairs(rule, state.pairs, counts.positions, counts.vocabularies, classes)
    if state.max_features != counts.declarations.max_features:
        recutting.select(counts)
    elif state.max_features:
        selected = set(state.selected)
        counts.table.features["selected"] = [name in selected for name in counts.positions]
    notice_missing_zeros(counts)


def _restore_cuts(counts: Counts, state: State, classes: Ints) -> None:
    if numeric := [feature for feature in state.counted if isinstance(feature, NumericState)]:
        recutting.set_bins(counts, _bins_of(numeric, classes, len(counts.classes)))
    table, progress = counts.table, counts.table.progress[0]
    progress.next_recut, progress.patience = state.next_recut, state.patience
    progress.unsettled = state.unsettled if progress.guarded else 0
    for stored in state.counted:
        if stored.since_cut is None:  # format 1
            recutting.find_bins(counts)
            recutting.note_cut(counts)
            return
        feature = table.features[counts.positions[stored.name]]
        places = _slots_of(counts, stored)[:, None], classes
        np.add.at(table.counts_at_cut, places, stored.since_cut.counts)
        feature.records_at_cut = stored.since_cut.records
        feature.doubt = stored.since_cut.doubt if progress.guarded else 1.0
        for field, value in zip(SPREAD, stored.since_cut.spread, strict=True):
            feature[field] = value


def _bins_of(numeric: list[NumericState], classes: Ints, all_classes: int) -> Bins:
    views = [
        (np.append(cuts, np.inf), counted)
        for f in numeric
        for cuts, counted in ((f.cuts, f.counts), (f.even_cuts, f.even_counts))
        if cuts is not None and counted is not None
    ]
    cuts, counted = (np.concatenate(part) for part in zip(*views, strict=True))
    bins = Bins(
        np.array([len(f.counts) for f in numeric]),
        np.array([0 if f.even_counts is None else len(f.even_counts) for f in numeric]),
        cuts,
        np.zeros((len(cuts), all_classes), np.int64),
    )
    bins.counts[:, classes] = counted
    return bins


def _slots_of(counts: Counts, stored: NominalState | NumericState) -> Ints:
    f = counts.positions[stored.name]
    feature, vocabulary = counts.table.features[f], counts.vocabularies[f]
    if vocabulary is None or isinstance(stored, NumericState):
        return np.arange(feature.start, feature.end)
    slots: Ints = feature.start + value_codes(vocabulary, stored.values)  # two may be one here
    return slots


def _add(counts: Counts, state: State) -> tuple[Ints, Ints]:
    """Add a state's counts but for its bins. Return the codes of its features and its classes."""
    if state.classes and counts.declarations.absent_is_zero == (state.common is msgspec.UNSET):
        raise InputError(
            'records learnt with absent="zero" and without it cannot be in one model; '
            "give the setting to a new model, and learn them again"
        )
    counts.grow(_plan(counts, state))
    classes = class_codes(counts, state.classes)
    features = np.array([counts.positions[f.name] for f in state.counted], np.int64)
    counts.add_blank_records(classes, state.class_counts, features)
    table = counts.table
    table.progress[0].seen += state.seen
    add_scores(table, counts.promise_keys, state.scores)
    for stored in state.counted:
        f = counts.positions[stored.name]
        feature = table.features[f]
        table.missing[f, classes] -= stored.counts.sum(axis=0)
        feature.records += stored.counts.sum()
        if isinstance(stored, NumericState):
            cells = np.zeros((len(stored.cell_keys), len(table.class_counts)), np.int64)
            cells[:, classes] = stored.cell_counts
            arrays = stored.cell_keys, stored.cell_shifts, stored.cell_members
            keys, shifts, members = map(np.array, arrays)  # writable, as the kernel was compiled
            absorb_cells(table, f, Cells(stored.cap, keys, shifts, members, cells))
            continue
        slots = _slots_of(counts, stored)
        np.add.at(table.counts, (slots[:, None], classes), stored.counts)
        np.add.at(table.totals, slots, stored.counts.sum(axis=1))
        if not feature.declared:
            feature.values = np.count_nonzero(table.totals[feature.start : feature.stop])
    return features, classes


def _plan(counts: Counts, state: State) -> Growth:
    growth = plan_stored(counts, state.classes, state.features)
    cells = {f.name: f.cell_keys for f in state.counted if isinstance(f, NumericState)}
    counts.plan_stored_cells(growth, cells)
    return growth
