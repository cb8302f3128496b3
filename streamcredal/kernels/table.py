"""The arrays that every kernel reads.

A *slot* is one value of a nominal feature or one bin of a numeric one. Coded records are the
columns of a float matrix with a row for each feature: a nominal value is its position among the
feature's slots, a number is itself, NaN is missing and `UNSEEN` is a value that has no slot.
"""

from operator import itemgetter, setitem
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamcredal.schema.arrays import Floats, Ints

Structs = Any  # an array of one of the struct types here, or one of its items

UNSEEN_SLOT = 0  # belongs to no feature, so its counts stay zero
NO_SLOT = -1
NO_PROMISE = -1
SCORE_BINS = 152
LENIENT = 0.9  # the strictness of a feature that is not expected to say much
MISTRUST = 1e6  # the doubt over which a feature is set aside
MAX_CELLS = 1024  # of a feature, unless its values lie in over MAX_CELLS / LEAST_CAP binades
LEAST_CAP = 32
BINADES = 4096
CREDAL, INTERVAL, STRONG, BEST = range(4)  # the criteria that make a set
SEVERAL = 2**63 - 1  # the key of a NaN, which no cell holds


class Struct(np.record):  # type: ignore[misc]
    """An item whose fields are properties, which plain Python reads much faster."""

    __getattribute__ = object.__getattribute__
    __setattr__ = object.__setattr__
    __getitem__ = np.void.__getitem__  # type: ignore[assignment]


def _field(name: str) -> property:
    return property(itemgetter(name), lambda item, value: setitem(item, name, value))


def struct_type(**fields: Any) -> np.dtype[Any]:
    for name in fields:
        setattr(Struct, name, _field(name))
    return np.dtype((Struct, np.dtype(list(fields.items()), align=True)))


FEATURE = struct_type(
    start=np.int64,  # its slots are start to stop
    stop=np.int64,
    end=np.int64,  # and those of its bins of equal frequency, if any, stop to end
    records=np.int64,  # that have a value
    records_at_cut=np.int64,
    doubt=np.float64,  # how much recent labels have contradicted it
    strictness=np.float64,  # what its doubt is multiplied by when a value says nothing
    low=np.float64,  # a number outside these, or between 0 and `tiny`, is far
    high=np.float64,
    tiny=np.float64,
    centre=np.float64,
    scale=np.float64,  # 1 / standard deviation, or 0 if there is none
    values=np.int64,  # V: values declared or learnt, or bins; 0 for a numeric feature with no cut
    position=np.int64,  # among all the features, even in a table that has only some of them
    grid=np.int64,  # a numeric feature's row of `cell_shifts`
    first=np.int64,  # its cells are `room` rows of the other cell arrays, from this one on
    room=np.int64,
    cap=np.int64,  # the most cells that one binade may have
    load=np.int64,  # its binades' distinct values, each counted up to the cap
    cells=np.int64,  # how many are occupied
    numeric=np.bool_,
    declared=np.bool_,
    at_random=np.bool_,
    worst_case=np.bool_,
    selected=np.bool_,
    rare=np.bool_,  # a key that is nearly always absent, so that its zero is no evidence
)

PROGRESS = struct_type(
    seen=np.int64,  # records ever learnt, which forgetting does not lower
    next_recut=np.int64,
    unsettled=np.int64,  # records since the last recut whose numbers have moved
    patience=np.int64,  # how many of them bring the next recut forward
    edition=np.int64,  # of `counts_at_cut`, by which a stale divergence is known
    cells_allotted=np.int64,  # rows of the cell arrays; a feature that is full may move to the rest
    classes_declared=np.bool_,
    guarded=np.bool_,
    even_bins=np.bool_,  # whether numeric features have bins of equal frequency too
    lacks_zeros=np.bool_,  # whether its gaps look like zeros that were left out
    debt_waived=np.bool_,  # from when a model file is opened until it is next given a label
)

PROMISE = struct_type(
    miss_rate=np.float64,  # 1 − the promised coverage
    balance=np.float64,  # misses to spare
    threshold=np.float64,  # a class is kept if the odds against it are no greater
    scores=(np.float64, SCORE_BINS),  # a histogram of the odds against the true classes
)


class CountTable(NamedTuple):
    """The counts of one model."""

    progress: Structs  # one PROGRESS
    features: Structs  # a FEATURE each
    class_counts: Ints  # n(c)
    costs: Floats  # of missing each class
    missing: Ints  # m(c): feature × class
    counts: Ints  # n(a, c): slot × class
    totals: Ints  # n(a): by slot
    counts_at_cut: Ints  # the counts at the last recut, less any that have left since
    divergences: (
        Floats  # the guard's cache: a row holds one for each class, its key and its edition
    )
    promises: Structs  # a PROMISE for all the classes, or for each that is named, or none
    promise_of: Ints  # by class
    cuts: Floats  # by slot: the greatest number in a bin
    cell_keys: Ints  # the least key of each of a feature's occupied cells, in order
    cell_places: Ints  # each one's place among the feature's rows, then the free places
    cell_counts: Ints  # row × class
    cell_members: Ints  # like cell_counts: the full key of the cell's only value, or SEVERAL
    cell_shifts: NDArray[np.int8]  # grid × binade


class Batch(NamedTuple):
    """Coded records."""

    rows: Floats  # feature × record
    labels: Ints

    def take(self, records: Ints) -> "Batch":
        return Batch(self.rows.take(records, axis=1), self.labels[records])


class Rule(NamedTuple):
    """How a naive classifier turns counts into an answer.

    A value's prior count is `value_weight + feature_weight / V`, and a class's is `class_weight`.
    """

    s: float = 0.0  # further prior weight: free to move in a credal set, even in a best guess
    class_weight: float = 0.0
    value_weight: float = 0.0
    feature_weight: float = 0.0
    criterion: int = CREDAL
    exponent: float = 1.0  # Hand and Yu's B
    missing_is_value: bool = False
