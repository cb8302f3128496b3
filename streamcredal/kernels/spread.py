"""What a numeric feature's cells say of its spread: its usual range, its centre and its scale."""

import math

import numpy as np

from streamcredal.kernels.cells import shift_at, value_of
from streamcredal.kernels.jit import step
from streamcredal.kernels.table import SEVERAL, CountTable, Structs
from streamcredal.schema.arrays import Ints

_ENOUGH_FOR_A_RANGE = 50
_OUTLIER_SHARE = 500  # one value in so many, and one more, is overlooked at each end
_FAR_RANGES = 15.0
_FAR_FACTOR = 5.0
_TRIMMED_SHARE = 20


@step
def _value_in(table: CountTable, feature: Structs, cell: int) -> float:
    member = table.cell_members[feature.grid, table.cell_places[feature.grid, cell]]
    key = table.cell_keys[feature.grid, cell]
    middle = key + ((1 << shift_at(table, feature, key)) >> 1)
    return value_of(middle if member == SEVERAL else member)


@step
def cell_of_rank(below: Ints, cells: int, rank: int) -> int:
    """Return the cell of the record that has `rank` others before it."""
    low, high = 0, cells - 1
    while low < high:
        middle = (low + high) // 2
        if below[middle + 1, -1] > rank:
            high = middle
        else:
            low = middle + 1
    return low


@step
def _ranked(table: CountTable, feature: Structs, below: Ints, rank: int) -> float:
    return _value_in(table, feature, cell_of_rank(below, feature.cells, rank))


@step
def _factor(ratio: float) -> float:
    """A skewed feature, such as a hormone level, may go as far again twice over."""
    return max(_FAR_FACTOR, ratio * ratio)


@step
def _set_range(table: CountTable, feature: Structs, below: Ints, records: int) -> None:
    overlooked = 1 + records // _OUTLIER_SHARE
    low = _ranked(table, feature, below, overlooked)
    middle = _ranked(table, feature, below, records // 2)
    high = _ranked(table, feature, below, records - 1 - overlooked)
    if low < high:
        feature.low = low - _FAR_RANGES * (high - low)
        feature.high = high + _FAR_RANGES * (high - low)
    if 0 < low < high:  # a wrong unit is a factor, which may be far though the difference is small
        feature.tiny = low / _factor(middle / low)
        feature.high = min(feature.high, high * _factor(high / middle))


@step
def _set_scale(table: CountTable, feature: Structs, below: Ints, records: int) -> None:
    low = _ranked(table, feature, below, records // _TRIMMED_SHARE)
    high = _ranked(table, feature, below, records - 1 - records // _TRIMMED_SHARE)
    if low == high:
        low, high = -math.inf, math.inf
    origin = _ranked(table, feature, below, records // 2)  # so that no digits are lost
    mean = square = 0.0
    for cell in range(feature.cells):
        value = min(max(_value_in(table, feature, cell), low), high) - origin
        share = (below[cell + 1, -1] - below[cell, -1]) / records
        mean, square = mean + share * value, square + share * value * value
    if 0 < square - mean * mean < math.inf:
        feature.centre, feature.scale = origin + mean, 1 / np.sqrt(square - mean * mean)


@step
def measure_spread(table: CountTable, feature: Structs, below: Ints) -> None:
    records = below[feature.cells, -1]
    feature.low, feature.high, feature.tiny = -math.inf, math.inf, 0.0
    feature.centre = feature.scale = 0.0
    if records >= _ENOUGH_FOR_A_RANGE:
        _set_range(table, feature, below, records)
    if feature.cells > 1 and table.progress[0].even_bins:
        _set_scale(table, feature, below, records)
