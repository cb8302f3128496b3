"""The kernels for one record, packed as bytes, which Python makes faster than an array."""

import math
from typing import Any

import numpy as np

from streamcredal.kernels import families
from streamcredal.kernels.cells import add_record_to_cells, are_cells_full
from streamcredal.kernels.counting import first_uncounted, remove_from_cells
from streamcredal.kernels.coverage import settle, widen
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.handles import Handle, contents, record_kernel
from streamcredal.kernels.intrinsics import as_bytes
from streamcredal.kernels.jit import allocating_step, step
from streamcredal.kernels.slots import find_slots
from streamcredal.kernels.stream import classify, learn, unlearn
from streamcredal.kernels.table import CountTable
from streamcredal.kernels.work import Work
from streamcredal.schema.arrays import Floats
from streamcredal.schema.labels import NO_LABEL

LEARNT, RECUT_DUE, NO_ROOM = range(3)
NO_BACKLOG = bytearray()


@step
def _stamp(table: CountTable, work: Work, leader: int) -> None:
    progress = table.progress[0]
    work.stamp[0], work.stamp[1], work.stamp[2] = progress.seen, progress.edition, leader


@step
def _was_just_answered(table: CountTable, work: Work, values: Floats) -> bool:
    """Say whether the scratch space holds this record's answer, from the counts as they are."""
    progress, last = table.progress[0], work.slots.values
    same = (work.stamp[0] == progress.seen) & (work.stamp[1] == progress.edition)
    for f in range(len(values)):
        same &= (values[f] == last[f]) | (math.isnan(values[f]) & math.isnan(last[f]))
    return bool(same)


@allocating_step
def _column(packed: bytes) -> Floats:
    return np.frombuffer(packed, np.float64).reshape((len(packed) // 8, 1))


@allocating_step
def unpack(handle: Handle, packed: bytes) -> tuple[CountTable, AnyRule, Work, Any]:
    """Return the table, its rule and scratch space, with the record's slots found."""
    table, rule, work, own = contents(handle)
    find_slots(table, _column(packed), 0, work.slots)
    work.stamp[1] = 0  # which is no edition
    return table, rule, work, own


@record_kernel
def classify_record(handle: Handle, packed: bytes) -> bytes:
    """Return a byte for each class, which says whether it is in the set."""
    table, rule, work, own = unpack(handle, packed)
    marks = np.zeros(len(table.costs), np.bool_)
    leader = classify(table, rule, work, own, marks)
    if leader != NO_LABEL and len(table.promises):
        widen(table, work.odds, marks)
    _stamp(table, work, leader)
    return as_bytes(marks)


@record_kernel
def guess_record(handle: Handle, packed: bytes, probabilities: bytearray) -> int:
    """Return the best class, and give each class's probability if there is room for them."""
    table, rule, work, own = unpack(handle, packed)
    best = families.predict(table, rule, work, own, np.int64(NO_LABEL))
    wanted = np.frombuffer(probabilities, np.float64)
    for c in range(len(wanted)):
        wanted[c] = work.probabilities[c]
    _stamp(table, work, best)
    return int(best)


@record_kernel
def bound_record(handle: Handle, packed: bytes) -> Floats:
    """Return the bounds on each posterior, as class × 2."""
    table, rule, work, own = unpack(handle, packed)
    intervals = np.empty((len(table.costs), 2))
    families.bound(table, rule, work, own, np.int64(NO_LABEL), intervals)
    return intervals


@record_kernel
def learn_record(
    handle: Handle, packed: bytes, label: int, verdict: int, backlog: bytearray
) -> int:
    """Learn one record, or say what the table needs first. An answer just given is used again.

    Its numbers wait in `backlog` or, if that is `NO_BACKLOG`, go straight to the cells.
    """
    table, rule, work, own = contents(handle)
    progress, values = table.progress[0], np.frombuffer(packed, np.float64)
    waiting = np.frombuffer(backlog, np.float64)
    free = waiting[1 + int(waiting[0]) * (len(values) + 1) :] if len(waiting) else waiting
    is_full = len(free) == 0 if len(waiting) else are_cells_full(table)
    if is_full or progress.seen == progress.next_recut:
        return NO_ROOM
    leader = work.stamp[2]
    if not _was_just_answered(table, work, values):
        find_slots(table, _column(packed), 0, work.slots)
        leader = NO_LABEL
    if len(table.promises):
        answer = np.zeros(len(table.costs), np.bool_)
        leader = classify(table, rule, work, own, answer)
        if leader != NO_LABEL:
            settle(table, label, work.odds[label], answer[label], verdict)
        progress.debt_waived = False
    learn(table, rule, work, own, label, leader)
    if len(waiting):
        waiting[0], free[0] = waiting[0] + 1, label
        for f in range(len(values)):
            free[1 + f] = values[f]
    else:
        add_record_to_cells(table, work.slots.values, label)
    return RECUT_DUE if progress.seen == progress.next_recut else LEARNT


@record_kernel
def forget_record(handle: Handle, packed: bytes, label: int, cells: bool) -> int:
    """Take a record out and return −1, or change nothing and return a feature that lacks it.

    Without `cells`, the caller knows that it was learnt, and will rebuild the cells.
    """
    table, rule, work, own = unpack(handle, packed)
    if cells:
        uncounted = first_uncounted(table, work.slots.values, work.slots, label)
        if uncounted >= 0:
            return uncounted
        remove_from_cells(table, work.slots.values, label)
    unlearn(table, rule, work, own, label)
    return -1
