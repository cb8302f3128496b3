"""The ways from bounded joints to a set of classes."""

import numpy as np

from streamcredal.kernels.dominance import TIE, margin
from streamcredal.kernels.evidence import is_class
from streamcredal.kernels.jit import step
from streamcredal.kernels.table import STRONG, CountTable, Rule, Structs
from streamcredal.schema.arrays import Bools


@step
def keep_undominated(
    table: CountTable, rule: Rule, terms: Structs, joints: Structs, threshold: float, answer: Bools
) -> None:
    """Mark the classes against which no rival's inf ln h is over the threshold."""
    strongest = highest = 0.0
    for c in range(len(joints)):
        strongest = max(strongest, joints[c].least * table.costs[c])
        highest = max(highest, joints[c].ceiling * table.costs[c])
    factor = np.exp(threshold) if threshold > TIE else 1 + TIE
    for rival in range(len(joints)):
        bar = joints[rival].greatest * table.costs[rival] * factor
        answer[rival] = is_class(table, rival) & (strongest <= bar)
        if answer[rival] & (highest > bar):  # the narrow band that the bounds leave open
            for c in range(len(joints)):
                if answer[rival] and c != rival and joints[c].ceiling * table.costs[c] > bar:
                    answer[rival] = margin(table, rule, terms, c, rival)[0] <= threshold


@step
def keep_overlapping(
    table: CountTable, rule: Rule, joints: Structs, threshold: float, answer: Bools
) -> None:
    """Mark the classes whose posterior interval lies below no other's.

    Under strong dominance that is one class or else all of them.
    """
    strongest, kept = 0.0, 0
    for c in range(len(joints)):
        strongest = max(strongest, joints[c].low * table.costs[c])
    bar = strongest / (np.exp(threshold) if threshold > TIE else 1 + TIE)
    for c in range(len(joints)):
        answer[c] = is_class(table, c) & (joints[c].high * table.costs[c] >= bar)
        kept += answer[c]
    for c in range(len(joints)):
        answer[c] |= (rule.criterion == STRONG) & (kept > 1) & is_class(table, c)
