"""Where a coded record falls among the slots, and which of its values can be trusted."""

import math
from typing import NamedTuple

import numpy as np

from streamcredal.kernels.intrinsics import pick, unsigned
from streamcredal.kernels.jit import allocating_step, step
from streamcredal.kernels.table import MISTRUST, NO_SLOT, UNSEEN_SLOT, CountTable, Structs
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.censoring import ABOVE_MARK, BELOW_MARK, MARK_BITS
from streamcredal.schema.vocabulary import UNSEEN

# What became of a feature's value. UNWEIGHED is the zero of a rare key, which says next to nothing.
USED, MISSING, NEVER_SEEN, OUT_OF_RANGE, DRIFTED, UNWEIGHED = range(6)


class Slots(NamedTuple):
    """One record's slots, by feature."""

    values: Floats  # as coded
    counted: Ints  # of its value or its MDL bin; NO_SLOT if it is missing
    even: Ints  # of its bin of equal frequency, where there are such bins
    trusted: Ints  # as `counted`, but NO_SLOT too where the value is set aside or unweighed


@allocating_step
def new_slots(features: int) -> Slots:
    block = np.empty((3, features), np.int64)
    return Slots(np.empty(features), block[0], block[1], block[2])


@step
def first_at_least(ordered: Floats | Ints, start: int, stop: int, value: float) -> int:
    """Binary search, written without a branch for the processor to mispredict."""
    length = stop - start
    while length > 1:
        half = length >> 1
        start = pick(ordered[unsigned(start + half - 1)] < value, start + half, start)
        length -= half
    return int(start + (length == 1 and ordered[unsigned(start)] < value))


@step
def is_far(feature: Structs, value: float) -> bool:
    """Say whether a number is far outside those learnt. Zero is the same in every unit."""
    return bool(
        (value < feature.low) | (value > feature.high) | ((value > 0) & (value < feature.tiny))
    )


@step
def mark_of(value: float) -> int:
    return int(np.float64(value).view(np.int64)) & MARK_BITS


@step
def is_bound(value: float) -> bool:
    mark = mark_of(value)
    return bool((mark == BELOW_MARK) | (mark == ABOVE_MARK))


@step
def is_vague(feature: Structs, value: float, slot: int) -> bool:
    """Say whether a bound, such as "<5", allows numbers of more than one bin."""
    return bool(slot != (feature.start if mark_of(value) == BELOW_MARK else feature.stop - 1))


@step
def is_unweighed(feature: Structs, value: float) -> bool:
    return bool(feature.rare & (value == 0))


@step
def find_slot(table: CountTable, f: int, value: float, guarded: bool, slots: Slots) -> None:
    feature = table.features[f]
    present, doubtful = not math.isnan(value), feature.doubt > MISTRUST
    if feature.numeric:
        slot = first_at_least(table.cuts, feature.start, feature.stop, value)
        if is_bound(value):
            doubtful |= is_vague(feature, value, slot)
        else:
            doubtful |= (guarded & is_far(feature, value)) | is_unweighed(feature, value)
        slots.even[f] = first_at_least(table.cuts, feature.stop, feature.end, value)
    elif value == UNSEEN:
        slot = UNSEEN_SLOT
    else:
        slot = feature.start + int(value if present else 0.0)
    slots.values[f] = value
    slots.counted[f] = pick(present, slot, NO_SLOT)
    slots.trusted[f] = pick(present & (not doubtful), slot, NO_SLOT)


@step
def find_slots(table: CountTable, rows: Floats, i: int, slots: Slots) -> None:
    guarded = table.progress[0].guarded
    for f in range(len(table.features)):
        find_slot(table, f, rows[f, unsigned(i)], guarded, slots)


@step
def fate_of(table: CountTable, slots: Slots, f: int) -> int:
    feature = table.features[f]
    if slots.counted[f] == NO_SLOT:
        return MISSING
    if is_unweighed(feature, slots.values[f]):
        return UNWEIGHED
    if slots.trusted[f] == NO_SLOT and is_bound(slots.values[f]):
        return MISSING if is_vague(feature, slots.values[f], slots.counted[f]) else DRIFTED
    if slots.trusted[f] == NO_SLOT:
        return OUT_OF_RANGE if is_far(feature, slots.values[f]) else DRIFTED
    return USED if feature.numeric or table.totals[slots.counted[f]] else NEVER_SEEN
