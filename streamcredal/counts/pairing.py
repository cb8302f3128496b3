"""Choosing the features whose pairs the calibrated classifier counts, and storing those counts."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import msgspec
import numpy as np

from streamcredal.counts.selection import information
from streamcredal.kernels.calibration import (
    FIRST_PAIR,
    FIRST_VIEW,
    FIRST_VIEW_PRECISION,
    NO_FEATURE,
    PAIR_BINS,
    PAIRED_FEATURES,
    Calibration,
)
from streamcredal.kernels.cuts import even_cuts
from streamcredal.kernels.table import CountTable
from streamcredal.schema.arrays import Bools, Floats, Ints
from streamcredal.schema.vocabulary import Vocabulary

_ENOUGH_TO_CHOOSE = 50  # records
_OUTGROWN = 8  # a numeric feature's bins are redrawn when its records have grown so many times
_MEMBERS = np.tril_indices(PAIRED_FEATURES, -1)  # the two places of each pair


def _pairs_of(place: int) -> Bools:
    pairs: Bools = (_MEMBERS[0] == place) | (_MEMBERS[1] == place)
    return pairs


def choose_pairs(table: CountTable, rule: Calibration, names: Sequence[Hashable]) -> None:
    """Give the free places to the most informative features. Their pairs are counted from now."""
    if table.class_counts.sum() < _ENOUGH_TO_CHOOSE:
        return
    features, scores = table.features, _information_beyond_chance(table).round(9).tolist()
    varied = np.where(features["numeric"], features["cells"], features["values"]) > 1
    varied &= ~features["rare"]
    ranked = sorted(np.flatnonzero(varied).tolist(), key=lambda f: (-scores[f], str(names[f])))
    candidates = ranked[: 2 * PAIRED_FEATURES]  # so that close rivals do not keep changing places
    for place, (f, records, _) in enumerate(rule.paired.tolist()):
        outgrown = features[f].numeric and features[f].records >= _OUTGROWN * records
        if f != NO_FEATURE and (f not in candidates or outgrown):
            _clear(rule, place)
    newcomers = [f for f in candidates if f not in rule.paired["feature"]]
    free = np.flatnonzero(rule.paired["feature"] == NO_FEATURE).tolist()
    for place, f in zip(free, newcomers, strict=False):
        _clear(rule, place)
        rule.paired[place] = f, features[f].records, _padded(_edges(table, f))


def _information_beyond_chance(table: CountTable) -> Floats:
    features, records = table.features, table.class_counts.sum()
    classes = np.count_nonzero(table.class_counts - table.missing, axis=1)
    even_bins = features["end"] - features["stop"]
    main = records * information(table) - (features["values"] - 1).clip(0) * (classes - 1) / 2
    even = records * information(table, even=True) - (even_bins - 1) * (classes - 1) / 2
    best: Floats = np.where(features["numeric"], np.maximum(main, even), main)
    return best


def _clear(rule: Calibration, place: int) -> None:
    rule.paired[place] = NO_FEATURE, 0, np.zeros(PAIR_BINS - 1)
    rule.pair_counts[_pairs_of(place)] = 0
    rule.weights[:, FIRST_PAIR:FIRST_VIEW][:, _pairs_of(place)] = [[1.0], [FIRST_VIEW_PRECISION]]


def _edges(table: CountTable, f: int) -> Floats:
    feature = table.features[f]
    if not feature.numeric:
        totals = table.totals[feature.start : feature.stop]
        commonest = np.argsort(-totals, kind="stable")[
            : min(PAIR_BINS - 1, np.count_nonzero(totals))
        ]
        return commonest.astype(float)
    cuts = np.union1d(table.cuts[feature.start : feature.stop - 1], even_cuts(table, f, 4))
    return cuts if len(cuts) < PAIR_BINS else even_cuts(table, f, PAIR_BINS)


def _padded(edges: Sequence[float] | Floats) -> Floats:
    return np.append(edges, np.full(PAIR_BINS - 1 - len(edges), np.inf))


class Paired(msgspec.Struct):
    name: Any
    records: int
    edges: list[float | str]  # a numeric feature's cuts, or a nominal one's values; or infinities


class Pairs(msgspec.Struct):
    """The pairs' features, counts and weights, with the classes in the order of their state."""

    places: list[Paired | None]
    counts: Ints
    weights: Floats

    def without(self, features: Collection[Hashable]) -> "Pairs":
        places = [None if p is None or p.name in features else p for p in self.places]
        return Pairs(places, self.counts, self.weights)


def pairs_of(
    rule: Calibration,
    names: Sequence[Any],
    vocabularies: Sequence[Vocabulary | None],
    classes: Ints,
) -> Pairs:
    places: list[Paired | None] = []
    for f, records, edges in rule.paired.tolist():
        named: list[float | str] = edges.tolist()
        if f != NO_FEATURE and (vocabulary := vocabularies[f]) is not None:
            texts = list(vocabulary.codes)
            named = [texts[int(code)] if np.isfinite(code) else np.inf for code in edges]
        places.append(None if f == NO_FEATURE else Paired(names[f], records, named))
    weights = rule.weights[:, FIRST_PAIR:FIRST_VIEW].copy()
    return Pairs(places, rule.pair_counts.take(classes, axis=-1), weights)


def restore_pairs(
    rule: Calibration,
    stored: Pairs,
    positions: dict[Hashable, int],
    vocabularies: Sequence[Vocabulary | None],
    classes: Ints,
) -> None:
    rule.pair_counts[:] = 0
    rule.pair_counts[..., classes] = stored.counts
    rule.weights[:, FIRST_PAIR:FIRST_VIEW] = stored.weights
    for place, paired in enumerate(stored.places):
        if paired is None:
            _clear(rule, place)
            continue
        f = positions[paired.name]
        rule.paired[place] = f, paired.records, [_code(e, vocabularies[f]) for e in paired.edges]


def _code(edge: float | str, vocabulary: Vocabulary | None) -> float:
    if not isinstance(edge, str):
        return edge
    text = None if vocabulary is None else vocabulary.find(edge)
    return np.inf if vocabulary is None or text is None else vocabulary.codes[text]
