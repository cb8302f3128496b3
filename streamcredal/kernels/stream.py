"""Classify, then learn: the loop behind records, frames and the service alike."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamcredal.kernels import families
from streamcredal.kernels.counting import count_in_slots
from streamcredal.kernels.coverage import UNJUDGED, settle, widen
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.guard import keep_what_is_at_stake, watch
from streamcredal.kernels.jit import long_kernel, step
from streamcredal.kernels.slots import DRIFTED, OUT_OF_RANGE, fate_of, find_slots
from streamcredal.kernels.table import NO_SLOT, Batch, CountTable
from streamcredal.kernels.terms import count_classes, is_class
from streamcredal.kernels.work import Work, new_work
from streamcredal.schema.arrays import Bools, Floats, Ints
from streamcredal.schema.labels import NO_LABEL


class SideInputs(NamedTuple):
    """What else is known of each record. An array with no records says nothing."""

    verdicts: Ints  # on a set issued earlier; if UNJUDGED, the set given now is judged
    expiring: Batch  # the record that it pushes out of a window


class Outputs(NamedTuple):
    """What to work out for each record. An array with no rows is not asked for."""

    sets: Bools  # record × class
    best: Ints  # the most probable class, or NO_LABEL
    probabilities: Floats  # record × class; only together with `best`
    fates: NDArray[np.int8]  # record × feature: what became of the value
    set_aside: Ints  # 2 × feature: how many values were out of range, and how many had drifted


@step
def guard(
    table: CountTable, rule: AnyRule, work: Work, own: Any, leader: int, used: bool, answer: Bools
) -> None:
    open_classes = 0
    for c in range(len(answer)):
        answer[c] |= is_class(table, c) & (not used)
        open_classes += not answer[c]
        work.at_stake[c] = 0.0
    for f in range(len(table.features) if open_classes else 0):
        if work.slots.trusted[f] == NO_SLOT:
            families.reckon_missing(table, rule, work, own, f, leader)
    keep_what_is_at_stake(table, work, answer)


@step
def classify(table: CountTable, rule: AnyRule, work: Work, own: Any, answer: Bools) -> int:
    """Mark the set before any promise widens it, and return its leader; NO_LABEL for no set."""
    if count_classes(table) < 2:  # one known class must not look like a confident diagnosis
        return NO_LABEL
    leader, used = families.choose(table, rule, work, own, answer)
    if table.progress[0].guarded:
        guard(table, rule, work, own, leader, used, answer)
    return int(leader)


@step
def learn(table: CountTable, rule: AnyRule, work: Work, own: Any, label: int, leader: int) -> None:
    families.learn(table, rule, work, own, label, leader)
    if table.progress[0].guarded:
        watch(table, work.slots, label)
    count_in_slots(table, work.slots, label, 1)


@step
def unlearn(table: CountTable, rule: AnyRule, work: Work, own: Any, label: int) -> None:
    count_in_slots(table, work.slots, label, -1)
    families.unlearn(table, rule, work, own, label)


@step
def report_values(table: CountTable, work: Work, outputs: Outputs, i: int) -> None:
    for f in range(len(table.features)):
        if work.slots.trusted[f] != work.slots.counted[f]:
            fate = fate_of(table, work.slots, f)
            if fate in (OUT_OF_RANGE, DRIFTED):
                outputs.set_aside[fate - OUT_OF_RANGE, f] += 1
    for f in range(outputs.fates.shape[1] if len(outputs.fates) else 0):
        outputs.fates[i, f] = fate_of(table, work.slots, f)


@step
def _run(
    table: CountTable,
    rule: AnyRule,
    batch: Batch,
    side: SideInputs,
    start: int,
    outputs: Outputs,
    work: Work,
    own: Any,
) -> int:
    progress = table.progress[0]
    for i in range(start, len(batch.labels)):
        if progress.seen == progress.next_recut:
            return i
        label, leader, held = batch.labels[i], NO_LABEL, False
        find_slots(table, batch.rows, i, work.slots)
        report_values(table, work, outputs, i)
        if len(outputs.sets):
            leader = classify(table, rule, work, own, outputs.sets[i])
        if leader != NO_LABEL and len(table.promises):
            held = label != NO_LABEL and outputs.sets[i, label]
            widen(table, work.odds, outputs.sets[i])
        if len(outputs.best):
            outputs.best[i] = families.predict(table, rule, work, own, leader)
            for c in range(len(work.odds) if len(outputs.probabilities) else 0):
                outputs.probabilities[i, c] = work.probabilities[c]
        if label == NO_LABEL:
            continue
        if leader != NO_LABEL and len(table.promises):
            verdict = side.verdicts[i] if len(side.verdicts) else UNJUDGED
            settle(table, label, work.odds[label], held, verdict)
        learn(table, rule, work, own, label, leader)
        if len(side.expiring.labels) and side.expiring.labels[i] != NO_LABEL:
            find_slots(table, side.expiring.rows, i, work.slots)
            unlearn(table, rule, work, own, side.expiring.labels[i])
    return len(batch.labels)


@long_kernel
def run_records(
    table: CountTable, rule: AnyRule, batch: Batch, side: SideInputs, start: int, outputs: Outputs
) -> int:
    """Answer each record from `start` on, then learn it if it has a label, but for its cells.

    Return the first record not done, which is early if a recut is due.
    """
    own = families.new_own(table, rule)
    return _run(table, rule, batch, side, start, outputs, new_work(table), own)
