"""Each class's joint probability with a record, up to a common factor."""

import math

import numpy as np

from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import step
from streamcredal.kernels.table import NO_SLOT, CountTable, Rule, Structs, struct_type
from streamcredal.kernels.terms import (
    count_bounds,
    is_class,
    is_value,
    raw_counts,
)

# Equation 6 is h(x) = A′(s − x) / B″(x), where A falls, B rises, and each depends on one class.
JOINT = struct_type(
    least=np.float64,  # A(s)
    greatest=np.float64,  # B(s)
    ceiling=np.float64,  # at least A(0)
    least_scale=np.float64,  # logarithms of the factors taken out to stay within a float's range
    greatest_scale=np.float64,
    low=np.float64,  # bounds on the posterior
    high=np.float64,
)

# Products run until they pass these bounds, and only then pay for a logarithm.
LARGE = 1e140
SMALL = 1e-140


@step
def _widest_bounds(table: CountTable, term: Structs, c: int) -> tuple[float, float, float]:
    """Return L, U and D over all the values that a missing feature could have."""
    feature = table.features[term.feature]
    least, greatest, total = math.inf, 0.0, 0.0
    for slot in range(feature.start, feature.stop):
        if is_value(table, feature, slot):
            lower, upper, total = count_bounds(table, term, slot, c)
            least, greatest = min(least, lower), max(greatest, upper)
    return least, greatest, total


@step
def _bound_joint(
    table: CountTable, rule: Rule, terms: Structs, c: int, joint: Structs, plain: bool, bare: bool
) -> None:
    s, weight = rule.s, table.class_counts[c] + rule.class_weight
    # With no feature A rises with the free weight, so it is least without any.
    lowers, uppers, totals = weight + s if len(terms) else weight, weight + s, 1.0
    joint.least_scale = joint.greatest_scale = 0.0
    smallest = weight
    for j in range(len(terms)):
        term = terms[j]
        if plain:
            count, missing = raw_counts(table, term, term.slot, c)
            lower, upper, total = float(count), float(count + missing), weight
            if not bare:  # and so with no free weight
                lowers *= lower + rule.value_weight
                uppers *= upper + rule.value_weight
                totals *= term.total_prior + table.class_counts[unsigned(c)]
        elif term.slot == NO_SLOT:
            lower, upper, total = _widest_bounds(table, term, c)
            smallest = 0.0  # no ceiling: the worst value depends on the rival
        else:
            lower, upper, total = count_bounds(table, term, term.slot, c)
            smallest = min(smallest, total)
        if bare or not plain:
            lowers *= lower
            uppers *= upper + s
            totals *= total + s
        if totals > LARGE or (not plain and (uppers < SMALL or 0 < lowers < SMALL)):
            joint.least_scale += np.log(lowers / totals)
            joint.greatest_scale += np.log(uppers / totals)
            lowers = uppers = totals = 1.0
    joint.least, joint.greatest = lowers / totals, uppers / totals
    # A(0) / A(s) is at most the product of each 1 + s/D, and so at most 1 / (1 − Σ s/D).
    slack = np.divide(len(terms) * s, smallest) if len(terms) else 0.0
    joint.ceiling = 1 / (1 - slack) if slack < 0.5 else np.exp(slack)


@step
def _share_one_scale(joints: Structs) -> None:
    """Scale the strongest least joint to 1. Clamping the rest changes no comparison with it."""
    top = -math.inf
    for c in range(len(joints)):
        joint = joints[c]
        joint.least_scale += np.log(joint.least)
        joint.greatest_scale += np.log(joint.greatest)
        top = max(top, joint.least_scale)
    for c in range(len(joints)):
        joint = joints[c]
        joint.least = _clamped_exp(joint.least_scale, top)
        joint.greatest = _clamped_exp(joint.greatest_scale, top)


@step
def _clamped_exp(logarithm: float, top: float) -> float:
    return 0.0 if logarithm == -math.inf else np.exp(min(max(logarithm - top, -700.0), 700.0))


@step
def bound_joints(table: CountTable, rule: Rule, terms: Structs, joints: Structs) -> None:
    """Fill `joints` with the bounds that settle nearly every pair of classes."""
    # The paper's two models get copies of the loop with nothing else in them. No factor of
    # theirs is between 0 and 1, so they cannot underflow.
    bare = rule.class_weight == 0 and rule.s >= 1
    plain, scaled = bare or rule.value_weight >= 1, False
    for j in range(len(terms)):
        plain &= (terms[j].slot != NO_SLOT) & (not terms[j].at_random)
    for c in range(len(joints)):
        joint = joints[c]
        if not is_class(table, c):
            joint.least = joint.greatest = joint.least_scale = joint.greatest_scale = 0.0
        elif plain and bare:
            _bound_joint(table, rule, terms, c, joint, True, True)
        elif plain:
            _bound_joint(table, rule, terms, c, joint, True, False)
        else:
            _bound_joint(table, rule, terms, c, joint, False, False)
        scaled |= (joint.least_scale != 0) | (joint.greatest_scale != 0)
    if scaled:
        _share_one_scale(joints)
    for c in range(len(joints)):
        joint = joints[c]
        joint.ceiling = joint.ceiling * joint.least if joint.least else 0.0


@step
def bound_posteriors(joints: Structs) -> None:
    """Set each class's least joint against the others' greatest, and the reverse."""
    # Sums from both ends, since taking a class's own term from a total could lose the rest.
    most = least = 0.0
    for c in range(len(joints)):
        joint = joints[c]
        joint.low, joint.high = most, least
        most, least = most + joint.greatest, least + joint.least
    most = least = 0.0
    for c in range(len(joints) - 1, -1, -1):
        joint = joints[c]
        against = joint.low + most
        joint.low = joint.least / (joint.least + against) if against else 1.0
        joint.high = joint.greatest / (joint.greatest + joint.high + least)
        most, least = most + joint.greatest, least + joint.least
