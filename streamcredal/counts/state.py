"""Counts by name rather than by code: the form in which they are stored and merged."""

from collections.abc import Collection, Hashable
from itertools import compress
from typing import Any, Self

import msgspec
import numpy as np

from streamcredal.counts import layout
from streamcredal.counts.counts import Counts, Growth
from streamcredal.counts.deltas import CountDelta
from streamcredal.counts.stored import class_codes, plan_stored, value_codes
from streamcredal.errors import InputError
from streamcredal.kernels.cells import Cells, absorb_cells
from streamcredal.kernels.table import MAX_CELLS
from streamcredal.schema.arrays import Floats, Ints


class NominalState(msgspec.Struct, tag="nominal"):
    name: Any
    values: list[str]
    counts: Ints  # value × class


class NumericState(msgspec.Struct, tag="numeric"):
    name: Any
    cuts: Floats
    counts: Ints  # bin × class
    cell_keys: Ints
    cell_members: Ints
    cell_counts: Ints  # cell × class
    cell_shifts: Ints = None  # type: ignore[assignment]
    cap: int = MAX_CELLS
    shift: int = 0  # format 1 had this one shift for all cells, and left those bits off the keys

    def __post_init__(self) -> None:
        if self.cell_shifts is None:
            self.cell_shifts = np.full(len(self.cell_keys), self.shift)
            self.cell_keys, self.shift = self.cell_keys << self.shift, 0


class State(msgspec.Struct):
    """All that a model has learnt. Whatever has no record is left out."""

    classes: list[Any]
    class_counts: Ints
    counted: list[NominalState | NumericState] = msgspec.field(name="features")
    seen: int
    next_recut: int
    max_features: int | None = None
    selected: list[Any] = []  # under `max_features`
    spare_misses: float = 0.0
    window: CountDelta | None = None

    @property
    def features(self) -> dict[Hashable, list[str] | None]:
        """Each feature's values, or None if it is numeric."""
        return {f.name: f.values if isinstance(f, NominalState) else None for f in self.counted}

    def without(self, features: Collection[Hashable]) -> Self:
        counted = [feature for feature in self.counted if feature.name not in features]
        window = self.window and self.window.without(features)
        return msgspec.structs.replace(self, counted=counted, window=window)


def state_of(counts: Counts) -> State:
    counts.refresh_cells()
    table, window = counts.table, counts.window
    classes = np.flatnonzero(table.class_counts)
    features: list[NominalState | NumericState] = []
    for (name, f), vocabulary in zip(counts.positions.items(), counts.vocabularies, strict=True):
        feature = table.features[f]
        slots = slice(feature.start, feature.stop)
        slot_counts = table.counts[slots].take(classes, axis=1)
        if not slot_counts.any():
            continue
        if vocabulary is not None:
            texts, learnt = list(vocabulary.codes), np.flatnonzero(table.totals[slots])
            features.append(NominalState(name, [texts[i] for i in learnt], slot_counts[learnt]))
            continue
        places = table.cell_places[feature.grid, : feature.cells]
        keys = table.cell_keys[feature.grid, : feature.cells]
        features.append(
            NumericState(
                name,
                cuts=table.cuts[slots][:-1].copy(),
                counts=slot_counts,
                cap=int(feature.cap),
                cell_shifts=table.cell_shifts[feature.grid, layout.binades_of(keys)].astype(
                    np.int64
                ),
                cell_keys=keys.copy(),
                cell_members=table.cell_members[feature.grid, places],
                cell_counts=table.cell_counts[feature.grid, places].take(classes, axis=1),
            )
        )
    progress, most = table.progress[0], counts.declarations.max_features
    return State(
        classes=[counts.classes[c] for c in classes],
        class_counts=table.class_counts[classes],
        counted=features,
        seen=int(progress.seen),
        next_recut=int(progress.next_recut),
        spare_misses=counts.spare_misses,
        window=CountDelta.of(counts, window.contents(len(table.features))) if window else None,
        max_features=most,
        selected=list(compress(counts.positions, table.features["selected"])) if most else [],
    )


def merge_state(counts: Counts, state: State) -> None:
    """Add a state to the counts, and recut."""
    if counts.window:
        raise InputError("counts cannot be merged into a window, as their records have no order")
    _add(counts, state)
    counts.recut()


def restore_state(counts: Counts, state: State) -> None:
    """Put a state into empty counts, with its cuts, bins and place in the schedule."""
    if (
        counts.window
        and state.classes
        and not (state.window and len(state.window.labels) <= counts.window.size)
    ):
        raise InputError("a window cannot be added to a model, or shrunk, once it has learnt")
    columns = _add(counts, state)
    numeric = [feature for feature in state.counted if isinstance(feature, NumericState)]
    if numeric:
        bins = np.array([len(feature.counts) for feature in numeric])
        bin_counts = np.zeros((bins.sum(), len(counts.classes)), np.int64)
        bin_counts[:, columns] = np.concatenate([feature.counts for feature in numeric])
        cuts = np.concatenate([np.append(feature.cuts, np.inf) for feature in numeric])
        counts.set_bins(bins, cuts, bin_counts)
    table = counts.table
    table.progress[0].next_recut = state.next_recut
    counts.spare_misses = state.spare_misses
    if state.max_features != counts.declarations.max_features:
        counts.select()
    elif state.max_features:
        selected = set(state.selected)
        table.features["selected"] = [name in selected for name in counts.positions]
    if counts.window and state.window:
        counts.window.extend(state.window.encode(counts))


def _add(counts: Counts, state: State) -> Ints:
    """Add all of a state but its bins, and return the codes of its classes."""
    counts.grow(_plan(counts, state))
    table = counts.table
    columns = class_codes(counts, state.classes)
    table.class_counts[columns] += state.class_counts
    table.missing[:, columns] += state.class_counts
    table.progress[0].seen += state.seen
    for feature in state.counted:
        f = counts.positions[feature.name]
        place, vocabulary = table.features[f], counts.vocabularies[f]
        table.missing[f, columns] -= feature.counts.sum(axis=0)
        if isinstance(feature, NumericState):
            cells = np.zeros((len(feature.cell_keys), len(table.class_counts)), np.int64)
            cells[:, columns] = feature.cell_counts
            stored = feature.cell_keys, feature.cell_shifts, feature.cell_members
            keys, shifts, members = map(np.array, stored)  # writable, as the kernel was compiled
            absorb_cells(table, f, Cells(feature.cap, keys, shifts, members, cells))
        elif vocabulary is not None:
            slots = place.start + value_codes(vocabulary, feature.values)  # two may be one here
            np.add.at(table.counts, (slots[:, None], columns), feature.counts)
            np.add.at(table.totals, slots, feature.counts.sum(axis=1))
            if not vocabulary.declared:
                place.values = np.count_nonzero(table.totals[place.start : place.stop])
    return columns


def _plan(counts: Counts, state: State) -> Growth:
    growth = plan_stored(counts, state.classes, state.features)
    for feature in state.counted:
        if isinstance(feature, NumericState):
            f = counts.positions.get(feature.name)
            most = layout.most_cells_for(counts.table, f, feature.cell_keys)
            growth.cells = max(growth.cells, most, len(feature.cell_keys))
    return growth
