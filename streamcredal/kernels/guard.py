"""The guard against what a record lacks, and against features that have begun to mislead.

A class is kept if, had the patient that class, the missing tests would on average have overturned
the leader. That average is a Kullback-Leibler divergence, from the counts at the last recut.
"""

import numpy as np

from streamcredal.kernels.intrinsics import unsigned
from streamcredal.kernels.jit import slow_step, step
from streamcredal.kernels.slots import Slots, is_bound, is_unweighed
from streamcredal.kernels.table import MISTRUST, NO_SLOT, CountTable
from streamcredal.kernels.terms import is_class
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Bools, Floats

# A feature's doubt is a cumulative sum test, kept as a product: the likelihood ratio of "it says
# nothing of the class" to "it says what the counts say".
_MOST_DOUBT = MISTRUST**1.5  # so that trust comes back within a hundred records
_MOST_IN_ONE_RECORD = 8.0


@slow_step
def _work_out_divergence(
    table: CountTable, start: int, stop: int, leader: int, divergence: Floats
) -> None:
    """Fill in KL(P(· | c) ‖ P(· | leader)) for each class c, over one view's slots."""
    counts, records, values, led = table.counts_at_cut, 0, 0, 0
    for slot in range(start, stop):
        total = 0
        for c in range(len(divergence)):
            total += counts[slot, c]
        records, values, led = records + total, values + (total > 0), led + counts[slot, leader]
    for c in range(len(divergence)):
        divergence[c] = 0.0
    for slot in range(start, stop):
        total = 0
        for c in range(len(divergence)):
            total += counts[slot, c]
        if total:
            share = (total + 0.5) / (records + values / 2)
            in_leader = (counts[slot, leader] + share) / (led + 1)
            for c in range(len(divergence)):
                weight = counts[slot, c] + share
                divergence[c] += weight * np.log(weight / in_leader)
    for c in range(len(divergence) if records else 0):
        size = 1
        for slot in range(start, stop):
            size += counts[slot, c]
        divergence[c] = divergence[c] / size - np.log(size)


@step
def _add_view(
    table: CountTable, work: Work, view: int, start: int, stop: int, leader: int, weight: float
) -> None:
    """Add a missing view's divergences to what is at stake. They are cached, by leader."""
    classes, edition = len(work.at_stake), table.progress[0].edition
    key = view * classes + leader
    cached = table.divergences[unsigned(key & (len(table.divergences) - 1))]
    if cached[classes] != key or cached[classes + 1] != edition:
        _work_out_divergence(table, start, stop, leader, work.divergence)
        for c in range(classes):
            cached[c] = work.divergence[c]
        cached[classes], cached[classes + 1] = key, edition
    for c in range(classes):
        work.at_stake[c] += weight * cached[c]


@step
def add_at_stake(
    table: CountTable, work: Work, f: int, leader: int, weight: float, even_weight: float
) -> None:
    """Reckon with a missing feature. A gap that is usual for the leader counts for little."""
    feature, records = table.features[f], table.class_counts[unsigned(leader)]
    if is_unweighed(feature, work.slots.values[f]):
        return
    view = 2 * feature.position
    share = (records - table.missing[f, unsigned(leader)]) / max(records, 1)
    if feature.values:
        _add_view(table, work, view, feature.start, feature.stop, leader, share * weight)
    if feature.end > feature.stop:
        _add_view(table, work, view + 1, feature.stop, feature.end, leader, share * even_weight)


@step
def keep_what_is_at_stake(table: CountTable, work: Work, answer: Bools) -> None:
    for c in range(len(answer)):
        stake = work.at_stake[c]
        if stake > 0 and not answer[c] and is_class(table, c):
            answer[c] = np.log(work.odds[c]) <= stake


@step
def watch(table: CountTable, slots: Slots, label: int) -> None:
    """See how each feature bears out a label that is about to be learnt, and recut if due.

    Numbers that are set aside, or that have doubled since they were cut, bring the recut forward.
    Each time it takes twice as many, so that a lasting drift does not recut without end.
    """
    progress, column, unsettled = table.progress[0], unsigned(label), False
    for f in range(len(table.features)):
        feature, slot = table.features[f], slots.counted[f]
        if slot == NO_SLOT or feature.rare:
            continue
        # P(v) / P(v | label), smoothed the more for a feature of many values.
        overall, prior = table.totals[unsigned(slot)] + 0.5, feature.values + 1.0
        in_class = table.counts[unsigned(slot), column] * (feature.records + 1.0) + prior * overall
        ratio = (table.class_counts[column] - table.missing[f, column] + prior) * overall / in_class
        doubt = feature.doubt * feature.strictness * min(ratio, _MOST_IN_ONE_RECORD)
        feature.doubt = min(max(doubt, 1.0), _MOST_DOUBT)
        if feature.numeric:
            outgrown = feature.records > 2 * feature.records_at_cut
            unsettled |= outgrown or (slots.trusted[f] == NO_SLOT and not is_bound(slots.values[f]))
    progress.unsettled += unsettled
    if progress.unsettled >= progress.patience:
        progress.next_recut = progress.seen + 1
