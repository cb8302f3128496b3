"""The last N coded records, kept so that they can be taken out of the counts again."""

import numpy as np

from streamcredal.kernels.table import Batch
from streamcredal.schema.labels import NO_LABEL


class Window:
    """The records are the columns `_start` to `_stop` of a matrix, which has room for as many more.

    A feature that came later than a record was missing from it.
    """

    def __init__(self, size: int, recuts: int) -> None:
        self.size = size
        self.stride = 1 + size // recuts  # the most records between recuts; never more than `size`
        self._rows, self._labels = np.zeros((0, 0)), np.zeros(0, np.int64)
        self._start = self._stop = 0

    def _make_room(self, features: int, records: int) -> None:
        if features == len(self._rows) and self._stop + records <= len(self._labels):
            return
        held = self._stop - self._start
        rows = np.full((features, 2 * held + records), np.nan)
        labels = np.full(rows.shape[1], NO_LABEL)
        rows[: len(self._rows), :held] = self._rows[:, self._start : self._stop]
        labels[:held] = self._labels[self._start : self._stop]
        self._rows, self._labels, self._start, self._stop = rows, labels, 0, held

    def push(self, packed: bytes, label: int) -> tuple[bytes, int] | None:
        """Add a record, and return the one that it pushes out."""
        self._make_room(len(packed) // 8, 1)
        self._rows[:, self._stop], self._labels[self._stop] = np.frombuffer(packed), label
        self._stop += 1
        if self._stop - self._start <= self.size:
            return None
        self._start += 1
        return self._rows[:, self._start - 1].tobytes(), self._labels.item(self._start - 1)

    def extend(self, batch: Batch) -> None:
        rows, labels = batch.take(np.flatnonzero(batch.labels != NO_LABEL))
        self._make_room(len(rows), len(labels))
        added = slice(self._stop, self._stop + len(labels))
        self._rows[:, added], self._labels[added] = rows, labels
        self._start, self._stop = max(self._start, added.stop - self.size), added.stop

    def expiring(self, batch: Batch) -> Batch:
        """Return the record that each of a batch's would push out. It holds at most `size`."""
        rows, labels = self.contents(len(batch.rows))
        pushers = np.flatnonzero(batch.labels != NO_LABEL)[self.size - len(labels) :]
        expiring = Batch(np.empty(batch.rows.shape), np.full(len(batch.labels), NO_LABEL))
        expiring.rows[:, pushers] = rows[:, : len(pushers)]
        expiring.labels[pushers] = labels[: len(pushers)]
        return expiring

    def contents(self, features: int) -> Batch:
        """Return a view of the records, the oldest first."""
        (rows, labels), start, stop = self.held(features)
        return Batch(rows[:, start:stop], labels[start:stop])

    def held(self, features: int) -> tuple[Batch, int, int]:
        """Return the whole matrix, which is contiguous, and where the records start and stop."""
        self._make_room(features, 0)
        return Batch(self._rows, self._labels), self._start, self._stop

    def remove(self, packed: bytes, label: int) -> bool:
        """Drop the oldest record like this one, and say whether there was one."""
        row = np.frombuffer(packed).reshape(-1, 1)
        rows, labels = self.contents(len(row))
        alike = ((rows == row) | (np.isnan(rows) & np.isnan(row))).all(axis=0) & (labels == label)
        if not alike.any():
            return False
        older = int(alike.argmax())
        rows[:, 1 : older + 1], labels[1 : older + 1] = rows[:, :older], labels[:older]
        self._start += 1
        return True
