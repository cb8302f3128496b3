"""Counts by name rather than by code: the form in which they are stored and merged."""

from collections.abc import Collection, Hashable
from itertools import compress
from typing import Any, Self

import msgspec
import numpy as np

from streamcredal.counts import layout, recutting
from streamcredal.counts.counts import FIRST_PATIENCE, Counts
from streamcredal.counts.deltas import CountDelta
from streamcredal.counts.pairing import Pairs, pairs_of
from streamcredal.counts.promises import ALL_CLASSES, format_1_scores
from streamcredal.counts.weights import Weights, weights_of
from streamcredal.kernels.calibration import Calibration
from streamcredal.kernels.table import MAX_CELLS, CountTable, Structs
from streamcredal.schema.arrays import Floats, Ints

SPREAD = ("low", "high", "tiny", "centre", "scale", "strictness")


class SinceCut(msgspec.Struct):
    """What a feature held at the last recut, and how it has fared since."""

    counts: Ints  # slot × class
    records: int
    doubt: float
    spread: list[float]  # as in SPREAD


class NominalState(msgspec.Struct, tag="nominal"):
    name: Any
    values: list[str]
    counts: Ints  # value × class
    since_cut: SinceCut | None = None  # format 1 has none


class NumericState(msgspec.Struct, tag="numeric"):
    name: Any
    cuts: Floats
    counts: Ints  # bin × class
    cell_keys: Ints
    cell_members: Ints
    cell_counts: Ints  # cell × class
    cell_shifts: Ints = None  # type: ignore[assignment]
    cap: int = MAX_CELLS
    even_cuts: Floats | None = None
    even_counts: Ints | None = None
    since_cut: SinceCut | None = None
    shift: int = 0  # format 1 had this one shift for all cells, and left those bits off the keys

    def __post_init__(self) -> None:
        if self.cell_shifts is None:
            self.cell_shifts = np.full(len(self.cell_keys), self.shift)
            self.cell_keys, self.shift = self.cell_keys << self.shift, 0


class State(msgspec.Struct):
    """All that a model has learnt. Whatever has no record has no counts here."""

    classes: list[Any]
    class_counts: Ints
    counted: list[NominalState | NumericState] = msgspec.field(name="features")
    seen: int
    next_recut: int
    max_features: int | None = None
    selected: list[Any] = []  # under `max_features`
    window: CountDelta | None = None
    unsettled: int = 0
    patience: int = FIRST_PATIENCE
    account: dict[str, float] = {}  # each promise's balance
    scores: dict[str, Floats] = {}
    weights: Weights | None = None
    pairs: Pairs | None = None
    unmet: list[Any] = []  # declared classes with no record, whose weights have moved all the same
    unmet_weights: Weights | None = None
    spare_misses: float = 0.0  # format 1's one balance
    # With absent="zero", the keys whose zeros are evidence. Without it, this is not stored.
    common: list[Any] | msgspec.UnsetType = msgspec.UNSET

    def __post_init__(self) -> None:
        if self.spare_misses:
            self.account = {ALL_CLASSES: self.spare_misses}
            used = len(self.selected if self.max_features else self.counted)
            self.scores, self.spare_misses = format_1_scores(self.spare_misses, used), 0.0

    @property
    def features(self) -> dict[Hashable, list[str] | None]:
        """Each feature's values, or None if it is numeric."""
        return {f.name: f.values if isinstance(f, NominalState) else None for f in self.counted}

    def without(self, features: Collection[Hashable]) -> Self:
        kept = [feature.name not in features for feature in self.counted]
        return msgspec.structs.replace(
            self,
            counted=list(compress(self.counted, kept)),
            window=self.window and self.window.without(features),
            weights=self.weights and self.weights.of_features(kept),
            unmet_weights=self.unmet_weights and self.unmet_weights.of_features(kept),
            pairs=self.pairs and self.pairs.without(features),
        )


def state_of(counts: Counts) -> State:
    recutting.refresh_cells(counts)
    table, window, rule, names = counts.table, counts.window, counts.rule, list(counts.positions)
    classes, learnt = np.flatnonzero(table.class_counts), np.flatnonzero(counts.worth_storing())
    progress, most = table.progress[0], counts.declarations.max_features
    state = State(
        classes=[counts.classes[c] for c in classes],
        class_counts=table.class_counts[classes],
        counted=[_feature_state(counts, names[f], f, classes) for f in learnt.tolist()],
        seen=int(progress.seen),
        next_recut=int(progress.next_recut),
        max_features=most,
        selected=list(compress(names, table.features["selected"])) if most else [],
        window=CountDelta.of(counts, window.contents(len(names))) if window else None,
        unsettled=int(progress.unsettled),
        patience=int(progress.patience),
        account=counts.account,
        scores=dict(zip(counts.promise_keys, table.promises["scores"].copy(), strict=True)),
    )
    if counts.declarations.absent_is_zero:
        state.common = [names[f] for f in learnt[~table.features["rare"][learnt]]]
    if isinstance(rule, Calibration):
        state.weights = weights_of(rule, learnt, classes)
        if unmet := [c for c in counts.known_classes() if not table.class_counts[c]]:
            state.unmet = [counts.classes[c] for c in unmet]
            state.unmet_weights = weights_of(rule, learnt, np.array(unmet))
        if len(rule.paired):
            state.pairs = pairs_of(rule, names, counts.vocabularies, classes)
    return state


def _feature_state(counts: Counts, name: Any, f: int, classes: Ints) -> NominalState | NumericState:
    table, vocabulary = counts.table, counts.vocabularies[f]
    feature = table.features[f]
    slots = np.arange(feature.start, feature.end)
    if vocabulary is not None:
        slots = slots[table.totals[slots] > 0]
    since_cut = SinceCut(
        table.counts_at_cut[slots[:, None], classes],
        int(feature.records_at_cut),
        float(feature.doubt),
        [float(feature[field]) for field in SPREAD],
    )
    counted = table.counts[slots[:, None], classes]
    if vocabulary is None:
        return _numeric_state(table, name, feature, counted, classes, since_cut)
    texts = list(vocabulary.codes)
    return NominalState(name, [texts[i] for i in slots - feature.start], counted, since_cut)


def _numeric_state(
    table: CountTable, name: Any, feature: Structs, counted: Ints, classes: Ints, since: SinceCut
) -> NumericState:
    bins, has_even = feature.stop - feature.start, feature.end > feature.stop
    keys = table.cell_keys[feature.first :][: feature.cells].copy()
    places = feature.first + table.cell_places[feature.first :][: feature.cells]
    return NumericState(
        name,
        cuts=table.cuts[feature.start : feature.stop - 1].copy(),
        counts=counted[:bins],
        cell_keys=keys,
        cell_members=table.cell_members[places],
        cell_counts=table.cell_counts[places].take(classes, axis=1),
        cell_shifts=table.cell_shifts[feature.grid, layout.binades_of(keys)].astype(np.int64),
        cap=int(feature.cap),
        even_cuts=table.cuts[feature.stop : feature.end - 1].copy() if has_even else None,
        even_counts=counted[bins:] if has_even else None,
        since_cut=since,
    )
