"""One answer laid open for its explanation: the classes that were beaten, and the evidence."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamcredal.kernels.calibration import FIRST_PAIR, FIRST_VIEW, SLOPES, VALUE, Calibration
from streamcredal.kernels.criteria import Product
from streamcredal.kernels.dominance import log_h, margin
from streamcredal.kernels.evidence import Evidence
from streamcredal.kernels.handles import Handle, record_kernel
from streamcredal.kernels.jit import allocating_step, by_rule, step
from streamcredal.kernels.reasons import Trace, new_trace, trace_doubt
from streamcredal.kernels.records import unpack
from streamcredal.kernels.slots import DRIFTED, OUT_OF_RANGE, USED, fate_of, is_bound
from streamcredal.kernels.table import NO_SLOT, CountTable, Rule
from streamcredal.kernels.terms import collect_terms, count_bounds, is_class
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.labels import NO_LABEL

# The rows of the findings. The counts are of the best guess, and of all the other classes.
STRENGTH, VALUE_FOUND, LOW, HIGH = range(4)
FEATURE, IS_NUMBER, IS_NEAR_CUT, IN_CLASS, OF_CLASS, IN_OTHERS, OF_OTHERS = range(7)
_NEAR = 1e-5  # of a number: a cut so close to it must be written with more digits


class Contest(NamedTuple):
    """What each feature says of each class, and how those left out were beaten."""

    parts: Floats  # class × feature: its part of the class's logit; NaN if it has none
    victors: Ints  # by class; NO_LABEL unless it was left out
    margins: Floats
    shares: Floats  # class × feature: its part of the margin; NaN if it has none


@step
def _credal_contest(
    table: CountTable, rule: Rule, work: Work, product: Product, trace: Trace, contest: Contest
) -> None:
    terms = product.terms[: collect_terms(table, rule, work.slots.trusted, product.terms, False)]
    for rival in range(len(trace.answer)):
        for j in range(len(terms)):
            if terms[j].slot != NO_SLOT:
                lower, upper, total = count_bounds(table, terms[j], terms[j].slot, rival)
                measured = total - (upper - lower)
                contest.parts[rival, terms[j].feature] = np.log((lower + 0.5) / (measured + 1))
        for c in range(len(trace.answer) if is_class(table, rival) else 0):
            if trace.answer[rival] or not trace.answer[c]:
                continue
            least, x = margin(table, rule, terms, c, rival)
            if contest.victors[rival] != NO_LABEL and least <= contest.margins[rival]:
                continue
            contest.victors[rival], contest.margins[rival] = c, least
            classes_alone = log_h(table, rule, terms[:0], c, rival, x)
            for j in range(len(terms)):
                terms[j].tried = terms[j].worst
                share = log_h(table, rule, terms[j : j + 1], c, rival, x) - classes_alone
                contest.shares[rival, terms[j].feature] = share


@step
def _split_logits(rule: Calibration, evidence: Evidence, parts: Floats) -> None:
    """Add each view's evidence to its feature's part. A pair's is halved between the two."""
    sizes = evidence.sizes[0]
    for row in range(sizes.views):
        first = second = (evidence.views[row] - FIRST_VIEW) >> 1
        if row >= sizes.used:
            a, b = 1, evidence.views[row] - FIRST_PAIR
            while b >= a:
                a, b = a + 1, b - a
            first, second = rule.paired[a].feature, rule.paired[b].feature
        for c in range(len(parts)):
            parts[c, first] += evidence.ratios[row, c] / 2
            parts[c, second] += evidence.ratios[row, c] / 2
    for row in range(sizes.inputs):
        f = evidence.sloped[row]
        for c in range(len(parts)):
            slope = rule.weights[VALUE, SLOPES] * rule.slopes[VALUE, f, c]
            parts[c, f] += slope * evidence.inputs[row, c]


@step
def _calibrated_contest(
    table: CountTable, rule: Calibration, work: Work, own: Evidence, trace: Trace, contest: Contest
) -> None:
    parts, logits, victor = contest.parts, contest.margins, NO_LABEL
    for f in range(len(table.features)):
        for c in range(len(parts) if fate_of(table, work.slots, f) == USED else 0):
            parts[c, f] = 0.0
    _split_logits(rule, own, parts)
    for c in range(len(parts)):  # from their terms, as a probability may have rounded to 0
        logits[c] = np.log(own.spare[1, c] * table.costs[c]) + rule.biases[VALUE, c]
        for f in range(len(table.features)):
            logits[c] += 0.0 if math.isnan(parts[c, f]) else parts[c, f]
        if trace.answer[c] and (victor == NO_LABEL or logits[c] > logits[victor]):
            victor = c
    for rival in range(len(parts)):
        if is_class(table, rival) and not trace.answer[rival]:
            contest.victors[rival], logits[rival] = victor, logits[victor] - logits[rival]
            for f in range(len(table.features)):
                contest.shares[rival, f] = parts[victor, f] - parts[rival, f]


