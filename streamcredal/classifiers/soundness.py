"""Checking a stored state for all that the kernels rely on, since they index arrays unchecked."""

import math
from typing import Any

import numpy as np
from msgspec import UNSET

from streamcredal.counts.deltas import CountDelta
from streamcredal.counts.pairing import Pairs
from streamcredal.counts.state import SPREAD, NominalState, NumericState, State
from streamcredal.counts.weights import Weights
from streamcredal.kernels.calibration import FIRST_PAIR, PAIR_BINS, PAIRED_FEATURES, PAIRS
from streamcredal.kernels.table import BINADES, LEAST_CAP, MAX_CELLS, SCORE_BINS

STORABLE = (str, int, float, bool)


def is_sound(state: State) -> bool:
    return (
        _are_names(state.classes)
        and _are_names([feature.name for feature in state.counted])
        and _are_names(state.selected)
        and _are_names(state.common or [])
        and _are_counts(state.class_counts, len(state.classes))
        and 0 <= state.seen < state.next_recut < 2**48
        and 0 <= state.unsettled < state.patience < 2**48
        and all(map(math.isfinite, state.account.values()))
        and all(_are_numbers(scores, 0, SCORE_BINS) for scores in state.scores.values())
        and all(_is_feature_sound(feature, state) for feature in state.counted)
        and (state.window is None or _is_window_sound(state.window, state))
        and (state.weights is None or _are_weights_sound(state.weights, state, state.classes))
        and _are_names(state.unmet)
        and (
            state.unmet_weights is None
            or _are_weights_sound(state.unmet_weights, state, state.unmet)
        )
        and (state.pairs is None or _are_pairs_sound(state.pairs, state))
    )


def _are_counts(array: Any, *shape: int) -> bool:
    fits = array.dtype.kind == "i" and array.shape == shape
    return bool(fits and ((array >= 0) & (array < 2**48)).all())


def _are_numbers(array: Any, least: float, *shape: int) -> bool:
    fits = array.dtype.kind == "f" and array.shape == shape
    return bool(fits and ((array >= least) & (array < 2**48)).all())


def _are_names(names: list[Any]) -> bool:
    return all(type(name) in STORABLE for name in names) and len(set(names)) == len(names)


def _is_feature_sound(feature: NominalState | NumericState, state: State) -> bool:
    classes, since = len(state.classes), feature.since_cut
    if isinstance(feature, NominalState):
        slots = len(feature.values)
        sound = _are_names(feature.values) and _are_counts(feature.counts, slots, classes)
    else:
        slots = len(feature.counts) + (
            0 if feature.even_counts is None else len(feature.even_counts)
        )
        sound = _are_cells_sound(feature, classes) and _are_bins_sound(feature, classes)
    return bool(
        sound
        and (feature.counts.any() or state.common is not UNSET)
        and (feature.counts.sum(axis=0) <= state.class_counts).all()
        and (
            since is None
            or (
                _are_counts(since.counts, slots, classes)
                and 0 <= since.records < 2**48
                and 1 <= since.doubt < math.inf
                and len(since.spread) == len(SPREAD)
            )
        )
    )


def _are_bins_sound(feature: NumericState, classes: int) -> bool:
    views: list[tuple[Any, Any]] = [(feature.cuts, feature.counts)]
    if feature.even_cuts is not None or feature.even_counts is not None:
        views.append((feature.even_cuts, feature.even_counts))
    return all(
        cuts is not None
        and counts is not None
        and (cuts.dtype.kind, cuts.ndim) == ("f", 1)
        and np.isfinite(cuts).all()
        and (cuts[1:] > cuts[:-1]).all()
        and _are_counts(counts, len(cuts) + 1, classes)
        and np.array_equal(feature.cell_counts.sum(axis=0), counts.sum(axis=0))
        for cuts, counts in views
    )


def _are_cells_sound(feature: NumericState, classes: int) -> bool:
    keys = feature.cell_keys
    return bool(
        (keys.dtype.kind, keys.ndim) == ("i", 1)
        and len(keys) <= LEAST_CAP * BINADES
        and _are_counts(feature.cell_shifts, len(keys))
        and (feature.cell_shifts < 63).all()
        and LEAST_CAP <= feature.cap <= MAX_CELLS
        and (feature.cell_members.dtype, feature.cell_members.shape) == (keys.dtype, keys.shape)
        and _are_counts(feature.cell_counts, len(keys), classes)
    )


def _is_window_sound(window: CountDelta, state: State) -> bool:
    records = int(state.class_counts.sum())
    kinds = {name: values is None for name, values in state.features.items()}
    if not (
        _are_counts(window.labels, records)
        and _are_names(window.classes)
        and (window.labels < len(window.classes)).all()
        and (window.rows.dtype.kind, window.rows.shape) == ("f", (len(window.names), records))
        and kinds == {name: values is None for name, values in window.features.items()}
    ):
        return False
    rows = zip(window.rows, window.values, strict=True)
    return not any(
        ((row < 0) | (row >= len(values))).any() for row, values in rows if values is not None
    )


def _are_weights_sound(weights: Weights, state: State, labels: list[Any]) -> bool:
    features, classes = len(state.counted), len(labels)
    return (
        _are_numbers(weights.shared, 1e-9, 2, FIRST_PAIR)
        and _are_numbers(weights.views, 1e-9, 2, features, 2)
        and _are_numbers(weights.slopes, -(2**48), 2, features, classes)
        and _are_numbers(weights.biases, -(2**48), 3, classes)
        and _are_numbers(weights.slopes[1], 1, features, classes)
        and _are_numbers(weights.biases[1:], 0, 2, classes)
        and bool(weights.biases[1].all())
    )


def _are_pairs_sound(pairs: Pairs, state: State) -> bool:
    features, bins = state.features, PAIR_BINS + 1
    return (
        len(pairs.places) == PAIRED_FEATURES
        and all(
            paired.name in features
            and len(paired.edges) == PAIR_BINS - 1
            and 0 <= paired.records < 2**48
            for paired in pairs.places
            if paired is not None
        )
        and _are_counts(pairs.counts, PAIRS, bins, bins, len(state.classes))
        and _are_numbers(pairs.weights, 1e-9, 2, PAIRS)
    )
