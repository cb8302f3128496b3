"""What a missing test might show, and what each result would do to the answer.

A result v has the chance Σ p(c | x) P(v | c). The test's gain is the mutual information between
its result and the class, given the record so far.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamcredal.kernels.cells import place_at, value_of
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.jit import allocating_step, slow_step, step
from streamcredal.kernels.reasons import Trace, trace_answer
from streamcredal.kernels.slots import find_slot, find_slots
from streamcredal.kernels.table import MISTRUST, CountTable, Structs
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Floats


class PossibleResults(NamedTuple):
    """The results that tests can have. A feature's are worked out when it is first missing."""

    ready: Floats  # by feature: 1 once they are
    values: Floats  # by slot: a coded value that is typical of it
    chances: Floats  # slot × class: P(v | c)
    entropies: Floats  # feature × class: of the result, in that class
    record: Floats  # feature × 1: the record that is being advised on


@allocating_step
def new_results(table: CountTable) -> PossibleResults:
    return PossibleResults(
        np.zeros(len(table.features)),
        np.empty(len(table.totals)),
        np.empty(table.counts.shape),
        np.empty(table.missing.shape),
        np.empty((len(table.features), 1)),
    )


@step
def _slots_of(feature: Structs) -> tuple[int, int]:
    """Return the run of slots that a result can fall in; none if the model would not use it."""
    if not feature.selected or feature.doubt > MISTRUST or not feature.records:
        return 0, 0
    return (feature.start, feature.stop) if feature.values else (feature.stop, feature.end)


@step
def _find_medians(table: CountTable, feature: Structs, start: int, stop: int, out: Floats) -> None:
    cell = passed = before = 0
    for slot in range(start, stop):
        while cell < feature.cells - 1:
            records = 0
            for c in range(len(table.costs)):
                records += table.cell_counts[place_at(table, feature, cell), c]
            if 2 * (passed + records) > 2 * before + table.totals[slot]:
                break
            cell, passed = cell + 1, passed + records
        before += table.totals[slot]
        # Under a window the cells lag behind the bins, so the median may lie outside its own.
        least = np.nextafter(table.cuts[slot - 1], math.inf) if slot > start else -math.inf
        out[slot] = min(
            max(value_of(table.cell_keys[feature.first + cell]), least), table.cuts[slot]
        )


@slow_step
def _prepare(table: CountTable, f: int, results: PossibleResults) -> None:
    feature = table.features[f]
    start, stop = _slots_of(feature)
    prior = 0.0  # a record for each value, or a feature of many values would seem to say much
    for slot in range(start, stop):
        results.values[slot] = slot - start
        prior += table.totals[slot] > 0
    if feature.numeric:
        _find_medians(table, feature, start, stop, results.values)
    for c in range(len(table.costs)):
        measured, entropy = table.class_counts[c] - table.missing[f, c], 0.0
        for slot in range(start, stop):
            overall = table.totals[slot] / feature.records
            chance = (table.counts[slot, c] + prior * overall) / (measured + prior)
            results.chances[slot, c] = chance
            entropy -= chance * np.log2(chance) if chance else 0.0
        results.entropies[f, c] = entropy
    results.ready[f] = 1


@step
def _chance_of(results: PossibleResults, slot: int, beliefs: Floats) -> float:
    chance = 0.0
    for c in range(len(beliefs)):
        chance += beliefs[c] * results.chances[slot, c]
    return chance


@step
def gain_of(table: CountTable, f: int, beliefs: Floats, results: PossibleResults) -> float:
    """Return what a test is expected to tell of the class, in bits."""
    if not results.ready[f]:
        _prepare(table, f, results)
    start, stop = _slots_of(table.features[f])
    gain = 0.0
    for slot in range(start, stop):
        chance = _chance_of(results, slot, beliefs)
        gain -= chance * np.log2(chance) if chance else 0.0
    for c in range(len(beliefs)):
        gain -= beliefs[c] * results.entropies[f, c]
    return gain if gain > 1e-12 else 0.0


@slow_step
def chance_of_single(
    table: CountTable,
    rule: AnyRule,
    work: Work,
    own: Any,
    trace: Trace,
    f: int,
    beliefs: Floats,
    results: PossibleResults,
) -> float:
    """Answer `results.record` with each result of a test, and sum the chances of one class."""
    start, stop = _slots_of(table.features[f])
    single = 0.0
    find_slots(table, results.record, 0, work.slots)
    for slot in range(start, stop):
        if table.totals[slot]:
            find_slot(table, f, results.values[slot], table.progress[0].guarded, work.slots)
            trace_answer(table, rule, work, own, trace)
            size = 0
            for c in range(len(beliefs)):
                size += trace.answer[c]
            single += _chance_of(results, slot, beliefs) if size == 1 else 0.0
    return min(single, 1.0)
