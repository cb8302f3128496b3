"""Counts by name rather than by code: the form in which they are stored and merged."""

from collections.abc import Hashable
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from streamcredal.counts.counts import Counts, Growth
from streamcredal.counts.frames import encode_frame
from streamcredal.counts.named import NamedRecords
from streamcredal.errors import InputError
from streamcredal.kernels.cells import absorb_cells
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.vocabulary import Vocabulary


class NominalState(msgspec.Struct, tag="nominal"):
    name: Any
    values: list[str]
    counts: Ints  # value × class


class NumericState(msgspec.Struct, tag="numeric"):
    name: Any
    cuts: Floats
    counts: Ints  # bin × class
    shift: int
    cell_keys: Ints
    cell_members: Ints
    cell_counts: Ints  # cell × class


class State(msgspec.Struct):
    """All that a model has learnt. Whatever has no record is left out."""

    classes: list[Any]
    class_counts: Ints
    features: list[NominalState | NumericState]
    seen: int
    next_recut: int
    max_features: int | None = None
    selected: list[Any] = []  # under `max_features`
    spare_misses: float = 0.0
    window: NamedRecords | None = None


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
        features.append(
            NumericState(
                name,
                cuts=table.cuts[slots][:-1].copy(),
                counts=slot_counts,
                shift=int(feature.shift),
                cell_keys=table.cell_keys[feature.grid, : feature.cells].copy(),
                cell_members=table.cell_members[feature.grid, places],
                cell_counts=table.cell_counts[feature.grid, places].take(classes, axis=1),
            )
        )
    progress, most = table.progress[0], counts.declarations.max_features
    return State(
        classes=[counts.classes[c] for c in classes],
        class_counts=table.class_counts[classes],
        features=features,
        seen=int(progress.seen),
        next_recut=int(progress.next_recut),
        spare_misses=counts.spare_misses,
        window=NamedRecords.of(counts, window.contents(len(table.features))) if window else None,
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
    numeric = [feature for feature in state.features if isinstance(feature, NumericState)]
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
        counts.window.extend(encode_frame(counts, *state.window.columns()))


def _add(counts: Counts, state: State) -> Ints:
    """Add all of a state but its bins, and return the codes of its classes."""
    counts.grow(_plan(counts, state))
    table = counts.table
    columns = np.array([counts.class_codes[label] for label in state.classes], np.int64)
    table.class_counts[columns] += state.class_counts
    table.missing[:, columns] += state.class_counts
    table.progress[0].seen += state.seen
    for feature in state.features:
        f = counts.positions[feature.name]
        place, vocabulary = table.features[f], counts.vocabularies[f]
        table.missing[f, columns] -= feature.counts.sum(axis=0)
        if isinstance(feature, NumericState):
            cells = np.zeros((len(feature.cell_keys), len(table.class_counts)), np.int64)
            cells[:, columns] = feature.cell_counts
            keys, members = feature.cell_keys.copy(), feature.cell_members.copy()  # writable
            absorb_cells(table, f, feature.shift, keys, members, cells)
        elif vocabulary is not None:
            slots = place.start + np.array([vocabulary.codes[text] for text in feature.values])
            table.counts[slots[:, None], columns] += feature.counts
            table.totals[slots] += feature.counts.sum(axis=1)
            if not vocabulary.declared:
                place.values = np.count_nonzero(table.totals[place.start : place.stop])
    return columns


def _plan(counts: Counts, state: State) -> Growth:
    growth = Growth()
    counts.plan_classes(growth, state.classes)
    for feature in state.features:
        name, f = feature.name, counts.positions.get(feature.name)
        numeric = isinstance(feature, NumericState)
        if f is None:
            vocabulary = None if numeric else Vocabulary(name, (), inferred=True)
            growth.features[name] = vocabulary
        else:
            vocabulary = counts.vocabularies[f]
            if numeric != (vocabulary is None):
                raise _changed_kind(name, numeric)
        if isinstance(feature, NumericState):
            own = 0 if f is None else int(counts.table.features[f].cells)
            growth.cells = max(growth.cells, own + len(feature.cell_keys))
        elif vocabulary is not None:
            new = [text for text in feature.values if text not in vocabulary.codes]
            if new and vocabulary.declared:
                raise InputError(f"feature {name!r} has learnt a value that is not declared for it")
            vocabulary.check_size(len(new))
            growth.values[name] = new
    return growth


def _changed_kind(name: Hashable, numeric: bool) -> InputError:
    was, now = ("numeric", "nominal") if numeric else ("nominal", "numeric")
    return InputError(f"feature {name!r} was learnt as {was}, but here it is {now}")
