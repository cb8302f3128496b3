"""Shortcuts for coding nominal columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import kernel
from streamcredal.schema.arrays import Floats, Ints

SMALL_WHOLES = 127
_LEAST = -8
_NEW = -2


@kernel
def index_small_wholes(numbers: Floats, indices: NDArray[Any], values: Ints) -> int:
    """List the distinct `values` in order of appearance, with each number's index (NaN's is −1).

    Return how many they are, or −1 if some number is not small and whole.
    """
    index_of = np.full(SMALL_WHOLES + 1, _NEW, np.int8)
    index_of[SMALL_WHOLES], found = -1, 0
    for i in range(len(numbers)):
        number = numbers[i]
        present = not np.isnan(number)
        if (
            (number < _LEAST)
            | (number >= _LEAST + SMALL_WHOLES)
            | (present & (number != np.floor(number)))
        ):
            return -1
        place = unsigned(int(number - _LEAST if present else SMALL_WHOLES))
        if index_of[place] == _NEW:
            index_of[place], values[found] = found, int(number)
            found += 1
        indices[i] = index_of[place]
    return found


@kernel
def look_up(codes: Floats, indices: NDArray[Any], out: Floats) -> None:
    """Do as `codes.take(indices)` does, without first widening the indices."""
    for i in range(len(indices)):
        out[i] = codes[indices[i]]
