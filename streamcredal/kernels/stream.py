"""Classify, then learn: the loop behind records, frames and the service alike."""

from typing import NamedTuple

import numpy as np

from streamcredal.kernels.cells import add_to_cells, cell_room
from streamcredal.kernels.criteria import keep_overlapping, keep_undominated
from streamcredal.kernels.dominance import TIE
from streamcredal.kernels.evidence import TERM, collect_terms, count_classes, find_slots
from streamcredal.kernels.guesses import guess, normalise
from streamcredal.kernels.jit import kernel, record_kernel, step
from streamcredal.kernels.joints import JOINT, bound_joints, bound_posteriors
from streamcredal.kernels.table import (
    BEST,
    CREDAL,
    NO_LABEL,
    NO_SLOT,
    Bools,
    Floats,
    Ints,
    Records,
    Rule,
    Table,
)

LEARNT, RECUT_DUE, NO_ROOM = range(3)


class Answers(NamedTuple):
    """What to work out for each record. An array with no rows is not asked for."""

    sets: Bools  # record × class
    best: Ints  # the most probable class, or NO_LABEL
    probabilities: Floats  # record × class; only together with `best`
    unseen: Bools  # record × feature: a nominal value that no learnt record had


class Work(NamedTuple):
    """Scratch space, used again for each record."""

    slots: Ints
    terms: Records
    joints: Records
    points: Floats
    hints: Ints


@step
def _classify(
    table: Table, rule: Rule, terms: Records, joints: Records, points: Floats, answer: Bools
) -> None:
    if count_classes(table) < 2:  # one known class must not look like a confident diagnosis
        return
    if rule.criterion == BEST:
        answer[guess(table, rule, terms, points)] = True
        return
    bound_joints(table, rule, terms, joints)
    threshold = TIE
    if rule.criterion == CREDAL:
        keep_undominated(table, rule, terms, joints, threshold, answer)
    else:
        bound_posteriors(joints)
        keep_overlapping(table, rule, joints, threshold, answer)


@step
def _guess(table: Table, rule: Rule, terms: Records, probabilities: Floats) -> int:
    """Fill in the posterior probabilities, and return the best class."""
    best = guess(table, rule, terms, probabilities)
    if best != NO_LABEL:
        normalise(probabilities, best)
    return best


@step
def _add_to_slots(table: Table, slots: Ints, label: int) -> None:
    column = np.uint64(label)
    table.class_counts[column] += 1
    table.progress[0].seen += 1
    for f in range(len(slots)):
        if slots[f] == NO_SLOT:
            table.missing[f, column] += 1
            continue
        slot = np.uint64(slots[f])
        table.counts[slot, column] += 1
        table.totals[slot] += 1
        if table.totals[slot] == 1:
            feature = table.features[f]
            feature.values += not (feature.numeric or feature.declared)


@step
def _headroom(table: Table) -> int:
    """Return how many records can be learnt before the table needs Python's attention."""
    progress = table.progress[0]
    return int(min(progress.next_recut - progress.seen, cell_room(table)))


@step
def _answer(table: Table, rule: Rule, work: Work, answers: Answers, i: int) -> None:
    terms = work.terms[: collect_terms(table, rule, work.slots, work.terms)]
    if len(answers.sets):
        _classify(table, rule, terms, work.joints, work.points, answers.sets[i])
    if len(answers.best):
        points = answers.probabilities[i] if len(answers.probabilities) else work.points
        answers.best[i] = _guess(table, rule, terms, points)
    if len(answers.unseen):
        for f in range(len(work.slots)):
            nominal = work.slots[f] != NO_SLOT and not table.features[f].numeric
            answers.unseen[i, f] = nominal and table.totals[work.slots[f]] == 0


@step
def _run(
    table: Table, rule: Rule, rows: Floats, labels: Ints, start: int, answers: Answers, work: Work
) -> int:
    stop, headroom = start, _headroom(table)
    while stop < len(labels) and headroom:
        find_slots(table, rows, stop, work.slots)
        if len(answers.sets) or len(answers.best):
            _answer(table, rule, work, answers, stop)
        if labels[stop] != NO_LABEL:
            _add_to_slots(table, work.slots, labels[stop])
            headroom -= 1
        stop += 1
    add_to_cells(table, rows, labels, start, stop, work.hints)
    return stop


@kernel
def run_records(
    table: Table, rule: Rule, rows: Floats, labels: Ints, start: int, answers: Answers
) -> int:
    """Answer each record from `start` on, then learn it if it has a label.

    Return the first record not done, which is early if a recut is due or the cells are full.
    """
    features, classes = len(table.features), len(table.class_counts)
    work = Work(
        np.empty(features, np.int64),
        np.empty(features, TERM),
        np.empty(classes, JOINT),
        np.empty(classes, np.float64),
        np.zeros(4096, np.int64),
    )
    while start < len(labels) and _headroom(table):
        start = _run(table, rule, rows, labels, start, answers, work)
    return start


@kernel
def _unpack(table: Table, packed: bytes) -> tuple[Floats, Ints]:
    rows = np.frombuffer(packed, np.float64).reshape((len(table.features), 1))
    slots = np.empty(len(table.features), np.int64)
    find_slots(table, rows, 0, slots)
    return rows, slots


@kernel
def terms_of(table: Table, rule: Rule, packed: bytes) -> Records:
    terms = np.empty(len(table.features), TERM)
    return terms[: collect_terms(table, rule, _unpack(table, packed)[1], terms)]


@record_kernel
def classify_record(table: Table, rule: Rule, packed: bytes, answer: bytearray) -> None:
    """Set the bytes of `answer` that stand for the undominated classes."""
    joints, points = np.empty(len(table.costs), JOINT), np.empty(len(table.costs), np.float64)
    _classify(
        table, rule, terms_of(table, rule, packed), joints, points, np.frombuffer(answer, np.bool_)
    )


@record_kernel
def guess_record(table: Table, rule: Rule, packed: bytes, probabilities: Floats) -> int:
    return _guess(table, rule, terms_of(table, rule, packed), probabilities)


@record_kernel
def bound_record(table: Table, rule: Rule, packed: bytes, intervals: Floats) -> None:
    """Fill `intervals` (class × 2) with the bounds on each posterior."""
    joints = np.empty(len(table.class_counts), JOINT)
    bound_joints(table, rule, terms_of(table, rule, packed), joints)
    bound_posteriors(joints)
    for c in range(len(joints)):
        intervals[c, 0], intervals[c, 1] = joints[c].low, joints[c].high


@record_kernel
def learn_record(table: Table, packed: bytes, label: int) -> int:
    """Learn one record. Return LEARNT, RECUT_DUE, or NO_ROOM if the cells must grow first."""
    if _headroom(table) == 0:
        return NO_ROOM
    rows, slots = _unpack(table, packed)
    _add_to_slots(table, slots, label)
    add_to_cells(table, rows, np.full(1, label), 0, 1, np.zeros(1, np.int64))
    return RECUT_DUE if table.progress[0].seen == table.progress[0].next_recut else LEARNT
