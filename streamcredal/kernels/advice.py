"""The loop that answers new records in full: sets, bounds, causes of doubt and next tests."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamcredal.kernels import families
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.jit import long_kernel, step
from streamcredal.kernels.prospects import PossibleResults, chance_of_single, gain_of, new_results
from streamcredal.kernels.reasons import Trace, new_trace, trace_doubt
from streamcredal.kernels.slots import find_slots
from streamcredal.kernels.stream import Outputs, report_values
from streamcredal.kernels.table import CountTable
from streamcredal.kernels.work import Work, new_work
from streamcredal.schema.arrays import Floats, Ints

NO_TEST = -1
_LEAST_GAIN = 0.01  # bits, for a test that cannot settle the answer by itself to be worth naming


class Counsel(NamedTuple):
    """What to work out for each record, beside the usual outputs."""

    intervals: Floats  # record × class × 2
    causes: NDArray[np.uint16]  # record × (class, then feature)
    next_tests: Ints  # for an open answer; or NO_TEST
    chances: Floats  # that the next test gives a single class
    prospects: Floats  # record × feature × (gain, chance), for every missing test; or no rows


@step
def _best_test(
    table: CountTable, beliefs: Floats, results: PossibleResults, costs: Floats
) -> tuple[int, float]:
    """Return the missing test of most gain for its cost, and that gain."""
    best, best_gain = NO_TEST, 0.0
    for f in range(len(costs)):
        if math.isnan(results.record[f, 0]) and costs[f] < math.inf:
            gain = gain_of(table, f, beliefs, results)
            if gain and (best == NO_TEST or gain * costs[best] > best_gain * costs[f]):
                best, best_gain = f, gain
    return best, best_gain


@step
def _advise(
    table: CountTable,
    rule: AnyRule,
    rows: Floats,
    costs: Floats,
    outputs: Outputs,
    counsel: Counsel,
    scratch: tuple[Work, Any, Trace, PossibleResults],
) -> None:
    work, own, trace, results = scratch
    features, classes = table.missing.shape
    for i in range(rows.shape[1]):
        find_slots(table, rows, i, work.slots)
        report_values(table, work, outputs, i)
        outputs.best[i], size = trace_doubt(table, rule, work, own, trace)
        beliefs = outputs.probabilities[i]
        for c in range(classes):
            outputs.sets[i, c], beliefs[c] = trace.answer[c], work.probabilities[c]
            counsel.causes[i, c] = trace.class_causes[c]
        families.bound(table, rule, work, own, outputs.best[i], counsel.intervals[i])
        if size < 2 and not len(counsel.prospects):
            continue
        for f in range(features):
            counsel.causes[i, classes + f] = trace.feature_causes[f]
            results.record[f, 0] = rows[f, i]
        for f in range(features if len(counsel.prospects) and size else 0):
            if math.isnan(results.record[f, 0]):
                counsel.prospects[i, f, 0] = gain_of(table, f, beliefs, results)
                chance = chance_of_single(table, rule, work, own, trace, f, beliefs, results)
                counsel.prospects[i, f, 1] = chance
        test, gain = _best_test(table, beliefs, results, costs)
        if test != NO_TEST and size > 1:
            chance = chance_of_single(table, rule, work, own, trace, test, beliefs, results)
            if chance or gain >= _LEAST_GAIN:
                counsel.next_tests[i], counsel.chances[i] = test, chance


@long_kernel
def advise_records(
    table: CountTable,
    rule: AnyRule,
    rows: Floats,
    costs: Floats,
    outputs: Outputs,
    counsel: Counsel,
) -> None:
    """Answer each record, and learn none. `costs` are those of the tests, and are positive."""
    scratch = new_work(table), families.new_own(table, rule), new_trace(table), new_results(table)
    _advise(table, rule, rows, costs, outputs, counsel, scratch)
