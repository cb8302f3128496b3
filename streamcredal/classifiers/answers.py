"""What a model says of a batch of records."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamcredal.kernels import slots
from streamcredal.schema.arrays import Bools, Floats, Ints


class Wanted(Enum):
    """How much to work out."""

    NOTHING = ()
    SETS = ("sets",)
    BEST = ("best",)
    PROBABILITIES = ("best", "probabilities")
    GAPS = ("fates",)
    REPLIES = ("sets", "best", "probabilities", "fates")


@dataclass(frozen=True)
class Answers:
    """An array that was not wanted has no rows."""

    classes: list[Any]
    features: list[Any]
    learnt: int  # records that the model held before the first of these
    labels: Ints  # each record's true class, or NO_LABEL
    sets: Bools  # record × class
    best: Ints  # the best guess, or NO_LABEL
    probabilities: Floats  # record × class
    fates: NDArray[np.int8]  # record × feature, as the properties below tell
    set_aside: Ints  # 2 × feature: how many values were out of range, and how many had drifted

    @property
    def missing(self) -> Bools:
        return np.equal(self.fates, slots.MISSING)

    @property
    def unseen(self) -> Bools:
        """Nominal values that no learnt record had."""
        return np.equal(self.fates, slots.NEVER_SEEN)

    @property
    def out_of_range(self) -> Bools:
        """Numbers so far from those learnt that they counted as missing."""
        return np.equal(self.fates, slots.OUT_OF_RANGE)

    @property
    def drifted(self) -> Bools:
        """Values that counted as missing because recent labels keep contradicting the feature."""
        return np.equal(self.fates, slots.DRIFTED)
