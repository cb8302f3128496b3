"""From a coded record to the terms of the naive product."""

import numpy as np

from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import step
from streamcredal.kernels.table import (
    BEST,
    NO_SLOT,
    STRONG,
    CountTable,
    Rule,
    Structs,
    struct_type,
)
from streamcredal.schema.arrays import Ints

# One feature's factor in the product.
TERM = struct_type(
    feature=np.int64,
    slot=np.int64,  # NO_SLOT where a missing value is still to be reckoned with
    tried=np.int64,  # the slot that dominance is being tested with
    worst=np.int64,  # the one that gave the least margin
    values=np.float64,  # V
    value_prior=np.float64,  # α / V
    total_prior=np.float64,  # α
    at_random=np.bool_,
)


@step
def is_value(table: CountTable, feature: Structs, slot: int) -> bool:
    """Say whether a slot is one of the V values, rather than spare or never learnt."""
    return bool(feature.numeric | feature.declared | (table.totals[unsigned(slot)] > 0))


@step
def _was_ever_missing(table: CountTable, f: int) -> bool:
    records = 0
    for c in range(len(table.class_counts)):
        records += table.missing[f, c]
    return records > 0


@step
def _collect(
    table: CountTable, rule: Rule, slots: Ints, terms: Structs, priors: bool, rare: bool
) -> int:
    count = 0
    for f in range(len(table.features)):
        feature, slot = table.features[f], slots[f]
        values = feature.values
        present = slot != NO_SLOT  # too random to branch on
        if rare and rule.missing_is_value and (values or feature.cells):
            values = max(values, 1) + (not present or _was_ever_missing(table, f))
        if values == 0 or not feature.selected:
            continue
        term = terms[unsigned(count)]
        term.feature, term.slot, term.at_random = f, slot, feature.at_random
        term.value_prior = term.total_prior = 0.0
        if priors:
            if not (feature.numeric | feature.declared):  # V counts the record's own value
                values += present & (table.totals[unsigned(slot * present)] == 0)
            elif values == 1 and rule.criterion == STRONG:  # a gap can be filled in only one way
                term.at_random = True
            term.values = values
            term.value_prior, term.total_prior = rule.value_weight, rule.value_weight * values
        if rare and rule.feature_weight:
            term.value_prior += rule.feature_weight / values
            term.total_prior += rule.feature_weight
        count += present | feature.worst_case | (rare and rule.missing_is_value)
    return count


@step
def collect_terms(
    table: CountTable, rule: Rule, slots: Ints, terms: Structs, guessing: bool
) -> int:
    """Fill `terms` with the features that bear on a record, and return how many they are.

    Each constant flag compiles to a loop of its own, so the paper's models pay for no other.
    """
    if rule.missing_is_value or rule.feature_weight:
        return _collect(table, rule, slots, terms, True, True)
    if guessing or rule.value_weight or rule.criterion == BEST:
        return _collect(table, rule, slots, terms, True, False)
    return _collect(table, rule, slots, terms, False, False)


@step
def raw_counts(table: CountTable, term: Structs, slot: int, c: int) -> tuple[int, int]:
    """Return n(a, c) and m(c)."""
    column = unsigned(c)
    return table.counts[unsigned(slot), column], table.missing[unsigned(term.feature), column]


@step
def count_bounds(table: CountTable, term: Structs, slot: int, c: int) -> tuple[float, float, float]:
    """Return L, U and D: the lower count, the upper count and their total, each with its prior."""
    count, missing = raw_counts(table, term, slot, c)
    lower, total = count + term.value_prior, table.class_counts[c] + term.total_prior
    if term.at_random:
        return lower, lower, total - missing
    return lower, lower + missing, total


@step
def is_class(table: CountTable, c: int) -> bool:
    """Say whether a class has been declared or learnt."""
    return bool(table.progress[0].classes_declared or table.class_counts[c] > 0)


@step
def count_classes(table: CountTable) -> int:
    known = 0
    for c in range(len(table.class_counts)):
        known += is_class(table, c)
    return known
