"""What every kind of classifier works out for a record, for the guard and the promise to widen."""

from typing import NamedTuple

import numpy as np

from streamcredal.kernels.jit import allocating_step
from streamcredal.kernels.slots import Slots, new_slots
from streamcredal.kernels.table import CountTable
from streamcredal.schema.arrays import Floats, Ints


class Work(NamedTuple):
    """Scratch space, used again for each record."""

    slots: Slots
    odds: Floats  # against each class: the leader's cost × probability, over its own
    probabilities: Floats
    at_stake: Floats  # for each class, the evidence that the missing features might have given
    divergence: Floats
    stamp: Ints  # when the record was answered, by `seen` and `edition`, and its leader


@allocating_step
def new_work(table: CountTable) -> Work:
    block = np.empty((4, len(table.class_counts)))
    slots, stamp = new_slots(len(table.features)), np.zeros(3, np.int64)
    return Work(slots, block[0], block[1], block[2], block[3], stamp)
