"""Records that were learnt one at a time, and whose numbers have yet to reach the cells.

Answers do not read the cells, and many numbers go into them much faster than one at a time.
"""

import threading

import numpy as np

from streamcredal.counts.filling import CellOwner, fill_cells
from streamcredal.interrupts import uninterrupted
from streamcredal.kernels.records import NO_BACKLOG
from streamcredal.kernels.table import Batch

_FEWEST_RECORDS, _MOST_RECORDS, _MOST_VALUES = 16, 4096, 2**21
_CLOSED = bytearray(8)  # it has no room, so the next record will ask for some
_CLEARING = threading.RLock()  # several threads may ask one model for next tests at once


def backlog_room(features: int, learnt: int) -> int:
    """Return how many records may wait. A recut comes before a quarter more are learnt."""
    return min(_FEWEST_RECORDS + learnt // 4, _MOST_RECORDS, 1 + _MOST_VALUES // (features + 1))


class Backlog:
    """Whatever reads the cells, or grows the counts, must close it first.

    `learn_record` writes floats to `buffer`: how many records there are, and then each one's label
    and codes.
    """

    def __init__(self) -> None:
        self.buffer = _CLOSED

    def __len__(self) -> int:
        return int(np.frombuffer(self.buffer)[0]) if len(self.buffer) > len(_CLOSED) else 0

    def open(self, features: int, room: int) -> None:
        """Make room for some records. With none, numbers go straight to the cells."""
        self.buffer = bytearray(8 * (1 + room * (features + 1))) if room else NO_BACKLOG

    def interrupt(self, counts: CellOwner) -> None:
        """Bypass it for a caller that may come after every record, which it would slow down."""
        with _CLEARING:
            if len(self) and not counts.declarations.window:
                self.close(counts)
                self.buffer = NO_BACKLOG

    def close(self, counts: CellOwner) -> None:
        with _CLEARING:
            records = len(self)
            if not records or counts.declarations.window:  # whose cells are counted afresh
                self.buffer = _CLOSED
                return
            with uninterrupted():
                floats, self.buffer = np.frombuffer(self.buffer)[1:], _CLOSED
                columns = floats.reshape(-1, len(counts.table.features) + 1)[:records].T
                batch = Batch(columns[1:].copy(), columns[0].astype(np.int64))
                fill_cells(counts, batch, 0, records)
