"""Sharing a large job on many features among the processor's cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
import numpy as np

from streamcredal.schema.arrays import Ints

R = TypeVar("R")

_LEAST_SHARE = 2**18  # numbers or counts, which take about ten times as long as starting a thread


def by_shares(work: Callable[[Ints], R], features: Ints, size: int) -> list[R]:
    """Return the results of some work on each share of the features, in their order.

    No thread outlives the call, so a process can fork safely. `NUMBA_NUM_THREADS` limits them.
    """
    cores: int = vars(numba.config)["NUMBA_NUM_THREADS"]
    shares = min(cores, len(features), size // _LEAST_SHARE)
    if shares < 2:
        return [work(features)]
    first, *others = np.array_split(features, shares)
    with ThreadPoolExecutor(len(others)) as pool:
        later = pool.map(work, others)
        return [work(first), *later]
