"""Why a set holds more than its best guess, found by retracing the steps that made it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamcredal.kernels import families, slots
from streamcredal.kernels.calibration import Calibration
from streamcredal.kernels.coverage import widen
from streamcredal.kernels.criteria import Product
from streamcredal.kernels.dominance import TIE, margin
from streamcredal.kernels.evidence import Evidence
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.jit import allocating_step, by_rule, slow_step, step
from streamcredal.kernels.stream import guard
from streamcredal.kernels.table import NO_SLOT, CountTable, Rule, Structs
from streamcredal.kernels.terms import collect_terms, count_classes, raw_counts
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Bools, Floats
from streamcredal.schema.labels import NO_LABEL

CAUSES = (
    "no_usable_feature",
    "never_seen_value",
    "missing_now",
    "out_of_range",
    "drifted",
    "rare_class",
    "missing_values",
    "too_few_records",
    "close_call",
    "criterion",
    "coverage",
)
(
    NO_USABLE_FEATURE,
    NEVER_SEEN_VALUE,
    MISSING_NOW,
    OUT_OF_RANGE,
    DRIFTED,
    RARE_CLASS,
    MISSING_VALUES,
    TOO_FEW_RECORDS,
    CLOSE_CALL,
    CRITERION,
    COVERAGE,
) = (1 << bit for bit in range(len(CAUSES)))

# The bits above the flags give a feature's rank. The weightiest has the highest.
FIRST_RANK = 1 << len(CAUSES)
_RANKS = 2**16 // FIRST_RANK - 1
_HARDLY_SEEN = 10  # records
_LEAST_SHARE = 0.1  # of the weightiest feature's part, for another to be named beside it


class Trace(NamedTuple):
    """One record's answer at each step, and the causes of its doubt as sums of the flags above."""

    chosen: Bools  # by the classifier itself
    guarded: Bools
    answer: Bools  # with what a promise adds
    class_causes: NDArray[np.uint16]  # why each is kept
    feature_causes: NDArray[np.uint16]  # what each is behind, and its rank
    feature_weights: Floats  # how much
    stakes: Floats  # class × feature: scratch space for the features' parts in one cause


@allocating_step
def new_trace(table: CountTable) -> Trace:
    features, classes = len(table.features), len(table.costs)
    sets, causes = np.zeros((3, classes), np.bool_), np.zeros(classes + features, np.uint16)
    parts = np.zeros((classes + 1, features))
    return Trace(sets[0], sets[1], sets[2], causes[:classes], causes[classes:], parts[0], parts[1:])


@slow_step
def trace_answer(
    table: CountTable, rule: AnyRule, work: Work, own: Any, trace: Trace
) -> tuple[int, bool]:
    """Do as `stream.classify` and a promise do. Return the leader, and whether a feature counts."""
    for c in range(len(trace.answer)):
        trace.chosen[c] = trace.guarded[c] = trace.answer[c] = False
    if count_classes(table) < 2:
        return NO_LABEL, False
    leader, used = families.choose(table, rule, work, own, trace.chosen)
    for c in range(len(trace.answer)):
        trace.guarded[c] = trace.chosen[c]
    if table.progress[0].guarded:
        guard(table, rule, work, own, leader, used, trace.guarded)
    for c in range(len(trace.answer)):
        trace.answer[c] = trace.guarded[c]
    if len(table.promises):
        widen(table, work.odds, trace.answer)
    return leader, used


@step
def _blame(trace: Trace, cause: int, rival: int, f: int, weight: float) -> None:
    trace.class_causes[rival] |= cause
    trace.feature_causes[f] |= cause
    trace.feature_weights[f] = max(trace.feature_weights[f], weight)


@slow_step
def _blame_weightiest(table: CountTable, work: Work, trace: Trace, rival: int) -> None:
    """Name the features with the greatest stakes: for being set aside, or else for past gaps."""
    stakes, greatest = trace.stakes[rival], 0.0
    for f in range(len(stakes)):
        greatest = max(greatest, stakes[f])
    for f in range(len(stakes)):
        if stakes[f] > 0 and stakes[f] >= _LEAST_SHARE * greatest:
            fate, cause = slots.fate_of(table, work.slots, f), MISSING_VALUES
            if fate == slots.MISSING:
                cause = MISSING_NOW
            elif work.slots.trusted[f] == NO_SLOT:
                cause = OUT_OF_RANGE if fate == slots.OUT_OF_RANGE else DRIFTED
            _blame(trace, cause, rival, f, stakes[f])


@step
def _blame_unseen(table: CountTable, work: Work, trace: Trace, cause: int, rival: int) -> None:
    for f in range(len(table.features)):
        if slots.fate_of(table, work.slots, f) == slots.NEVER_SEEN:
            _blame(trace, cause, rival, f, 0.0)


@step
def _blame_rarity(table: CountTable, trace: Trace, best: int, rival: int) -> bool:
    for c in (best, rival):
        if table.class_counts[c] < _HARDLY_SEEN:
            trace.class_causes[c] |= RARE_CLASS
    return bool(min(table.class_counts[best], table.class_counts[rival]) < _HARDLY_SEEN)


