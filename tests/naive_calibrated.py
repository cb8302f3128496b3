"""A slow, obvious twin of the calibrated classifier and its guard, which keeps every record.

It follows docs/calibrated.md, on streams too short and too steady for a value to be set aside.
"""

import itertools
import math
from bisect import bisect_left
from collections import Counter, defaultdict

import numpy as np

from tests.naive import mdl_cuts

CEILING = 500


def even_cuts(numbers, bins):
    distinct, n = sorted(set(numbers)), len(numbers)
    below = {a / 2 + b / 2: sum(v <= a for v in numbers) for a, b in itertools.pairwise(distinct)}
    nearest = (min(below, key=lambda cut: abs(bins * below[cut] - k * n)) for k in range(1, bins))
    return sorted(set(nearest)) if below else []


def divergence(counts, c, leader):
    """KL(P(· | c) ‖ P(· | leader)), from a Counter of (bin, class)."""
    bins, n = {v for v, _ in counts}, counts.total()

    def chance(v, label):
        share = (sum(k for (u, _), k in counts.items() if u == v) + 0.5) / (n + len(bins) / 2)
        return (counts[v, label] + share) / (sum(counts[u, label] for u in bins) + 1)

    return sum(chance(v, c) * math.log(chance(v, c) / chance(v, leader)) for v in bins)


class Parameter:
    def __init__(self, value, precision):
        self.value, self.precision = value, precision

    def sharpen(self, information):
        self.precision = min(self.precision + information, CEILING)

    def scale(self, step):
        step = min(max(step, -1), 1)
        self.value *= (2 + step) / (2 - step)


