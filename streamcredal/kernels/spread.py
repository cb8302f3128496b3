"""What a numeric feature's cells say of its spread: its usual range, its centre and its scale."""

import math

import numpy as np

from streamcredal.kernels.cells import place_at, shift_at, value_of
from streamcredal.kernels.intrinsics import pick, unsigned
from streamcredal.kernels.jit import step
from streamcredal.kernels.table import LENIENT, SEVERAL, CountTable, Structs
from streamcredal.schema.arrays import Floats, Ints

_ENOUGH_FOR_A_RANGE = 50
_OUTLIER_SHARE = 500  # one value in so many, and one more, is overlooked at each end
_FAR_RANGES = 15.0
_FAR_BELOW, _FAR_ABOVE = 5.0, 8.0  # factors; disease raises more lab values than it lowers
_GAP_FACTOR = 4.0
_FEWEST_IN_A_CLUSTER, _ENOUGH_TO_STAND_ALONE = 5, 200
_TRIMMED_SHARE = 20
_ENOUGH_TO_EXPECT = 1000
_EXPECTED_SHARE = 0.6


@step
def _value_in(table: CountTable, feature: Structs, cell: int) -> float:
    key = table.cell_keys[unsigned(feature.first + cell)]
    shift = shift_at(table, feature, key)
    member = table.cell_members[place_at(table, feature, cell)] if shift else key
    return value_of(pick(member == SEVERAL, key + ((1 << shift) >> 1), member))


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
def _is_far(value: float, edge: float, middle: float, other_edge: float) -> bool:
    """Say whether a value is far beyond one edge of some numbers, given their middle too."""
    low, high = min(value, edge), max(value, edge)
    is_gap = min(low, other_edge) > 0 and high > _GAP_FACTOR * low
    if is_gap and high / low > max(middle / edge, edge / middle) ** 2:
        return True
    return 0 < _FAR_RANGES * abs(other_edge - edge) < abs(value - edge)


@step
def _tells_the_class(below: Ints, start: int, stop: int, cells: int) -> bool:
    """Apply a G-test to the classes in a run of cells, against those in all of them."""
    share, statistic = (below[stop, -1] - below[start, -1]) / below[cells, -1], 0.0
    for c in range(below.shape[1] - 1):
        records = below[stop, c] - below[start, c]
        if records:
            statistic += 2 * records * np.log(records / (share * below[cells, c]))
    return bool(statistic > 6 + 3 * (below.shape[1] - 1))


@step
def _main_ranks(table: CountTable, feature: Structs, below: Ints, records: int) -> tuple[int, int]:
    """Leave out a small, distant cluster at either end that is no class's own.

    Numbers in a wrong unit make one. They stay out of range until they are enough to be cut.
    """
    cells, first, last = feature.cells, 0, records
    least, greatest = _value_in(table, feature, 0), _value_in(table, feature, cells - 1)
    small, middle = (
        min(_ENOUGH_TO_STAND_ALONE, records // 2),
        _ranked(table, feature, below, records // 2),
    )
    start = cell_of_rank(below, cells, _FEWEST_IN_A_CLUSTER - 1)
    edge = _value_in(table, feature, start)
    for cell in range(start + 1, cell_of_rank(below, cells, small - 1) + 1):
        value, edge = edge, _value_in(table, feature, cell)
        if _is_far(value, edge, middle, greatest) and not _tells_the_class(below, 0, cell, cells):
            first = below[cell, -1]
    start = cell_of_rank(below, cells, records - _FEWEST_IN_A_CLUSTER)
    edge = _value_in(table, feature, start)
    for cell in range(start, cell_of_rank(below, cells, records - small), -1):
        value, edge = edge, _value_in(table, feature, cell - 1)
        if _is_far(value, edge, middle, least) and not _tells_the_class(below, cell, cells, cells):
            last = below[cell, -1]
    return first, last


@step
def _set_range(table: CountTable, feature: Structs, below: Ints, records: int) -> None:
    first, last = _main_ranks(table, feature, below, records)
    overlooked = 1 + records // _OUTLIER_SHARE
    low = _ranked(table, feature, below, max(first + 1, overlooked))
    middle = _ranked(table, feature, below, (first + last) // 2)
    high = _ranked(table, feature, below, min(last - 2, records - 1 - overlooked))
    if low < high:
        feature.low = low - _FAR_RANGES * (high - low)
        feature.high = high + _FAR_RANGES * (high - low)
    if 0 < low < high:  # a wrong unit is a factor; a skewed feature may go as far again, twice
        feature.tiny = low / max(_FAR_BELOW, (middle / low) ** 2)
        feature.high = min(feature.high, high * max(_FAR_ABOVE, (high / middle) ** 2))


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


@step
def set_strictness(feature: Structs, bins: Ints, totals: Ints, information: Floats) -> None:
    """Expect a feature to keep a good share of the information that it gives on every class.

    Numbers that creep into one end bin then come into doubt, though that bin misleads nobody.
    """
    feature.strictness, least = LENIENT, math.inf
    if totals[-1] < _ENOUGH_TO_EXPECT:
        return
    for c in range(len(information)):
        information[c] = 0.0
    for row in range(len(bins)):
        records = 0
        for c in range(len(information)):
            records += bins[row, c]
        for c in range(len(information)):
            if bins[row, c]:
                share = bins[row, c] / totals[c]
                information[c] += share * np.log(share * totals[-1] / records)
    for c in range(len(information)):
        least = min(least, information[c]) if totals[c] else least
    feature.strictness = LENIENT * np.exp(_EXPECTED_SHARE * least)
