"""Classify, then learn: the loop behind records, frames and the service alike."""

from typing import NamedTuple

import numpy as np

from streamcredal.kernels.cells import add_to_cells
from streamcredal.kernels.counting import count_in_slots, headroom
from streamcredal.kernels.coverage import settle, threshold_of
from streamcredal.kernels.criteria import keep_overlapping, keep_undominated
from streamcredal.kernels.evidence import TERM, collect_terms, count_classes, find_slots
from streamcredal.kernels.guesses import guess, normalise
from streamcredal.kernels.jit import long_kernel, step
from streamcredal.kernels.joints import JOINT, bound_joints, bound_posteriors
from streamcredal.kernels.table import BEST, CREDAL, NO_SLOT, Batch, CountTable, Rule, Structs
from streamcredal.schema.arrays import Bools, Floats, Ints
from streamcredal.schema.labels import NO_LABEL

UNJUDGED, COVERED, MISSED = range(3)


class Extras(NamedTuple):
    """What else is known of each record. An array with no records says nothing."""

    verdicts: Ints  # on a set issued earlier; if UNJUDGED, the set given now is judged
    expiring: Batch  # the record that it pushes out of a window


class Outputs(NamedTuple):
    """What to work out for each record. An array with no rows is not asked for."""

    sets: Bools  # record × class
    best: Ints  # the most probable class, or NO_LABEL
    probabilities: Floats  # record × class; only together with `best`
    unseen: Bools  # record × feature: a nominal value that no learnt record had


class Work(NamedTuple):
    """Scratch space, used again for each record."""

    slots: Ints
    terms: Structs
    joints: Structs
    points: Floats
    hints: Ints


@step
def classify(
    table: CountTable, rule: Rule, terms: Structs, joints: Structs, points: Floats, answer: Bools
) -> None:
    if count_classes(table) < 2:  # one known class must not look like a confident diagnosis
        return
    if rule.criterion == BEST:
        answer[guess(table, rule, terms, points)] = True
        return
    bound_joints(table, rule, terms, joints)
    threshold = threshold_of(table, rule, len(terms))
    if rule.criterion == CREDAL:
        keep_undominated(table, rule, terms, joints, threshold, answer)
    else:
        bound_posteriors(joints)
        keep_overlapping(table, rule, joints, threshold, answer)


@step
def posterior(table: CountTable, rule: Rule, terms: Structs, probabilities: Floats) -> int:
    """Fill in the posterior probabilities, and return the best class."""
    best = guess(table, rule, terms, probabilities)
    if best != NO_LABEL:
        normalise(probabilities)
    return best


@step
def _answer(table: CountTable, rule: Rule, work: Work, answers: Outputs, i: int) -> None:
    terms = work.terms[: collect_terms(table, rule, work.slots, work.terms, len(answers.best) > 0)]
    if len(answers.sets):
        classify(table, rule, terms, work.joints, work.points, answers.sets[i])
    if len(answers.best):
        points = answers.probabilities[i] if len(answers.probabilities) else work.points
        answers.best[i] = posterior(table, rule, terms, points)
    if len(answers.unseen):
        for f in range(len(work.slots)):
            nominal = work.slots[f] != NO_SLOT and not table.features[f].numeric
            answers.unseen[i, f] = nominal and table.totals[work.slots[f]] == 0


@step
def _learn(
    table: CountTable, rule: Rule, label: int, extras: Extras, answers: Outputs, work: Work, i: int
) -> None:
    if rule.miss_rate and len(answers.sets) and count_classes(table) >= 2:
        verdict = extras.verdicts[i] if len(extras.verdicts) else UNJUDGED
        settle(
            table, rule, not answers.sets[i, label] if verdict == UNJUDGED else verdict == MISSED
        )
    count_in_slots(table, work.slots, label, 1)
    if len(extras.expiring.labels) and extras.expiring.labels[i] != NO_LABEL:
        find_slots(table, extras.expiring.rows, i, work.slots)
        count_in_slots(table, work.slots, extras.expiring.labels[i], -1)


@step
def _run(
    table: CountTable,
    rule: Rule,
    batch: Batch,
    extras: Extras,
    start: int,
    answers: Outputs,
    work: Work,
) -> int:
    stop, room = start, headroom(table)
    while stop < len(batch.labels) and room:
        find_slots(table, batch.rows, stop, work.slots)
        if len(answers.sets) or len(answers.best):
            _answer(table, rule, work, answers, stop)
        if batch.labels[stop] != NO_LABEL:
            _learn(table, rule, batch.labels[stop], extras, answers, work, stop)
            room -= 1
        stop += 1
    add_to_cells(table, batch.rows, batch.labels, start, stop, work.hints)
    return stop


@long_kernel
def run_records(
    table: CountTable, rule: Rule, batch: Batch, extras: Extras, start: int, answers: Outputs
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
    while start < len(batch.labels) and headroom(table):
        start = _run(table, rule, batch, extras, start, answers, work)
    return start
