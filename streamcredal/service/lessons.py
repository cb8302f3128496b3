"""What one worker has learnt, in a form from which any other can learn it too."""

from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamcredal.classifiers import CountingClassifier
from streamcredal.counts.frames import encode_frame
from streamcredal.counts.named import NamedRecords, indices_in
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Columns, Factors, cells_of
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


class Lesson(NamedRecords):
    """Labelled records, without their ids, to learn or else to forget."""

    forget: bool = False

    def teach(self, model: CountingClassifier, config: Config) -> None:
        X, y = self.columns()
        kept = {n: c for n, c in X.columns.items() if config.keeps(n, not isinstance(c, Factors))}
        if not self.forget:
            model.run_batch(encode_frame(model.counts, Columns(kept, X.length), y))
            return
        for *values, label in zip(*map(cells_of, kept.values()), cells_of(y), strict=True):
            model.forget_one(dict(zip(kept, values, strict=True)), label)

    def digests(self) -> Ints:
        """Hash each record with its label, alike under any configuration. The lowest bit is 0."""
        bits = (self.rows + 0.0).view(np.int64)
        for f, values in enumerate(self.values):
            if values is not None:
                bits[f] = np.array([*map(_name_hash, values)])[indices_in(self.rows[f])]
        names = np.array([*map(_name_hash, self.names)], np.int64)
        words = _mixed(bits ^ names[:, None]).sum(axis=0, where=~np.isnan(self.rows))
        labels = np.array([_name_hash(str(label)) for label in self.classes])[self.labels]
        digests: Ints = (words + _mixed(labels)).view(np.int64) & ~1
        return digests
