"""The calibrated classifier's answers: weighted evidence under the imprecise Dirichlet model."""

import math

import numpy as np

from streamcredal.kernels.calibration import (
    AGAINST,
    FIRST_VIEW,
    OVERALL,
    RECENT,
    SLOPES,
    VALUE,
    Calibration,
)
from streamcredal.kernels.evidence import Evidence, gather
from streamcredal.kernels.guard import add_at_stake
from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import step
from streamcredal.kernels.table import CountTable
from streamcredal.kernels.terms import is_class
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Bools, Floats
from streamcredal.schema.labels import NO_LABEL

_ROUNDING = 1e-10


@step
def _apply_weights(rule: Calibration, evidence: Evidence) -> None:
    """Hand and Yu's shrinkage (their equation 6), with a weight for each view."""
    sizes, weights, sums = evidence.sizes[0], rule.weights[VALUE], evidence.sums
    classes, against = sums.shape[1], weights[AGAINST]
    for c in range(classes):
        sums[OVERALL, c] = sums[AGAINST, c] = sums[SLOPES, c] = 0.0
    for row in range(sizes.views):
        weight = sizes.base_weight * weights[OVERALL] * weights[unsigned(evidence.views[row])]
        ratios = evidence.ratios[row]
        for c in range(classes):
            negative = weight * against * min(ratios[c], 0.0)
            ratios[c] = weight * max(ratios[c], 0.0) + negative
            sums[OVERALL, c] += ratios[c]
            sums[AGAINST, c] += negative
    for row in range(sizes.inputs):
        slopes = rule.slopes[VALUE, unsigned(evidence.sloped[row])]
        for c in range(classes):
            sums[SLOPES, c] += weights[SLOPES] * slopes[c] * evidence.inputs[row, c]


@step
def weigh(table: CountTable, rule: Calibration, work: Work, evidence: Evidence) -> int:
    """Fill in the posterior, and return the class of greatest cost × probability."""
    gather(table, rule, work, evidence)
    _apply_weights(rule, evidence)
    p, top, records, recent = work.probabilities, -math.inf, 0, 1e-300
    for c in range(len(p)):
        logit = rule.biases[VALUE, c] + evidence.sums[OVERALL, c] + evidence.sums[SLOPES, c]
        p[c] = logit if is_class(table, c) else -math.inf
        top = max(top, p[c])
        records, recent = records + table.class_counts[c], recent + rule.biases[RECENT, c]
    if top == -math.inf:
        return NO_LABEL
    total, best, highest = 0.0, 0, 0.0
    for c in range(len(p)):
        # Half of the prior follows the recent labels, or a new class would stay rare for ever.
        prior = 1 + (table.class_counts[c] + records * rule.biases[RECENT, c] / recent) / 2
        p[c], evidence.spare[1, c] = prior * np.exp(p[c] - top), prior
        total += p[c]
    for c in range(len(p)):
        p[c] /= total
        if p[c] * table.costs[c] > highest * (1 + _ROUNDING):
            best, highest = c, p[c] * table.costs[c]
    return best


@step
def _learnt(table: CountTable) -> int:
    records = 0
    for c in range(len(table.class_counts)):
        records += table.class_counts[c]
    return records


@step
def choose(
    table: CountTable, rule: Calibration, work: Work, evidence: Evidence, answer: Bools
) -> tuple[int, bool]:
    """Keep each class unless the leader's lower count is over `odds` times its upper count."""
    leader, p, records = weigh(table, rule, work, evidence), work.probabilities, _learnt(table)
    highest = p[leader] * table.costs[leader]
    for c in range(len(p)):
        upper = (records * p[c] + rule.s) * table.costs[c]
        answer[c] = is_class(table, c) and records * highest <= rule.odds * upper
        work.odds[c] = highest / (p[c] * table.costs[c])
    return leader, evidence.sizes[0].used > 0 and not table.progress[0].lacks_zeros


@step
def reckon_missing(
    table: CountTable, rule: Calibration, work: Work, evidence: Evidence, f: int, leader: int
) -> None:
    weights, view = rule.weights[VALUE], FIRST_VIEW + 2 * f
    common = evidence.sizes[0].base_weight * weights[OVERALL]
    add_at_stake(table, work, f, leader, common * weights[view], common * weights[view + 1])


@step
def predict(
    table: CountTable, rule: Calibration, work: Work, evidence: Evidence, leader: int
) -> int:
    return weigh(table, rule, work, evidence) if leader == NO_LABEL else leader


@step
def bound(
    table: CountTable,
    rule: Calibration,
    work: Work,
    evidence: Evidence,
    leader: int,
    intervals: Floats,
) -> None:
    predict(table, rule, work, evidence, leader)
    records = _learnt(table)
    for c in range(len(intervals)):
        lower = records * work.probabilities[c]
        intervals[c, 0], intervals[c, 1] = lower, lower + rule.s
        intervals[c, 0] /= records + rule.s
        intervals[c, 1] /= records + rule.s