@step
def _calibrated_causes(
    table: CountTable, rule: Calibration, work: Work, _: Evidence, trace: Trace, best: int, c: int
) -> None:
    _blame_unseen(table, work, trace, NEVER_SEEN_VALUE, c)
    if work.odds[c] > rule.odds:
        trace.class_causes[c] |= TOO_FEW_RECORDS
    elif not _blame_rarity(table, trace, best, c):
        trace.class_causes[c] |= CLOSE_CALL


@step
def _without_obstacles(table: CountTable, terms: Structs, trace: Trace, rival: int) -> int:
    """Name and drop the terms of missing and of unseen values. Return how many others there are."""
    kept = 0
    for j in range(len(terms)):
        if terms[j].slot == NO_SLOT:
            _blame(trace, MISSING_NOW, rival, terms[j].feature, 0.0)
        elif table.totals[terms[j].slot] == 0:
            _blame(trace, NEVER_SEEN_VALUE, rival, terms[j].feature, 0.0)
        else:
            terms[kept], kept = terms[j], kept + 1
    return kept


@step
def _ignore_gaps(
    table: CountTable, rule: Rule, terms: Structs, best: int, rival: int, widening: Floats
) -> bool:
    """Take each term's gaps to be at random, noting how far they widened it. Say if any did."""
    for f in range(len(widening)):
        widening[f] = 0.0
    any_gaps = False
    for j in range(len(terms)):
        term = terms[j]
        count, missing = raw_counts(table, term, term.slot, rival)
        if not term.at_random:
            in_total = table.missing[term.feature, best] / table.class_counts[best]
            widening[term.feature] = np.log1p(missing / max(count + rule.s, 0.5)) + in_total
            any_gaps |= widening[term.feature] > 0
        term.at_random = True
    return any_gaps


@step
def _credal_causes(
    table: CountTable, rule: Rule, work: Work, product: Product, trace: Trace, best: int, c: int
) -> None:
    """Lift each obstacle in turn, until the best guess would beat the class."""
    terms = product.terms[: collect_terms(table, rule, work.slots.trusted, product.terms, False)]
    if margin(table, rule, terms, best, c)[0] > TIE:
        trace.class_causes[c] |= CRITERION
        return
    usable = terms[: _without_obstacles(table, terms, trace, c)]
    if len(usable) < len(terms) and margin(table, rule, usable, best, c)[0] > TIE:
        return
    if _blame_rarity(table, trace, best, c):
        return
    any_gaps = _ignore_gaps(table, rule, usable, best, c, trace.stakes[c])
    if any_gaps and margin(table, rule, usable, best, c)[0] > TIE:
        _blame_weightiest(table, work, trace, c)
        return
    trace.class_causes[c] |= TOO_FEW_RECORDS
    for j in range(len(usable)):
        if table.counts[usable[j].slot, best] == 0 and usable[j].value_prior == 0:
            _blame(trace, TOO_FEW_RECORDS, c, usable[j].feature, 0.0)


# (table, rule, work, own, trace, best, class): say why the classifier itself kept the class
_own_causes = by_rule("own_causes", {Rule: _credal_causes, Calibration: _calibrated_causes})


@step
def _fill_stakes(
    table: CountTable, rule: AnyRule, work: Work, own: Any, trace: Trace, leader: int
) -> None:
    for f in range(len(table.features)):
        for c in range(len(work.at_stake)):
            work.at_stake[c] = 0.0
        if work.slots.trusted[f] == NO_SLOT:
            families.reckon_missing(table, rule, work, own, f, leader)
        for c in range(len(work.at_stake)):
            trace.stakes[c, f] = work.at_stake[c]


@step
def _rank_blamed(trace: Trace) -> None:
    weights = trace.feature_weights
    for rank in range(_RANKS, 0, -1):
        weightiest = 0
        for f in range(len(weights)):
            weightiest = f if weights[f] > weights[weightiest] else weightiest
        if not len(weights) or not weights[weightiest]:
            return
        trace.feature_causes[weightiest] |= rank * FIRST_RANK
        weights[weightiest] = 0.0


@slow_step
def trace_doubt(
    table: CountTable, rule: AnyRule, work: Work, own: Any, trace: Trace
) -> tuple[int, int]:
    """Answer a record whose slots are found, with the causes. Return the best guess and size."""
    leader, used = trace_answer(table, rule, work, own, trace)
    best, size, is_guarded = families.predict(table, rule, work, own, leader), 0, False
    for f in range(len(table.features)):
        trace.feature_causes[f], trace.feature_weights[f] = 0, 0.0
    for c in range(len(trace.answer)):
        trace.class_causes[c] = 0
        size += trace.answer[c]
        is_guarded |= trace.guarded[c] != trace.chosen[c]
    if is_guarded:
        _fill_stakes(table, rule, work, own, trace, leader)
    for c in range(len(trace.answer)):
        if c == best or not trace.answer[c]:
            continue
        if table.progress[0].guarded and table.class_counts[best] and not used:
            trace.class_causes[c] |= NO_USABLE_FEATURE
            _blame_unseen(table, work, trace, NO_USABLE_FEATURE, c)
        elif trace.chosen[c]:
            _own_causes(table, rule, work, own, trace, best, c)
        elif trace.guarded[c]:
            _blame_weightiest(table, work, trace, c)
        else:
            trace.class_causes[c] |= COVERAGE
    _rank_blamed(trace)
    return best, size
