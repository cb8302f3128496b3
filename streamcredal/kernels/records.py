"""The kernels for one record, packed as bytes, which Python makes faster than an array."""

import numpy as np

from streamcredal.kernels.cells import add_to_cells
from streamcredal.kernels.counting import (
    count_in_slots,
    first_uncounted,
    headroom,
    remove_from_cells,
)
from streamcredal.kernels.coverage import threshold_of
from streamcredal.kernels.dominance import log_h, margin
from streamcredal.kernels.evidence import TERM, collect_terms, find_slots
from streamcredal.kernels.jit import kernel, record_kernel
from streamcredal.kernels.joints import JOINT, bound_joints, bound_posteriors
from streamcredal.kernels.stream import classify, posterior
from streamcredal.kernels.table import CountTable, Rule, Structs
from streamcredal.schema.arrays import Floats, Ints

LEARNT, RECUT_DUE, NO_ROOM = range(3)


@kernel
def _unpack(table: CountTable, packed: bytes) -> tuple[Floats, Ints]:
    rows = np.frombuffer(packed, np.float64).reshape((len(table.features), 1))
    slots = np.empty(len(table.features), np.int64)
    find_slots(table, rows, 0, slots)
    return rows, slots


@kernel
def terms_of(table: CountTable, rule: Rule, packed: bytes, guessing: np.bool_) -> Structs:
    terms = np.empty(len(table.features), TERM)
    return terms[: collect_terms(table, rule, _unpack(table, packed)[1], terms, bool(guessing))]


@record_kernel
def classify_record(table: CountTable, rule: Rule, packed: bytes, answer: bytearray) -> None:
    """Set the bytes of `answer` that stand for the classes in the set."""
    joints, points = np.empty(len(table.costs), JOINT), np.empty(len(table.costs), np.float64)
    terms = terms_of(table, rule, packed, np.bool_(False))
    classify(table, rule, terms, joints, points, np.frombuffer(answer, np.bool_))


@record_kernel
def guess_record(table: CountTable, rule: Rule, packed: bytes) -> tuple[int, Floats]:
    """Return the best class, and each class's probability."""
    terms, probabilities = terms_of(table, rule, packed, np.bool_(True)), np.empty(len(table.costs))
    return posterior(table, rule, terms, probabilities), probabilities


@record_kernel
def bound_record(table: CountTable, rule: Rule, packed: bytes) -> Floats:
    """Return the bounds on each posterior, as class × 2."""
    joints, intervals = np.empty(len(table.costs), JOINT), np.empty((len(table.costs), 2))
    bound_joints(table, rule, terms_of(table, rule, packed, np.bool_(False)), joints)
    bound_posteriors(joints)
    for c in range(len(joints)):
        intervals[c, 0], intervals[c, 1] = joints[c].low, joints[c].high
    return intervals


@record_kernel
def learn_record(table: CountTable, packed: bytes, label: int) -> int:
    """Learn one record. Return LEARNT, RECUT_DUE, or NO_ROOM if the cells must grow first."""
    if headroom(table) == 0:
        return NO_ROOM
    rows, slots = _unpack(table, packed)
    count_in_slots(table, slots, label, 1)
    add_to_cells(table, rows, np.full(1, label), 0, 1, np.zeros(1, np.int64))
    return RECUT_DUE if table.progress[0].seen == table.progress[0].next_recut else LEARNT


@record_kernel
def forget_record(table: CountTable, packed: bytes, label: int, cells: bool) -> int:
    """Take a record out and return −1, or change nothing and return a feature that lacks it.

    Without `cells`, the caller knows that it was learnt, and will rebuild the cells.
    """
    values, slots = np.frombuffer(packed, np.float64), _unpack(table, packed)[1]
    if cells:
        uncounted = first_uncounted(table, values, slots, label)
        if uncounted >= 0:
            return uncounted
        remove_from_cells(table, values, label)
    count_in_slots(table, slots, label, -1)
    return -1


@record_kernel
def weigh_pair(
    table: CountTable, rule: Rule, terms: Structs, c: int, rival: int, shares: Floats
) -> tuple[float, float]:
    """Return inf ln h and the threshold, and fill `shares` with each term's part of the former."""
    least, x = margin(table, rule, terms, c, rival)
    classes_alone = log_h(table, rule, terms[:0], c, rival, x)
    for j in range(len(shares)):
        terms[j].tried = terms[j].worst
        shares[j] = log_h(table, rule, terms[j : j + 1], c, rival, x) - classes_alone
    return least, threshold_of(table, rule, len(terms))