class Calibrated:
    def __init__(self, classes, s=2, odds=3, costs=None, pairs=False):
        self.classes, self.s, self.odds, self.pairs = classes, s, odds, pairs
        self.costs = np.array([(costs or {}).get(c, 1) for c in classes])
        self.records, self.next_recut = [], 1
        self.cuts, self.scales, self.at_cut, self.paired = {}, {}, {}, {}
        self.shared = {name: Parameter(1, 8) for name in ("overall", "against", "slopes")}
        self.weights = defaultdict(lambda: Parameter(1, 1))
        self.slopes = defaultdict(lambda: Parameter(0, 3))
        self.biases = [Parameter(0, 50) for _ in classes]
        self.recent = np.zeros(len(classes))

    def bins_of(self, x):
        """The record's bin in each view that it has."""
        bins = {(f, "values"): v for f, v in x.items() if isinstance(v, str)}
        return bins | {
            view: bisect_left(cuts, x[view[0]]) for view, cuts in self.cuts.items() if view[0] in x
        }

    def counts(self, view):
        binned = ((self.bins_of(x), y) for x, y in self.records)
        return Counter((bins[view], y) for bins, y in binned if view in bins)

    def evidence(self, view, v):
        counts = self.counts(view)
        n = np.array([counts[v, c] for c in self.classes])
        if not n.any():
            return None
        sizes = np.array([sum(k for (_, y), k in counts.items() if y == c) for c in self.classes])
        overall = (n.sum() + 0.5) / (sizes.sum() + len({u for u, _ in counts}) / 2)
        share = ((n + overall) / (sizes + 1))[sizes > 0].mean()
        return np.log((n / share + 1) / (sizes + 1))

    def pair_evidence(self, x, f, g):
        def bin_of(record, name):
            return record[name] if record[name] in self.paired[name][1] else "other"

        since, ratios = max(self.paired[f][0], self.paired[g][0]), []
        for c in self.classes:
            both = [z for z, y in self.records[since:] if y == c and f in z and g in z]
            first, second = ([bin_of(z, k) == bin_of(x, k) for z in both] for k in (f, g))
            expected = sum(first) * sum(second) / max(len(both), 1)
            ratios.append((sum(map(min, first, second)) + 8) / (expected + 8))
        return np.log(ratios)

    def weigh(self, x):
        found = {view: self.evidence(view, v) for view, v in self.bins_of(x).items()}
        evidence = {view: e for view, e in found.items() if e is not None}
        self.used, self.base = len(evidence), min(0.7, 2 / math.sqrt(max(len(evidence), 1)))
        self.inputs = {}
        for (f, kind), e in evidence.items():
            if kind == "values":
                self.inputs[f] = self.base * e
            elif abs(score := (x[f] - self.scales[f][0]) / self.scales[f][1]) < 10:
                self.inputs[f] = np.full(len(e), self.base * min(max(score, -3), 3))
        for f, g in itertools.combinations(sorted(self.paired.keys() & x.keys()), 2):
            evidence[f, g] = self.pair_evidence(x, f, g)
        overall, against, sloped = (weight.value for weight in self.shared.values())
        self.terms = {
            view: self.base * overall * self.weights[view].value * np.where(e < 0, against * e, e)
            for view, e in evidence.items()
        }
        nothing = np.zeros(len(self.classes))
        slopes = {f: [self.slopes[f, c].value for c in self.classes] for f in self.inputs}
        self.sums = {
            "overall": sum(self.terms.values(), nothing),
            "against": sum((np.minimum(z, 0) for z in self.terms.values()), nothing),
            "slopes": sum((sloped * a * slopes[f] for f, a in self.inputs.items()), nothing),
        }
        sizes = np.array([sum(y == c for _, y in self.records) for c in self.classes])
        prior = 1 + (sizes + sizes.sum() * self.recent / max(self.recent.sum(), 1)) / 2
        logits = [b.value for b in self.biases] + self.sums["overall"] + self.sums["slopes"]
        return prior * np.exp(logits) / (prior * np.exp(logits)).sum()

    def predict_set(self, x):
        p, n = self.weigh(x), len(self.records)
        worth = p * self.costs
        leader = self.classes[int(np.argmax(worth > worth.max() * (1 - 1e-10)))]
        led = [z for z, y in self.records if y == leader]

        def at_stake(c):
            return (
                self.base
                * self.shared["overall"].value
                * sum(
                    self.weights[view].value
                    * divergence(counts, c, leader)
                    * sum(view[0] in z for z in led)
                    / max(len(led), 1)
                    for view, counts in self.at_cut.items()
                    if view[0] not in x
                )
            )

        return {
            c
            for i, c in enumerate(self.classes)
            if not self.used
            or n * worth.max() <= self.odds * (n * p[i] + self.s) * self.costs[i]
            or math.log(worth.max() / worth[i]) <= at_stake(c)
        }

    def learn(self, x, y):
        p, truth = self.weigh(x), np.array([c == y for c in self.classes])

        def slope_and_curvature(z):
            return z[truth][0] - p @ z, max(p @ z**2 - (p @ z) ** 2, 0)

        load = sum(
            slope_and_curvature(self.sums[k])[1] / w.precision for k, w in self.shared.items()
        )
        load += sum(
            slope_and_curvature(z)[1] / self.weights[v].precision for v, z in self.terms.items()
        )
        for f, inputs in self.inputs.items():
            load += sum(
                p * (1 - p) * inputs**2 / [self.slopes[f, c].precision for c in self.classes]
            )
        for name, weight in self.shared.items():
            g, h = slope_and_curvature(self.sums[name])
            weight.sharpen(min((h + g * g) / 2, 2))
            weight.scale(min(max(g / weight.precision, -0.5), 0.5))
        for view, z in self.terms.items():
            (g, h), weight = slope_and_curvature(z), self.weights[view]
            weight.sharpen((h + g * g) / 2)
            weight.scale(g / weight.precision / (1 + load))
        for i, (c, residual, variance) in enumerate(
            zip(self.classes, truth - p, p * (1 - p), strict=True)
        ):
            self.biases[i].sharpen(variance)
            self.biases[i].value += residual / self.biases[i].precision
            for f, inputs in self.inputs.items():
                slope = self.slopes[f, c]
                slope.sharpen((variance + residual**2) / 2 * inputs[i] ** 2)
                slope.value += residual * inputs[i] / slope.precision / (1 + load)
        self.recent = self.recent * (1 - 1 / CEILING) + truth
        self.records.append((x, y))
        if len(self.records) == self.next_recut:
            self.recut()

    def recut(self):
        self.next_recut += math.ceil(self.next_recut / 4)
        self.cuts, classes = {}, len({y for _, y in self.records})
        for f in {f for x, _ in self.records for f in x}:
            pairs = [(x[f], y) for x, y in self.records if f in x]
            values = sorted(v for v, _ in pairs)
            if isinstance(values[0], str):
                if self.pairs and len(self.records) >= 50 and len(set(values)) > 1:
                    self.paired.setdefault(f, (len(self.records), set(values)))
                continue
            bins = min(max(round((len(values) / classes) ** (1 / 3)), 2), 32)
            cuts = {(f, "mdl"): mdl_cuts(pairs), (f, "even"): even_cuts(values, bins)}
            self.cuts |= {view: found for view, found in cuts.items() if found}
            low, high = values[len(values) // 20], values[-1 - len(values) // 20]
            trimmed = np.clip(values, low, high) if low < high else values
            self.scales[f] = np.mean(trimmed), np.std(trimmed)
        views = {view for x, _ in self.records for view in self.bins_of(x)}
        self.at_cut = {view: self.counts(view) for view in views}
