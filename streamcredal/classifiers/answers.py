"""What a model says of a batch of records."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from streamcredal.schema.arrays import Bools, Floats, Ints


class Wanted(Enum):
    """How much to work out. A promised coverage is judged only where there are sets."""

    NOTHING = ()
    SETS = ("sets",)
    BEST = ("best",)
    PROBABILITIES = ("best", "probabilities")
    GAPS = ("missing",)
    REPLIES = ("sets", "best", "unseen", "missing")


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
    unseen: Bools  # record × feature: a nominal value that no learnt record had
    missing: Bools  # record × feature
