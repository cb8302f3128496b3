"""Labelled records by name rather than by code, so that any model's counts can take them."""

from typing import Any, Self

import msgspec
import numpy as np

from streamcredal.counts.counts import Counts
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.columns import Column, Columns, Factors


class NamedRecords(msgspec.Struct):
    names: list[Any]
    values: list[list[str] | None]  # of each nominal feature; None for a numeric one
    rows: Floats  # feature × record: a number, an index among `values`, or NaN
    classes: list[Any]
    labels: Ints

    @classmethod
    def of(cls, counts: Counts, batch: Batch) -> Self:
        observed = ~np.isnan(batch.rows)
        features = np.flatnonzero(observed.any(axis=1)).tolist()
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

    def columns(self) -> tuple[Columns, Factors]:
        """Return the features and the labels, as `encode_frame` takes them."""
        columns: dict[Any, Column] = {
            name: row if values is None else Factors(values, indices_in(row))
            for name, values, row in zip(self.names, self.values, self.rows, strict=True)
        }
        return Columns(columns, len(self.labels)), Factors(self.classes, self.labels)


def _renumbered(codes: Ints) -> tuple[list[int], Ints]:
    used = np.bincount(codes) > 0
    return np.flatnonzero(used).tolist(), (np.cumsum(used) - 1)[codes]


def indices_in(row: Floats) -> Ints:
    return np.where(np.isnan(row), -1, row).astype(np.int64)
