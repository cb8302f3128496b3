"""Reading a description off the counts, with nothing shown of what too few patients had."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from streamcredal.classifiers import checks
from streamcredal.classifiers.description import MIN_COUNT, Description
from streamcredal.classifiers.description_parts import Band, ClassCount, Feature, Unused
from streamcredal.classifiers.settings import SETTINGS, Form, method_settings
from streamcredal.counts.counts import Counts
from streamcredal.counts.keys import presences
from streamcredal.counts.recutting import refresh_cells
from streamcredal.kernels.calibration import FIRST_VIEW, VALUE, Calibration
from streamcredal.kernels.table import MISTRUST, Structs
from streamcredal.schema.arrays import Ints

_FLAG = {"0", "1"}  # the texts under which false and true are counted


def describe(
    counts: Counts, kind: str, settings: Mapping[str, Any], top: int | None, min_count: int
) -> Description:
    top = checks.optional(checks.whole_number)("top", top)
    min_count = checks.whole_number("min_count", min_count)
    refresh_cells(counts)  # zeros are counted there
    reader = _Reader(counts, min_count)
    features, unused, withheld = [], [], set()
    for name, f in counts.positions.items():
        if reader.is_rare(name, f):
            withheld.add(name)
        elif cause := reader.why_unused(name, f):
            unused.append(Unused(name, cause))
        else:
            features.append(reader.feature(name, f))
    return Description(
        classifier=kind,
        learnt=counts.learnt,
        classes=[
            ClassCount(counts.classes[c], int(counts.table.class_counts[c])) for c in reader.classes
        ],
        features=sorted(features, key=lambda feature: (-feature.strength, str(feature.name))),
        unused=sorted(unused, key=lambda feature: (feature.cause, str(feature.name))),
        rare_features=len(withheld),
        settings=_without(withheld, method_settings(settings)),
        reading=counts.rules.to_dict(),
        min_count=min_count,
        top=top,
    )


def _without(withheld: set[Hashable], settings: dict[str, Any]) -> dict[str, Any]:
    """Take withheld names out of the settings that list features."""
    return settings | {
        setting: [name for name in names if name not in withheld]
        for setting, names in settings.items()
        if SETTINGS[setting].form is Form.FEATURES and isinstance(names, list)
    }


class _Reader:
    def __init__(self, counts: Counts, min_count: int) -> None:
        self._counts, self._table, self._min_count = counts, counts.table, min_count
        self.classes = sorted(counts.known_classes(), key=lambda c: -self._table.class_counts[c])
        self._doubt, self._presences = _entropy(self._table.class_counts), presences(counts.table)

    def is_rare(self, name: Hashable, f: int) -> bool:
        """Say whether a feature's name is withheld, as it may be a word or a one-hot surname."""
        has_forgotten = self._table.progress[0].seen > self._counts.learnt
        may_have_left = has_forgotten and name not in self._counts.declarations.nominal
        if not (self._table.features[f].records or may_have_left):
            return False
        # If no patient has it, it came from one who was taken out, or was kept for testing.
        return max(self._patients_with(f), 1) < self._min_count

    def _patients_with(self, f: int) -> int:
        """Count those with a value other than 0 or false, which is how encoders write "not"."""
        vocabulary = self._counts.vocabularies[f]
        if vocabulary is None or not vocabulary.codes.keys() <= _FLAG:
            return int(self._presences[f])
        if "1" not in vocabulary.codes:
            return 0
        return int(self._table.counts[self._table.features[f].start + vocabulary.codes["1"]].sum())

    def why_unused(self, name: Hashable, f: int) -> str | None:
        place, rule = self._table.features[f], self._counts.rule
        if name in self._counts.rules.not_features:
            return "ignored"
        if not place.records:
            return "never_measured"
        if place.doubt > MISTRUST:
            return "drifted"
        gaps_count = not isinstance(rule, Calibration) and rule.missing_is_value
        if not (_views(place) or gaps_count):
            return "no_cut"
        return None if place.selected else "not_selected"

    def feature(self, name: Hashable, f: int) -> Feature:
        table, place = self._table, self._table.features[f]
        views = _views(place) or {0: slice(place.start, place.stop)}
        shown = next(iter(views.values()))
        counts = table.counts[shown][:, self.classes]
        missing = table.missing[f, self.classes]
        rare = counts[:0]
        if (vocabulary := self._counts.vocabularies[f]) is None:
            bands = _number_bands(counts, table.cuts[shown].tolist(), self._min_count)
        else:
            words, totals = list(vocabulary.codes), counts.sum(axis=1)
            order = sorted(np.flatnonzero(totals >= self._min_count), key=lambda v: -totals[v])
            bands = [Band(words[v], counts[v].tolist()) for v in order]
            rare = counts[(totals > 0) & (totals < self._min_count)]
        return Feature(
            name=name,
            numeric=vocabulary is None,
            information=self._information(counts, missing),
            weight=self._weight(f, list(views)),
            bands=bands,
            rare_values=len(rare),
            rare=rare.sum(axis=0).tolist(),
            missing=missing.tolist(),
        )

    def _information(self, counts: Ints, missing: Ints) -> float:
        """Return the mutual information, as a share of the classes' entropy.

        Rare values count as one, and Miller and Madow's estimate of chance is taken off. Without
        that, an id would be the most informative feature of all.
        """
        if not self._doubt:
            return 0.0
        rule, is_rare = self._counts.rule, counts.sum(axis=1) < MIN_COUNT
        rows = [counts[~is_rare], counts[is_rare].sum(axis=0)]
        if not isinstance(rule, Calibration) and rule.missing_is_value:
            rows.append(missing)
        cells = np.vstack(rows)
        by_value, by_class = cells.sum(axis=1), cells.sum(axis=0)
        nats = cells.sum() * (_entropy(by_value) + _entropy(by_class) - _entropy(cells))
        filled = np.count_nonzero(cells) - np.count_nonzero(by_value) - np.count_nonzero(by_class)
        nats -= max(int(filled) + 1, 0) / 2
        return round(max(0.0, float(nats / self._counts.learnt / self._doubt)), 6)

    def _weight(self, f: int, views: list[int]) -> float | None:
        if not isinstance(rule := self._counts.rule, Calibration):
            return None
        return float(np.mean([rule.weights[VALUE, FIRST_VIEW + 2 * f + view] for view in views]))


def _views(place: Structs) -> dict[int, slice]:
    """Return the slots of the views in use: 0 for values or MDL bins, and 1 for even bins."""
    views = {0: slice(place.start, place.stop)} if place.values else {}
    if place.end - place.stop > 1:
        views[1] = slice(place.stop, place.end)
    return views


def _entropy(counts: Ints) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _number_bands(counts: Ints, cuts: list[float], min_count: int) -> list[Band]:
    """Join a band of too few patients to its neighbour, as its edges would give their values."""
    starts, held, left = [0], 0, int(counts.sum())
    for stop, records in enumerate(counts.sum(axis=1).tolist(), 1):
        held, left = held + records, left - records
        if min(held, left) >= min_count:
            starts.append(stop)
            held = 0
    edges = [None, *(cuts[start - 1] for start in starts[1:]), None]
    joined = np.add.reduceat(counts, starts).tolist()
    return [
        Band.between(low, high, row)
        for (low, high), row in zip(pairwise(edges), joined, strict=True)
    ]
