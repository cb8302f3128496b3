"""One precise posterior, as naive Bayes gives it."""

import math

from streamcredal.kernels.evidence import count_classes, is_class, raw_counts
from streamcredal.kernels.jit import step
from streamcredal.kernels.joints import LARGE, SMALL
from streamcredal.kernels.table import NO_LABEL, NO_SLOT, UNSEEN_SLOT, Floats, Records, Rule, Table

_ROUNDING = 1e-10


@step
def _log_joint(table: Table, rule: Rule, terms: Records, c: int, free: float, plain: bool) -> float:
    """Return equation 6 of Hand and Yu (2001) times the class's weight, as a logarithm."""
    records = table.class_counts[c]
    likelihood, counts, totals = 0.0, 1.0, 1.0
    for j in range(len(terms)):
        term = terms[j]
        count, missing = raw_counts(
            table, term, term.slot if plain else max(term.slot, UNSEEN_SLOT), c
        )
        prior, total = term.value_prior, records - missing + term.total_prior
        if not plain:
            if rule.missing_is_value:
                count, total = missing if term.slot == NO_SLOT else count, total + missing
            elif term.slot == NO_SLOT:
                continue
            prior, total = prior + free / term.values, total + free
            if total == 0:  # Haldane's prior and no record: the limit of all the others
                prior, total = 1.0, term.values
        counts *= count + prior
        totals *= total
        if totals > LARGE or (not plain and counts < SMALL):
            likelihood += math.log(counts / totals)
            counts = totals = 1.0
    weight = records + rule.class_weight + free
    if rule.exponent == 1:
        return likelihood + math.log(weight * counts / totals)
    return rule.exponent * (likelihood + math.log(counts / totals)) + math.log(weight)


@step
def guess(table: Table, rule: Rule, terms: Records, joints: Floats) -> int:
    """Fill in the log joints, with the free weight shared evenly, and return the best class.

    That is the one of greatest cost × probability; of several that only rounding parts, the first.
    """
    classes = count_classes(table)
    free, best, highest = rule.s / max(classes, 1), NO_LABEL, -math.inf
    plain = rule.value_weight >= 1 and rule.s == 0 and not rule.missing_is_value  # Laplace's
    for used in (len(terms), 0):  # under Haldane's prior the features may rule out every class
        for c in range(len(joints)):
            if not is_class(table, c):
                joints[c] = -math.inf
            elif plain:
                joints[c] = _log_joint(table, rule, terms[:used], c, free, True)
            else:
                joints[c] = _log_joint(table, rule, terms[:used], c, free, False)
            utility = joints[c] if table.costs[c] == 1 else joints[c] + math.log(table.costs[c])
            if utility > highest + _ROUNDING:
                best, highest = c, utility
        if best != NO_LABEL or classes == 0:
            return best
    for c in range(len(joints)):  # and with no record, so may the class counts
        joints[c] = 0.0
    return 0


@step
def normalise(joints: Floats, best: int) -> None:
    """Turn log joints into posterior probabilities."""
    top, total = joints[best], 0.0
    for c in range(len(joints)):
        joints[c] = math.exp(joints[c] - top)
        total += joints[c]
    for c in range(len(joints)):
        joints[c] /= total
