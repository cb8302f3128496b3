"""Shortcuts for coding nominal columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamcredal.kernels.jit import kernel
from streamcredal.kernels.table import Floats, Ints

SMALL_WHOLES = 127
_LEAST = -8


@kernel
def index_small_wholes(numbers: Floats, indices: NDArray[Any], values: Ints) -> int:
    """List the distinct `values` in order of appearance, with each number's index (NaN's is −1).

    Return how many they are, or −1 if some number is not small and whole.
    """
    index_of = np.full(SMALL_WHOLES, -1, np.int8)
    found = 0
    for i in range(len(numbers)):
        number = numbers[i]
        if np.isnan(number):
            indices[i] = -1
            continue
        if not _LEAST <= number < _LEAST + SMALL_WHOLES or number != int(number):
            return -1
        place = np.uint64(int(number) - _LEAST)
        if index_of[place] < 0:
            index_of[place], values[found] = found, int(number)
            found += 1
        indices[i] = index_of[place]
    return found


@kernel
def look_up(codes: Floats, indices: NDArray[Any], out: Floats) -> None:
    """Do as `codes.take(indices)` does, without first widening the indices."""
    for i in range(len(indices)):
        out[i] = codes[indices[i]]
