"""The calibrated classifier's evidence: a log-likelihood ratio for each view and class."""

from typing import NamedTuple

import numpy as np

from streamcredal.kernels.calibration import FIRST_VIEW, PAIRED_FEATURES, PAIRS, Calibration
from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import allocating_step, step
from streamcredal.kernels.pairs import add_pair_ratios
from streamcredal.kernels.table import NO_SLOT, CountTable, Structs, struct_type
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Floats, Ints

_GREATEST_STANDARD_SCORE = 3.0
_RARE_PRIOR = 0.5  # records
_STRAY_SCORE = 10.0  # a number further out than this is not on the scale that the slopes know

SIZES = struct_type(views=np.int64, inputs=np.int64, used=np.int64, base_weight=np.float64)


class Evidence(NamedTuple):
    """What one record says. Only the first rows of each array are filled."""

    sizes: (
        Structs  # one SIZES: the rows filled, the views of single features, and their base weight
    )
    views: Ints  # each row's place among the weights
    ratios: Floats  # row × class: e, and then w·e
    flat_ratios: Floats  # the same memory
    sloped: Ints  # the feature of each row of inputs
    inputs: Floats  # row × class: what its slopes multiply
    sums: Floats  # shared weight × class: the part of the logit that each one scales
    spare: Floats  # 2 × class; weighing leaves the prior counts in the second row
    gradients: Floats  # 2 × row
    pair_bins: Ints


@allocating_step
def new_evidence(table: CountTable, rule: Calibration) -> Evidence:
    features, classes = len(table.features), len(table.class_counts)
    rows = 2 * features + (PAIRS if len(rule.paired) else 0)
    indices = np.empty(rows + features + PAIRED_FEATURES, np.int64)
    block = np.empty((rows + features + 5, classes))
    return Evidence(
        np.empty(1, SIZES),
        indices[:rows],
        block[:rows],
        block.reshape(block.size),
        indices[rows : rows + features],
        block[rows : rows + features],
        block[-5:-2],
        block[-2:],
        np.empty((2, rows)),
        indices[rows + features :],
    )


@step
def _take_logarithms(numbers: Floats, count: int) -> None:
    """Replace positive numbers by their logarithms, to within 10⁻¹⁰.

    numba's own logarithm is not vectorised, and would take most of the classifier's time.
    """
    for k in range(count):
        bits = np.float64(numbers[k]).view(np.int64) - 0x3FE6A09E667F3BCD  # those of √½
        exponent = np.int64(0x4330000000000000 | ((bits >> 52) + 1024)).view(np.float64)
        mantissa = np.int64((bits & (2**52 - 1)) + 0x3FE6A09E667F3BCD).view(np.float64)
        t = (mantissa - 1) / (mantissa + 1)
        u = t * t
        series = 2 + u * (2 / 3 + u * (2 / 5 + u * (2 / 7 + u * (2 / 9 + u * (2 / 11)))))
        numbers[k] = (exponent - (2.0**52 + 1024)) * 0.6931471805599453 + t * series


@step
def _fill_ratios(
    table: CountTable, feature: Structs, slot: int, bins: int, scales: Floats, ratios: Floats
) -> None:
    """Fill in P(v | c) / q(v), where q is the value's mean share in the classes that have it."""
    counts = table.counts[unsigned(slot)]
    overall = (table.totals[unsigned(slot)] + 0.5) / (feature.records + bins / 2)
    shares = classes = 0.0
    for c in range(len(ratios)):
        has_it = scales[c] < 1
        shares += (counts[c] + overall) * scales[c] if has_it else 0.0
        classes += has_it
    rarity = classes / shares
    for c in range(len(ratios)):
        ratios[c] = (counts[c] * rarity + 1) * scales[c]


@step
def _fill_rare_ratios(table: CountTable, f: int, slot: int, ratios: Floats) -> None:
    """Fill in each class's count over that expected of it. Both are so small as to need a prior."""
    share = table.totals[unsigned(slot)] / table.features[f].records
    for c in range(len(ratios)):
        expected = share * (table.class_counts[c] - table.missing[f, c])
        ratios[c] = (table.counts[unsigned(slot), c] + _RARE_PRIOR) / (expected + _RARE_PRIOR)


@step
def gather(table: CountTable, rule: Calibration, work: Work, evidence: Evidence) -> None:
    """Work out the evidence of each view that the record has, and the inputs to the slopes."""
    slots, scales, views = work.slots, evidence.spare[0], 0
    for f in range(len(table.features)):
        feature, slot = table.features[f], slots.trusted[f]
        if slot == NO_SLOT:
            continue
        for c in range(len(scales)):
            scales[c] = 1 / (table.class_counts[c] - table.missing[f, c] + 1)
        if feature.values and table.totals[unsigned(slot)]:
            _fill_ratios(table, feature, slot, feature.values, scales, evidence.ratios[views])
            evidence.views[views], views = FIRST_VIEW + 2 * f, views + 1
        bins = feature.end - feature.stop
        if bins and table.totals[unsigned(slots.even[f])]:
            if feature.rare:
                _fill_rare_ratios(table, f, slots.even[f], evidence.ratios[views])
            else:
                _fill_ratios(table, feature, slots.even[f], bins, scales, evidence.ratios[views])
            evidence.views[views], views = FIRST_VIEW + 2 * f + 1, views + 1
    sizes = evidence.sizes[0]
    sizes.used = views
    sizes.base_weight = min(
        0.7, 2 / np.sqrt(max(views, 1))
    )  # the more views, the more they overlap
    sizes.views = add_pair_ratios(
        table, rule, work, evidence.pair_bins, evidence.views, evidence.ratios, views
    )
    _take_logarithms(evidence.flat_ratios, sizes.views * len(scales))
    _gather_inputs(table, work, evidence)


@step
def _gather_inputs(table: CountTable, work: Work, evidence: Evidence) -> None:
    """A nominal feature's input is its evidence, and a numeric one's is its standard score."""
    sizes, rows, previous = evidence.sizes[0], 0, -1
    for row in range(sizes.used):
        f = (evidence.views[row] - FIRST_VIEW) >> 1
        if f == previous:
            continue
        feature, inputs, previous = table.features[f], evidence.inputs[rows], f
        if feature.numeric:
            score = (work.slots.values[f] - feature.centre) * feature.scale
            if not 0 < abs(score) < _STRAY_SCORE:
                continue
            score = min(max(score, -_GREATEST_STANDARD_SCORE), _GREATEST_STANDARD_SCORE)
            for c in range(len(inputs)):
                inputs[c] = sizes.base_weight * score
        else:
            for c in range(len(inputs)):
                inputs[c] = sizes.base_weight * evidence.ratios[row, c]
        evidence.sloped[rows], rows = f, rows + 1
    sizes.inputs = rows
