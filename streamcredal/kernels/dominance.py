"""Credal dominance: equations 6 to 8 of Zaffalon, Wesnes and Petrini (2003).

`x` is the part of the prior weight `s` that goes to the rival c″, and `s − x` goes to c′.
"""

import math

import numpy as np

from streamcredal.kernels.jit import slow_step, step
from streamcredal.kernels.joints import LARGE, SMALL
from streamcredal.kernels.table import NO_SLOT, CountTable, Rule, Structs
from streamcredal.kernels.terms import count_bounds, is_value

TIE = 1e-9  # rounding must not turn a tie into dominance


@step
def log_h(table: CountTable, rule: Rule, terms: Structs, c: int, rival: int, x: float) -> float:
    """Return the logarithm of equation 6, times the ratio of the costs, at `x`."""
    rest, prior = rule.s - x, rule.class_weight
    ratio = (table.class_counts[c] + prior + rest) / (table.class_counts[rival] + prior + x)
    ratio *= table.costs[c] / table.costs[rival]
    logarithm = 0.0
    for j in range(len(terms)):
        term = terms[j]
        lower, _, total = count_bounds(table, term, term.tried, c)
        _, upper, rival_total = count_bounds(table, term, term.tried, rival)
        ratio *= lower / (total + rest)
        if upper != rival_total:  # they cancel, even when both are zero
            ratio *= (rival_total + x) / (upper + x)
        if not SMALL < ratio < LARGE:
            logarithm += np.log(ratio)
            ratio = 1.0
    return float(logarithm + np.log(ratio))


@step
def _derivatives(
    table: CountTable, rule: Rule, terms: Structs, c: int, rival: int, x: float
) -> tuple[float, float]:
    """Return the slope and the curvature of ln h at `x`."""
    rest, prior = rule.s - x, rule.class_weight
    own = 1 / (table.class_counts[c] + prior + rest)
    other = 1 / (table.class_counts[rival] + prior + x)
    slope, curvature = -own - other, other * other - own * own
    for j in range(len(terms)):
        term = terms[j]
        _, _, total = count_bounds(table, term, term.tried, c)
        _, upper, rival_total = count_bounds(table, term, term.tried, rival)
        own = 1 / (total + rest)
        slope += own
        curvature += own * own
        if upper != rival_total:
            whole, part = 1 / (rival_total + x), 1 / (upper + x)
            slope += whole - part
            curvature += part * part - whole * whole
    return slope, curvature


@step
def least_favourable(table: CountTable, rule: Rule, terms: Structs, c: int, rival: int) -> float:
    """Return the `x` that minimises the convex ln h, by Newton's method within a bracket."""
    low, high = 0.0, rule.s
    if len(terms) == 0 or _derivatives(table, rule, terms, c, rival, high)[0] <= 0:
        return high
    if _derivatives(table, rule, terms, c, rival, low)[0] >= 0:
        return low
    x = high / 2
    for _ in range(200):
        slope, curvature = _derivatives(table, rule, terms, c, rival, x)
        if slope > 0:
            high = x
        else:
            low = x
        if abs(slope) * (high - low) < 1e-13:  # by convexity, the most that is left to gain
            break
        newton = x - slope / curvature
        if newton == x:
            break
        x = newton if low < newton < high else (low + high) / 2
    return x


@step
def _line(table: CountTable, term: Structs, slot: int, c: int, rival: int) -> tuple[float, float]:
    """Return L and U. Of a missing feature's values, the worst has the greatest (U + x) / L."""
    return count_bounds(table, term, slot, c)[0], count_bounds(table, term, slot, rival)[1]


@step
def _start_at_zero(table: CountTable, terms: Structs, c: int, rival: int) -> bool:
    """Try each missing feature at its worst value for x = 0. Say whether every L is positive."""
    for j in range(len(terms)):
        term, feature, steepest = terms[j], table.features[terms[j].feature], -1.0
        term.tried = term.slot
        for slot in range(feature.start, feature.stop if term.slot == NO_SLOT else feature.start):
            if is_value(table, feature, slot):
                lower, upper = _line(table, term, slot, c, rival)
                height = upper / lower if lower else math.inf
                if height > steepest:
                    term.tried, steepest = slot, height
        if count_bounds(table, term, term.tried, c)[0] == 0:
            return False
    return True


@step
def _next_worst(table: CountTable, rule: Rule, terms: Structs, c: int, rival: int) -> bool:
    """Move to the next value that becomes the worst as x grows. Say whether one does before s."""
    soonest, changing, successor = rule.s, -1, NO_SLOT
    for j in range(len(terms)):
        term, feature = terms[j], table.features[terms[j].feature]
        if term.slot == NO_SLOT:
            lower, upper = _line(table, term, term.tried, c, rival)
            for slot in range(feature.start, feature.stop):
                other_lower, other_upper = _line(table, term, slot, c, rival)
                if is_value(table, feature, slot) and other_lower < lower:
                    x = (upper * other_lower - other_upper * lower) / (lower - other_lower)
                    if x < soonest:
                        soonest, changing, successor = x, j, slot
    if changing >= 0:
        terms[changing].tried = successor
    return changing >= 0


@slow_step
def margin(
    table: CountTable, rule: Rule, terms: Structs, c: int, rival: int
) -> tuple[float, float]:
    """Return inf ln h, which is positive when `c` dominates `rival`, and the `x` that gives it.

    With missing features ln h is convex only between the points where a worst value changes, so
    each of those pieces' functions is minimised in turn.
    """
    least, where = math.inf, rule.s
    if not _start_at_zero(table, terms, c, rival):
        return -math.inf, where
    while True:
        x = least_favourable(table, rule, terms, c, rival)
        value = log_h(table, rule, terms, c, rival, x)
        if value < least:
            least, where = value, x
            for j in range(len(terms)):
                terms[j].worst = terms[j].tried
        if not _next_worst(table, rule, terms, c, rival):
            return least, where
