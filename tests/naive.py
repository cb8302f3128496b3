"""Slow, obvious references that the compiled code must equal. Nothing here uses the package."""

import itertools
import math
import struct
from collections import Counter
from fractions import Fraction
from functools import cache

from scipy.optimize import minimize_scalar


class CredalClassifier:
    """Equations 6 to 8 of the paper, counting the stored records afresh for every question."""

    def __init__(self, s=1, classes=None, values=None, alpha=0, at_random=(), worst=(), costs=None):
        self.s, self.alpha = Fraction(s), Fraction(alpha)
        self.declared_classes, self.declared = classes, values or {}
        self.at_random, self.worst, self.costs = at_random, worst, costs or {}
        self.records = []
        self.values, self.size, self.bounds = map(cache, (self.values, self.size, self.bounds))

    def learn(self, x, y):
        self.records.append(({k: v for k, v in x.items() if v is not None}, y))
        for counted in (self.values, self.size, self.bounds):
            counted.cache_clear()

    @property
    def classes(self):
        return self.declared_classes or list(dict.fromkeys(y for _, y in self.records))

    def values(self, feature):
        learnt = {x[feature] for x, _ in self.records if feature in x}
        return learnt | set(self.declared.get(feature, ()))

    def size(self, c):
        return sum(y == c for _, y in self.records) + self.alpha

    def bounds(self, feature, value, c):
        """L, U and D."""
        column = [x.get(feature) for x, y in self.records if y == c]
        lower = column.count(value) + self.alpha / len(self.values(feature) | {value})
        if feature in self.at_random:
            return lower, lower, self.size(c) - column.count(None)
        return lower, lower + column.count(None), self.size(c)

    def completions(self, x):
        known = {k: v for k, v in x.items() if v is not None and self.values(k)}
        absent = [k for k in self.worst if k not in known and self.values(k)]
        for filling in itertools.product(*(self.values(k) for k in absent)):
            yield known | dict(zip(absent, filling, strict=True))

    def infimum(self, x, c, rival):
        """The infimum of h, as an exact fraction at the point that the optimiser finds."""
        s, own, other = self.s, self.size(c), self.size(rival)
        factors = [(self.bounds(k, v, c), self.bounds(k, v, rival)) for k, v in x.items()]
        if any(lower == 0 for (lower, _, _), _ in factors):
            return 0

        def h(t):
            value = (own + s - t) / (other + t)
            for (lower, _, total), (_, upper, rival_total) in factors:
                value *= lower / (total + s - t) / ((upper + t) / (rival_total + t))
            return value

        found = minimize_scalar(
            lambda t: math.log(h(t)), bounds=(0, float(s)), options={"xatol": 1e-12}
        )
        least = min(h(Fraction(found.x)), h(s), h(Fraction(1, 10**30)))
        return least * Fraction(self.costs.get(c, 1)) / Fraction(self.costs.get(rival, 1))

    def dominates(self, x, c, rival):
        return all(self.infimum(z, c, rival) > 1 + Fraction(1, 10**9) for z in self.completions(x))

    def predict_set(self, x):
        classes = self.classes
        if len(classes) < 2:
            return frozenset()
        return frozenset(
            rival
            for rival in classes
            if not any(self.dominates(x, c, rival) for c in classes if c != rival)
        )

    def predict_proba(self, x):
        free, joints = self.s / len(self.classes), {}
        for c in self.classes:
            joints[c] = self.size(c) + free
            for feature, value in x.items():
                if value is not None and self.values(feature):
                    column = [z[feature] for z, y in self.records if y == c and feature in z]
                    prior, values = self.alpha + free, len(self.values(feature) | {value})
                    joints[c] *= (column.count(value) + prior / values) / (len(column) + prior)
        return {c: float(joint / sum(joints.values())) for c, joint in joints.items()}


def entropy(pairs):
    counts = Counter(y for _, y in pairs).values()
    return -sum(n / len(pairs) * math.log2(n / len(pairs)) for n in counts)


def mdl_cuts(pairs, smallest=0, first=True):
    """Fayyad and Irani's cuts of (value, class) pairs; after the first, sides hold `smallest`."""
    pairs, n = sorted(pairs), len(pairs)
    splits = [
        i
        for i in range(1, n)
        if pairs[i - 1][0] != pairs[i][0] and (first or min(i, n - i) >= smallest)
    ]
    if not splits:
        return []

    def remaining(i):
        return (i * entropy(pairs[:i]) + (n - i) * entropy(pairs[i:])) / n

    split = min(splits, key=lambda i: round(remaining(i), 9))
    left, right = pairs[:split], pairs[split:]
    k, k1, k2 = (len({y for _, y in part}) for part in (pairs, left, right))
    delta = math.log2(3**k - 2) - (k * entropy(pairs) - k1 * entropy(left) - k2 * entropy(right))
    if entropy(pairs) - remaining(split) <= (math.log2(n - 1) + delta) / n + 1e-12:
        return []
    cut = left[-1][0] / 2 + right[0][0] / 2
    return [*mdl_cuts(left, smallest, False), cut, *mdl_cuts(right, smallest, False)]


def cell_keys(values):
    """The least key of each cell, worked out from all the values at once."""
    binades = {}
    for value in values:
        (bits,) = struct.unpack("q", struct.pack("d", value))
        key = bits if bits >= 0 else bits ^ (2**63 - 1)
        binades.setdefault(key >> 52, set()).add(key)
    cap = 1024
    while cap > 32 and sum(min(len(keys), cap) for keys in binades.values()) > 1024:
        cap //= 2
    grids = (
        next(grid for s in range(53) if len(grid := {k >> s << s for k in keys}) <= cap)
        for keys in binades.values()
    )
    return sorted(key for grid in grids for key in grid)
