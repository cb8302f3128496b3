"""The kernels for one record, packed as bytes, which Python makes faster than an array."""

from typing import Any

import numpy as np

from streamcredal.kernels import families
from streamcredal.kernels.cells import add_record_to_cells, are_cells_full
from streamcredal.kernels.counting import first_uncounted, remove_from_cells
from streamcredal.kernels.coverage import settle, widen
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.jit import allocating_step, record_kernel
from streamcredal.kernels.slots import find_slots
from streamcredal.kernels.stream import classify, learn, unlearn
from streamcredal.kernels.table import CountTable
from streamcredal.kernels.work import Work, new_work
from streamcredal.schema.arrays import Floats
from streamcredal.schema.labels import NO_LABEL

LEARNT, RECUT_DUE, NO_ROOM = range(3)


@allocating_step
def unpack(table: CountTable, rule: AnyRule, packed: bytes) -> tuple[Work, Any]:
    """Return scratch space, with the record's slots found."""
    work = new_work(table)
    rows = np.frombuffer(packed, np.float64).reshape((len(table.features), 1))
    find_slots(table, rows, 0, work.slots)
    return work, families.new_own(table, rule)


@record_kernel
def classify_record(table: CountTable, rule: AnyRule, packed: bytes, answer: bytearray) -> None:
    """Set the bytes of `answer` that stand for the classes in the set."""
    work, own = unpack(table, rule, packed)
    marks = np.frombuffer(answer, np.bool_)
    if classify(table, rule, work, own, marks) != NO_LABEL and len(table.promises):
        widen(table, work.odds, marks)


@record_kernel
def guess_record(table: CountTable, rule: AnyRule, packed: bytes) -> tuple[int, Floats]:
    """Return the best class, and each class's probability."""
    work, own = unpack(table, rule, packed)
    return families.predict(table, rule, work, own, np.int64(NO_LABEL)), work.probabilities


@record_kernel
def bound_record(table: CountTable, rule: AnyRule, packed: bytes) -> Floats:
    """Return the bounds on each posterior, as class × 2."""
    work, own = unpack(table, rule, packed)
    intervals = np.empty((len(table.costs), 2))
    families.bound(table, rule, work, own, intervals)
    return intervals


@record_kernel
def learn_record(table: CountTable, rule: AnyRule, packed: bytes, label: int, verdict: int) -> int:
    """Learn one record. Return LEARNT, RECUT_DUE, or NO_ROOM if the table needs upkeep first."""
    progress, leader = table.progress[0], NO_LABEL
    if progress.seen == progress.next_recut or are_cells_full(table):
        return NO_ROOM
    work, own = unpack(table, rule, packed)
    if len(table.promises):
        answer = np.zeros(len(table.costs), np.bool_)
        leader = classify(table, rule, work, own, answer)
        if leader != NO_LABEL:
            settle(table, label, work.odds[label], answer[label], verdict)
        progress.debt_waived = False
    learn(table, rule, work, own, label, leader)
    add_record_to_cells(table, work.slots.values, label, np.zeros(1, np.int64))
    return RECUT_DUE if progress.seen == progress.next_recut else LEARNT


@record_kernel
def forget_record(table: CountTable, rule: AnyRule, packed: bytes, label: int, cells: bool) -> int:
    """Take a record out and return −1, or change nothing and return a feature that lacks it.

    Without `cells`, the caller knows that it was learnt, and will rebuild the cells.
    """
    work, own = unpack(table, rule, packed)
    if cells:
        uncounted = first_uncounted(table, work.slots.values, work.slots, label)
        if uncounted >= 0:
            return uncounted
        remove_from_cells(table, work.slots.values, label)
    unlearn(table, rule, work, own, label)
    return -1
