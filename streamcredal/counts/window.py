"""The last N coded records, kept so that they can be taken out of the counts again."""

import math
import struct
from collections import deque
from collections.abc import Iterable
from itertools import islice

import numpy as np

from streamcredal.kernels.cells import refill_cells
from streamcredal.kernels.table import Batch, CountTable
from streamcredal.schema.labels import NO_LABEL

_MISSING = struct.pack("d", math.nan)


class Window:
    def __init__(self, size: int) -> None:
        self.size = size
        self.stride = 1 + size // 4  # the most records between recuts; never more than `size`
        # Each is packed as wide as the table then was: later features were missing from it.
        self._records: deque[tuple[bytes, int]] = deque(maxlen=size)

    def push(self, packed: bytes, label: int) -> tuple[bytes, int] | None:
        """Add a record, and return the one that it pushes out, as wide as the new one."""
        oldest = self._records[0] if len(self._records) == self.size else None
        self._records.append((packed, label))
        return oldest and (_widened(oldest[0], len(packed) // 8), oldest[1])

    def extend(self, batch: Batch) -> None:
        rows = map(np.ndarray.tobytes, batch.rows.T)
        pairs = zip(rows, batch.labels.tolist(), strict=True)
        self._records.extend(pair for pair in pairs if pair[1] != NO_LABEL)

    def expiring(self, batch: Batch) -> Batch:
        """Return the record that each of a batch's would push out. It holds at most `size`."""
        pushers = np.flatnonzero(batch.labels != NO_LABEL)[self.size - len(self._records) :]
        oldest = _as_batch(islice(self._records, len(pushers)), len(batch.rows))
        expiring = Batch(np.empty(batch.rows.shape), np.full(len(batch.labels), NO_LABEL))
        expiring.rows[:, pushers], expiring.labels[pushers] = oldest
        return expiring

    def contents(self, features: int) -> Batch:
        return _as_batch(self._records, features)

    def remove(self, packed: bytes, label: int) -> bool:
        """Drop the oldest record like this one, and say whether there was one."""
        row = np.frombuffer(packed).reshape(-1, 1)
        rows, labels = self.contents(len(row))
        alike = ((rows == row) | (np.isnan(rows) & np.isnan(row))).all(axis=0) & (labels == label)
        if alike.any():
            del self._records[int(alike.argmax())]
        return bool(alike.any())


def rebuild_cells(table: CountTable, held: Batch) -> None:
    """Count the cells afresh: taking records out would never make their grid finer again."""
    rows, labels = held
    refill_cells(table, rows, labels, np.where(np.isnan(rows), 0, rows).argsort(axis=1))


def _widened(packed: bytes, features: int) -> bytes:
    return packed + _MISSING * (features - len(packed) // 8)


def _as_batch(records: Iterable[tuple[bytes, int]], features: int) -> Batch:
    listed = list(records)
    joined = b"".join([p if len(p) == 8 * features else _widened(p, features) for p, _ in listed])
    rows = np.frombuffer(joined).reshape(len(listed), features)
    return Batch(rows.T.copy(), np.array([label for _, label in listed], np.int64))
