"""One precise posterior, as naive Bayes gives it."""

import numpy as np

from streamcredal.kernels.jit import step
from streamcredal.kernels.joints import LARGE, SMALL
from streamcredal.kernels.table import NO_SLOT, UNSEEN_SLOT, CountTable, Rule, Structs
from streamcredal.kernels.terms import count_classes, is_class, raw_counts
from streamcredal.schema.arrays import Floats
from streamcredal.schema.labels import NO_LABEL

_ROUNDING = 1e-10


@step
def _joint(
    table: CountTable, rule: Rule, terms: Structs, c: int, free: float, plain: bool
) -> tuple[float, float]:
    """Return Hand and Yu's equation 6 times the class's weight, as a factor and a logarithm."""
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
            likelihood += np.log(counts / totals)
            counts = totals = 1.0
    weight = records + rule.class_weight + free
    if rule.exponent == 1:
        return weight * counts / totals, likelihood
    return weight, rule.exponent * (likelihood + np.log(counts / totals))


@step
def _fill(table: CountTable, rule: Rule, terms: Structs, joints: Floats, free: float) -> None:
    """Fill in the joints up to a common factor, with logarithms only if a float cannot hold one."""
    plain = rule.value_weight >= 1 and rule.s == 0 and not rule.missing_is_value  # Laplace's
    in_logs = False
    for c in range(len(joints)):
        factor, scale = 0.0, 0.0
        if is_class(table, c) and plain:
            factor, scale = _joint(table, rule, terms, c, free, True)
        elif is_class(table, c):
            factor, scale = _joint(table, rule, terms, c, free, False)
        if scale and not in_logs:
            in_logs = True
            for earlier in range(c):
                joints[earlier] = np.log(joints[earlier])
        joints[c] = scale + np.log(factor) if in_logs else factor
    if in_logs:
        top = -1e300
        for c in range(len(joints)):
            top = max(top, joints[c])
        for c in range(len(joints)):
            joints[c] = np.exp(joints[c] - top)


@step
def guess(table: CountTable, rule: Rule, terms: Structs, joints: Floats) -> int:
    """Fill in the joints, with the free weight shared evenly, and return the best class.

    That is the one of greatest cost × probability; of several that only rounding parts, the first.
    """
    classes, best, highest = count_classes(table), NO_LABEL, 0.0
    for used in (len(terms), 0):  # under Haldane's prior the features may rule out every class
        _fill(table, rule, terms[:used], joints, rule.s / max(classes, 1))
        for c in range(len(joints)):
            if joints[c] * table.costs[c] > highest * (1 + _ROUNDING):
                best, highest = c, joints[c] * table.costs[c]
        if best != NO_LABEL or classes == 0:
            return best
    for c in range(len(joints)):  # and with no record, so may the class counts
        joints[c] = 1.0
    return 0


@step
def normalise(joints: Floats) -> None:
    """Turn joints into posterior probabilities."""
    total = 0.0
    for c in range(len(joints)):
        total += joints[c]
    for c in range(len(joints)):
        joints[c] /= total
