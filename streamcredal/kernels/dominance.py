"""Credal dominance: equations 6 to 8 of Zaffalon, Wesnes and Petrini (2003).

`x` is the part of the prior weight `s` that goes to the rival c″, and `s − x` goes to c′.
"""

import math

from streamcredal.kernels.evidence import count_bounds
from streamcredal.kernels.jit import step
from streamcredal.kernels.joints import LARGE, SMALL
from streamcredal.kernels.table import Records, Rule, Table

TIE = 1e-9  # rounding must not turn a tie into dominance


@step
def log_h(table: Table, rule: Rule, terms: Records, c: int, rival: int, x: float) -> float:
    """Return the logarithm of equation 6 at `x`."""
    rest, prior = rule.s - x, rule.class_weight
    ratio = (table.class_counts[c] + prior + rest) / (table.class_counts[rival] + prior + x)
    logarithm = 0.0
    for j in range(len(terms)):
        term = terms[j]
        lower, _, total = count_bounds(table, term, term.slot, c)
        _, upper, rival_total = count_bounds(table, term, term.slot, rival)
        ratio *= lower / (total + rest)
        if upper != rival_total:  # they cancel, even when both are zero
            ratio *= (rival_total + x) / (upper + x)
        if not SMALL < ratio < LARGE:
            logarithm += math.log(ratio)
            ratio = 1.0
    return logarithm + math.log(ratio)


@step
def _derivatives(
    table: Table, rule: Rule, terms: Records, c: int, rival: int, x: float
) -> tuple[float, float]:
    """Return the slope and the curvature of ln h at `x`."""
    rest, prior = rule.s - x, rule.class_weight
    own = 1 / (table.class_counts[c] + prior + rest)
    other = 1 / (table.class_counts[rival] + prior + x)
    slope, curvature = -own - other, other * other - own * own
    for j in range(len(terms)):
        term = terms[j]
        _, _, total = count_bounds(table, term, term.slot, c)
        _, upper, rival_total = count_bounds(table, term, term.slot, rival)
        own = 1 / (total + rest)
        slope += own
        curvature += own * own
        if upper != rival_total:
            whole, part = 1 / (rival_total + x), 1 / (upper + x)
            slope += whole - part
            curvature += part * part - whole * whole
    return slope, curvature


@step
def least_favourable(table: Table, rule: Rule, terms: Records, c: int, rival: int) -> float:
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
def margin(table: Table, rule: Rule, terms: Records, c: int, rival: int) -> tuple[float, float]:
    """Return inf ln h, which is positive when `c` dominates `rival`, and the `x` that gives it."""
    x = least_favourable(table, rule, terms, c, rival)
    return log_h(table, rule, terms, c, rival, x), x
