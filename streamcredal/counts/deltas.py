"""Labelled records by name rather than by code, so that any model's counts can take them."""

from collections.abc import Collection, Hashable
from itertools import compress
from typing import Any, Self

import msgspec
import numpy as np

from streamcredal.counts.counts import Counts
from streamcredal.counts.layout import capacity_of
from streamcredal.counts.stored import class_codes, plan_stored, value_codes
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Floats, Ints


class CountDelta(msgspec.Struct):
    """Labelled records, without their ids, to add to the counts or else to take out of them."""

    names: list[Any]
    values: list[list[str] | None]  # of each nominal feature; None for a numeric one
    rows: Floats  # feature × record: a number, an index among `values`, or NaN
    classes: list[Any]
    labels: Ints
    forget: bool = False

    @classmethod
    def of(cls, counts: Counts, batch: Batch) -> Self:
        observed = ~np.isnan(batch.rows)
        blank = counts.blank()[:, None]
        given = np.where(np.isnan(blank), observed, batch.rows != blank)
        features = np.flatnonzero(given.any(axis=1)).tolist()
        names, rows = list(counts.positions), batch.rows[features]
        values: list[list[str] | None] = []
        for row, f in zip(rows, features, strict=True):
            vocabulary = counts.vocabularies[f]
            if vocabulary is None:
                values.append(None)
                continue
            used, row[observed[f]] = _renumbered(row[observed[f]].astype(np.int64))
            texts = list(vocabulary.codes)
            values.append([texts[code] for code in used])
        used, labels = _renumbered(batch.labels)
        classes = [counts.classes[c] for c in used]
        return cls([names[f] for f in features], values, rows, classes, labels)

    @property
    def features(self) -> dict[Hashable, list[str] | None]:
        """Each feature's values, or None if it is numeric."""
        return dict(zip(self.names, self.values, strict=True))

    def without(self, features: Collection[Hashable]) -> Self:
        kept = [name not in features for name in self.names]
        if all(kept):
            return self
        names, values = list(compress(self.names, kept)), list(compress(self.values, kept))
        return msgspec.structs.replace(self, names=names, values=values, rows=self.rows[kept])

    def value_indices(self, f: int) -> Ints:
        """Return each record's index among a nominal feature's values, or −1."""
        return np.where(np.isnan(self.rows[f]), -1, self.rows[f]).astype(np.int64)

    def encode(self, counts: Counts) -> Batch:
        """Code the records, making room for what is new in them; or raise and change nothing."""
        growth = plan_stored(counts, self.classes, self.features)
        numeric = {name: self.rows[f] for f, name in enumerate(self.names) if not self.values[f]}
        counts.plan_cells(growth, numeric)
        if growth.adds_names or growth.cells >= capacity_of(counts.table):
            counts.grow(growth)
        rows = np.repeat(counts.blank()[:, None], len(self.labels), axis=1)
        for f, (name, values) in enumerate(self.features.items()):
            position = counts.positions[name]
            vocabulary = counts.vocabularies[position]
            if vocabulary is None or values is None:
                rows[position] = self.rows[f]
            else:
                codes = np.append(value_codes(vocabulary, values), np.nan)
                rows[position] = codes[self.value_indices(f)]
        return Batch(rows, class_codes(counts, self.classes)[self.labels])


def _renumbered(codes: Ints) -> tuple[list[int], Ints]:
    used = np.bincount(codes) > 0
    return np.flatnonzero(used).tolist(), (np.cumsum(used) - 1)[codes]
