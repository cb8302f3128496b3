"""Learnt records by name rather than by code, so that any worker's model can learn them too."""

from functools import lru_cache
from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamcredal.classifiers import CountingClassifier
from streamcredal.counts.counts import Counts
from streamcredal.counts.frames import Batch, Column, Columns, Factors, encode_frame
from streamcredal.kernels.table import Floats, Ints
from streamcredal.service.config import Config


def hash64(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little", signed=True)


_name_hash = lru_cache(maxsize=2**14)(hash64)


def _mixed(bits: NDArray[Any]) -> NDArray[np.uint64]:
    """Scramble 64-bit words, with the constants of SplitMix64."""
    words = bits.view(np.uint64)
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed: NDArray[np.uint64] = words ^ (words >> np.uint64(31))
    return mixed


class Lesson(msgspec.Struct):
    """Labelled records, without their ids."""

    names: list[str]
    values: list[list[str] | None]  # of each nominal feature; None for a numeric one
    rows: Floats  # feature × record: a number, an index among `values`, or NaN
    classes: list[Any]
    labels: Ints

    @classmethod
    def of(cls, counts: Counts, batch: Batch) -> "Lesson":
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
        return cls([str(names[f]) for f in features], values, rows, classes, labels)

    def teach(self, model: CountingClassifier, config: Config) -> None:
        columns: dict[Any, Column] = {
            name: row if values is None else Factors(values, _indices(row))
            for name, values, row in zip(self.names, self.values, self.rows, strict=True)
            if config.keeps(name, numeric=values is None)
        }
        X, y = Columns(columns, len(self.labels)), Factors(self.classes, self.labels)
        model.run_batch(encode_frame(model.counts, X, y))

    def digests(self) -> Ints:
        """Hash each record with its label, alike under any configuration. The lowest bit is 0."""
        bits = (self.rows + 0.0).view(np.int64)
        for f, values in enumerate(self.values):
            if values is not None:
                bits[f] = np.array([*map(_name_hash, values)])[_indices(self.rows[f])]
        names = np.array([*map(_name_hash, self.names)], np.int64)
        words = _mixed(bits ^ names[:, None]).sum(axis=0, where=~np.isnan(self.rows))
        labels = np.array([_name_hash(str(label)) for label in self.classes])[self.labels]
        digests: Ints = (words + _mixed(labels)).view(np.int64) & ~1
        return digests


def _renumbered(codes: Ints) -> tuple[list[int], Ints]:
    used = np.bincount(codes) > 0
    return np.flatnonzero(used).tolist(), (np.cumsum(used) - 1)[codes]


def _indices(row: Floats) -> Ints:
    return np.where(np.isnan(row), -1, row).astype(np.int64)
