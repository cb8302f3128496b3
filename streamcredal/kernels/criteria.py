"""The naive classifiers' answers: from bounded joints to a set of classes."""

import math
from typing import NamedTuple

import numpy as np

from streamcredal.kernels.dominance import TIE, margin
from streamcredal.kernels.guard import add_at_stake
from streamcredal.kernels.guesses import guess, normalise
from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import allocating_step, step
from streamcredal.kernels.joints import JOINT, bound_joints, bound_posteriors
from streamcredal.kernels.table import BEST, CREDAL, NO_SLOT, STRONG, CountTable, Rule, Structs
from streamcredal.kernels.terms import TERM, collect_terms, is_class
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Bools, Floats
from streamcredal.schema.labels import NO_LABEL


class Product(NamedTuple):
    """A record's terms, and the joints made of them."""

    terms: Structs
    joints: Structs


@allocating_step
def new_product(table: CountTable, rule: Rule) -> Product:
    return Product(np.empty(len(table.features), TERM), np.empty(len(table.costs), JOINT))


@step
def _keep_undominated(
    table: CountTable, rule: Rule, terms: Structs, joints: Structs, answer: Bools
) -> None:
    """Mark the classes against which no rival's inf ln h is positive."""
    strongest = highest = 0.0
    for c in range(len(joints)):
        strongest = max(strongest, joints[c].least * table.costs[c])
        highest = max(highest, joints[c].ceiling * table.costs[c])
    for rival in range(len(joints)):
        bar = joints[rival].greatest * table.costs[rival] * (1 + TIE)
        answer[rival] = is_class(table, rival) & (strongest <= bar)
        if answer[rival] & (highest > bar):  # the narrow band that the bounds leave open
            for c in range(len(joints)):
                if answer[rival] and c != rival and joints[c].ceiling * table.costs[c] > bar:
                    answer[rival] = margin(table, rule, terms, c, rival)[0] <= TIE


@step
def _keep_overlapping(table: CountTable, rule: Rule, joints: Structs, answer: Bools) -> None:
    """Mark the classes whose posterior interval lies below no other's.

    Under strong dominance that is one class or else all of them.
    """
    strongest, kept = 0.0, 0
    for c in range(len(joints)):
        strongest = max(strongest, joints[c].low * table.costs[c])
    for c in range(len(joints)):
        answer[c] = is_class(table, c) & (joints[c].high * table.costs[c] >= strongest / (1 + TIE))
        kept += answer[c]
    for c in range(len(joints)):
        answer[c] |= (rule.criterion == STRONG) & (kept > 1) & is_class(table, c)


@step
def _set_odds(table: CountTable, joints: Structs, odds: Floats) -> int:
    """Set the strongest least joint against each greatest one, and return whose it is."""
    leader, strongest = 0, 0.0
    for c in range(len(joints)):
        if joints[c].least * table.costs[c] > strongest:
            leader, strongest = c, joints[c].least * table.costs[c]
    for c in range(len(joints)):
        greatest = joints[c].greatest * table.costs[c]
        odds[c] = strongest / greatest if greatest else math.inf
    return leader


@step
def choose(
    table: CountTable, rule: Rule, work: Work, product: Product, answer: Bools
) -> tuple[int, bool]:
    """Mark the set, and fill in the odds. Return the leader, and whether any feature was used."""
    terms = product.terms[: collect_terms(table, rule, work.slots.trusted, product.terms, False)]
    if rule.criterion == BEST:
        best = guess(table, rule, terms, work.probabilities)
        answer[best] = True
        return best, True
    bound_joints(table, rule, terms, product.joints)
    if rule.criterion == CREDAL:
        _keep_undominated(table, rule, terms, product.joints, answer)
    else:
        bound_posteriors(product.joints)
        _keep_overlapping(table, rule, product.joints, answer)
    used = False
    for j in range(len(terms)):
        if terms[j].slot != NO_SLOT and table.totals[unsigned(terms[j].slot)]:
            used = True
            break
    return _set_odds(table, product.joints, work.odds), used and not table.progress[0].lacks_zeros


@step
def reckon_missing(
    table: CountTable, rule: Rule, work: Work, product: Product, f: int, leader: int
) -> None:
    feature = table.features[f]
    if feature.selected and not feature.worst_case:  # or it has been reckoned with at its worst
        add_at_stake(table, work, f, leader, 1.0, 0.0)


@step
def predict(table: CountTable, rule: Rule, work: Work, product: Product, leader: int) -> int:
    """Fill in the probabilities under one precise prior, and return the best class."""
    terms = product.terms[: collect_terms(table, rule, work.slots.trusted, product.terms, True)]
    best = guess(table, rule, terms, work.probabilities)
    if best != NO_LABEL:
        normalise(work.probabilities)
    return best


@step
def bound(
    table: CountTable, rule: Rule, work: Work, product: Product, leader: int, intervals: Floats
) -> None:
    if rule.criterion == BEST:  # one prior gives intervals of no width
        predict(table, rule, work, product, leader)
        for c in range(len(intervals)):
            intervals[c, 0] = intervals[c, 1] = work.probabilities[c]
        return
    terms = product.terms[: collect_terms(table, rule, work.slots.trusted, product.terms, False)]
    bound_joints(table, rule, terms, product.joints)
    bound_posteriors(product.joints)
    for c in range(len(intervals)):
        intervals[c, 0], intervals[c, 1] = product.joints[c].low, product.joints[c].high


@step
def learn(
    table: CountTable, rule: Rule, work: Work, product: Product, label: int, leader: int
) -> None:
    """The counts are all that a naive classifier learns."""


@step
def unlearn(table: CountTable, rule: Rule, work: Work, product: Product, label: int) -> None:
    pass