# (table, rule, work, own, trace, contest), once the record has been answered
_hold_contest = by_rule("contest", {Rule: _credal_contest, Calibration: _calibrated_contest})


@step
def _strength(table: CountTable, parts: Floats, best: int, f: int) -> float:
    """Return the log of how much a value favours the best guess over the other classes."""
    others = weights = 0.0
    for c in range(len(parts)):
        if c != best and is_class(table, c):
            weight = table.class_counts[c] + 0.5
            others += weight * np.exp(parts[c, f] - parts[best, f])
            weights += weight
    return -np.log(others / weights)  # type: ignore[no-any-return]


@step
def _describe(
    table: CountTable, work: Work, best: int, f: int, numbers: Floats, counts: Ints
) -> None:
    """Fill in a value's band and the counts in it."""
    feature, slot = table.features[f], work.slots.trusted[f]
    start = feature.start
    if feature.numeric and not feature.values:  # with no informative cut, the even bins speak
        start, slot = feature.stop, work.slots.even[f]
    numbers[VALUE_FOUND], numbers[HIGH] = work.slots.values[f], table.cuts[slot]
    numbers[LOW] = table.cuts[slot - 1] if slot > start else -math.inf
    value, gap = numbers[VALUE_FOUND], _NEAR * abs(numbers[VALUE_FOUND])
    counts[IS_NUMBER] = feature.numeric and not is_bound(value)
    counts[IS_NEAR_CUT] = counts[IS_NUMBER] and not numbers[LOW] + gap < value < numbers[HIGH] - gap
    counts[FEATURE], counts[IN_CLASS] = f, table.counts[slot, best]
    counts[OF_CLASS] = table.class_counts[best] - table.missing[f, best]
    counts[IN_OTHERS] = table.totals[slot] - counts[IN_CLASS]
    counts[OF_OTHERS] = feature.records - counts[OF_CLASS]


@allocating_step
def _greatest_first(numbers: Floats) -> Ints:
    """Return the places of the numbers that are not NaN. Ties keep their order."""
    given = 0
    for number in numbers:
        given += not math.isnan(number)
    return np.argsort(-numbers, kind="mergesort")[:given]  # NaNs come last


@allocating_step
def _findings(table: CountTable, work: Work, parts: Floats, best: int) -> tuple[Floats, Ints]:
    strengths = np.full(len(table.features), np.nan)
    for f in range(len(strengths)):
        feature, slot = table.features[f], work.slots.trusted[f]
        has_bands = feature.values > 0 or feature.end > feature.stop or not feature.numeric
        if slot != NO_SLOT and feature.selected and has_bands:
            is_known = feature.numeric or table.totals[slot] > 0
            strengths[f] = _strength(table, parts, best, f) if is_known else 0.0
    order = _greatest_first(np.abs(strengths))
    numbers = np.empty((HIGH + 1, len(order)))
    counts = np.empty((OF_OTHERS + 1, len(order)), np.int64)
    for k in range(len(order)):
        numbers[STRENGTH, k] = strengths[order[k]]
        _describe(table, work, best, order[k], numbers[:, k], counts[:, k])
    return numbers, counts


@record_kernel
def inspect_record(handle: Handle, packed: bytes, with_findings: bool) -> tuple[Any, ...]:
    """Return the best guess, the set, the causes, what is set aside, exclusions and findings.

    An exclusion has its class, victor and margin, and its features with their shares. Two classes
    must be known.
    """
    table, rule, work, own = unpack(handle, packed)
    features, classes, trace = len(table.features), len(table.costs), new_trace(table)
    best, size = trace_doubt(table, rule, work, own, trace)
    block = np.full((2, classes, features), np.nan)
    contest = Contest(block[0], np.full(classes, NO_LABEL), np.zeros(classes), block[1])
    _hold_contest(table, rule, work, own, trace, contest)
    exclusions = []
    for c in range(classes):
        if contest.victors[c] != NO_LABEL:
            order = _greatest_first(contest.shares[c])
            shares = contest.shares[c][order]
            exclusions.append((c, contest.victors[c], float(contest.margins[c]), order, shares))
    fates = [(f, fate_of(table, work.slots, f)) for f in range(features)]
    set_aside = [(f, fate) for f, fate in fates if fate in (OUT_OF_RANGE, DRIFTED)]
    kept, causes = (
        [c for c in range(classes) if trace.answer[c]],
        (trace.class_causes, trace.feature_causes),
    )
    findings = _findings(table, work, block[0], best) if with_findings else None
    return best, kept, causes if size > 1 else None, set_aside, exclusions, findings
