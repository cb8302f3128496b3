"""The steps of one answer, laid open for its explanation."""

from typing import Any

import numpy as np

from streamcredal.kernels import families
from streamcredal.kernels.calibrated import weigh
from streamcredal.kernels.calibration import (
    FIRST_PAIR,
    FIRST_VIEW,
    SLOPES,
    VALUE,
    Calibration,
)
from streamcredal.kernels.dominance import log_h, margin
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.jit import record_kernel
from streamcredal.kernels.records import unpack
from streamcredal.kernels.slots import fate_of
from streamcredal.kernels.stream import guard
from streamcredal.kernels.table import NO_SLOT, CountTable, Rule, Structs
from streamcredal.kernels.terms import collect_terms
from streamcredal.schema.arrays import Floats


@record_kernel
def inspect_record(table: CountTable, rule: AnyRule, packed: bytes) -> tuple[Any, ...]:
    """Return the set before and after the guard, whether any feature was used, each value's fate,
    and what each missing feature puts at stake for each class. Two classes must be known.
    """
    work, own = unpack(table, rule, packed)
    features, classes = len(table.features), len(table.costs)
    chosen, fates = np.zeros(classes, np.bool_), np.empty(features, np.int8)
    leader, used = families.choose(table, rule, work, own, chosen)
    guarded, stakes = chosen.copy(), np.zeros((features, classes))
    if table.progress[0].guarded:
        guard(table, rule, work, own, leader, used, guarded)
    for f in range(features):
        fates[f] = fate_of(table, work.slots, f)
        if work.slots.trusted[f] == NO_SLOT:
            work.at_stake.fill(0.0)
            families.reckon_missing(table, rule, work, own, f, leader)
            for c in range(classes):
                stakes[f, c] = work.at_stake[c]
    return chosen, guarded, used, fates, stakes


@record_kernel
def terms_of(table: CountTable, rule: Rule, packed: bytes) -> Structs:
    work, factors = unpack(table, rule, packed)
    return factors.terms[: collect_terms(table, rule, work.slots.trusted, factors.terms, False)]


@record_kernel
def weigh_pair(
    table: CountTable, rule: Rule, terms: Structs, c: int, rival: int, shares: Floats
) -> float:
    """Return inf ln h, and fill `shares` with each term's part of it."""
    least, x = margin(table, rule, terms, c, rival)
    classes_alone = log_h(table, rule, terms[:0], c, rival, x)
    for j in range(len(shares)):
        terms[j].tried = terms[j].worst
        shares[j] = log_h(table, rule, terms[j : j + 1], c, rival, x) - classes_alone
    return least


@record_kernel
def logits_of(table: CountTable, rule: Calibration, packed: bytes) -> tuple[Floats, Floats]:
    """Return each feature's part of each class's logit, and the rest of it. A pair's is halved."""
    work, evidence = unpack(table, rule, packed)
    weigh(table, rule, work, evidence)
    classes, sizes = len(table.costs), evidence.sizes[0]
    parts, rest = np.zeros((len(table.features), classes)), np.empty(classes)
    for row in range(sizes.views):
        first = second = (evidence.views[row] - FIRST_VIEW) >> 1
        if row >= sizes.used:
            a, b = 1, evidence.views[row] - FIRST_PAIR
            while b >= a:
                a, b = a + 1, b - a
            first, second = rule.paired[a].feature, rule.paired[b].feature
        for c in range(classes):
            parts[first, c] += evidence.ratios[row, c] / 2
            parts[second, c] += evidence.ratios[row, c] / 2
    for row in range(sizes.inputs):
        f = evidence.sloped[row]
        for c in range(classes):
            slope = rule.weights[VALUE, SLOPES] * rule.slopes[VALUE, f, c]
            parts[f, c] += slope * evidence.inputs[row, c]
    for c in range(classes):
        rest[c] = np.log(evidence.spare[1, c] * table.costs[c]) + rule.biases[VALUE, c]
    return parts, rest
