"""Section 3 of Zaffalon, Wesnes and Petrini (2003), worked out from held-out answers."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamcredal.evaluate.runs import Run
from streamcredal.evaluate.statistics import Cases, Share, mean, p_greater
from streamcredal.schema.arrays import Floats, Ints

TESTS = (("C1", "N"), ("C1", "Ns"), ("N", "Ns"), ("Ns", "Rs"), ("Cs", "dumb"))
_RELIABILITY_BINS = 10


class HeldOut(NamedTuple):
    """The classifiers' answers to records that they had not learnt."""

    ncc: Run
    roc: Run
    best: Ints  # naive Bayes's
    probabilities: dict[float, Floats]  # naive Bayes's, by exponent
    cases: Cases


class Quadrant(msgspec.Struct):
    """The cases in which each of the NCC and the RoC was determinate, or was not."""

    ncc_determinate: bool
    roc_determinate: bool
    cases: float
    ncc_accuracy: Share
    ncc_set_size: float | None
    roc_accuracy: Share
    roc_set_size: float | None


class ProbabilityScores(msgspec.Struct):
    """How far a classifier's probabilities can be believed. Lower scores are better."""

    exponent: float | None  # naive Bayes's alone
    brier_score: float
    log_score: float
    reliability: list[tuple[float, Share]]  # each band's mean best probability, and its accuracy


class Comparison(msgspec.Struct):
    shares: dict[str, Share]  # tables 1 and 3
    p_values: dict[str, float | None]
    set_size: dict[str, float | None]
    partition: list[Quadrant]  # tables 2 and 4
    confusion: list[list[float]]  # table 5: true class × the NCC's single answer
    differentiation: list[tuple[Any, Any, Share]]  # table 6
    calibration: list[ProbabilityScores]


def compare(answers: HeldOut) -> Comparison:
    ncc, cases = answers.ncc, answers.cases
    single, right, share = ncc.sizes == 1, answers.best == cases.labels, cases.share
    cells, confusion = confusion_of(ncc)

    # The dumb predictor draws from the same sets, so it holds a class as often as they do.
    holds = ncc.sets[~single].sum(axis=0) / max((~single).sum(), 1)
    shares = {
        "C1": share(ncc.covered, single),
        "Cs": share(ncc.covered, ~single),
        "N": share(right),
        "Ns": share(right, ~single),
        "Rs": share(1 / ncc.sizes, ~single & ncc.covered),
        "S": share(~single),
        "dumb": share(holds[cases.labels], ~single),
    }
    partition = []
    for ncc_single in (True, False):
        for roc_single in (True, False):
            among = (single == ncc_single) & ((answers.roc.sizes == 1) == roc_single)
            figures: list[Any] = []
            for run in (ncc, answers.roc):
                figures += share(run.covered, among), mean(run.sizes[among])
            partition.append(Quadrant(ncc_single, roc_single, cases.count(among.sum()), *figures))
    return Comparison(
        shares,
        {f"{a} > {b}": p_greater(shares[a], shares[b]) for a, b in TESTS},
        {
            "NCC": mean(ncc.sizes),
            "RoC": mean(answers.roc.sizes),
            "NCC, indeterminate": mean(ncc.sizes[~single]),
        },
        partition,
        cases.count(confusion),
        list(_differentiation(ncc, cases, cells, confusion)),
        [calibration(p, cases, b) for b, p in answers.probabilities.items()],
    )


def confusion_of(run: Run) -> tuple[Ints, Ints]:
    """Return each answer's cell, and the matrix of true class × single answer.

    An answer of several classes is put past the matrix's end.
    """
    classes = len(run.classes)
    cells = np.where(run.sizes == 1, run.labels * classes + run.sets.argmax(axis=1), classes**2)
    return cells, np.bincount(cells, minlength=classes**2 + 1)[:-1].reshape(classes, classes)


def _differentiation(
    ncc: Run, cases: Cases, cells: Ints, confusion: Ints
) -> Iterator[tuple[Any, Any, Share]]:
    """Give table 6: each pair's accuracy where both the true and the named class are in it."""
    classes, counts = len(confusion), confusion.tolist()
    by_cell, ends = np.argsort(cells, kind="stable"), [0, *confusion.cumsum().tolist()]
    for i, j in combinations(range(classes), 2):
        share = Share()  # telling two classes apart takes cases of both
        if counts[i][i] + counts[i][j] and counts[j][j] + counts[j][i]:
            four = (true * classes + named for true in (i, j) for named in (i, j))
            among = np.concatenate([by_cell[ends[cell] : ends[cell + 1]] for cell in four])
            share = cases.share(ncc.covered, among)
        yield ncc.classes[i], ncc.classes[j], share


def calibration(
    probabilities: Floats, cases: Cases, exponent: float | None = None
) -> ProbabilityScores:
    of_truth = probabilities[np.arange(len(cases.labels)), cases.labels]
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == cases.labels
    bins = np.minimum((confidence * _RELIABILITY_BINS).astype(int), _RELIABILITY_BINS - 1)
    return ProbabilityScores(
        exponent,
        brier_score=float(np.mean((probabilities**2).sum(axis=1) - 2 * of_truth + 1)),
        log_score=float(-np.log(np.maximum(of_truth, np.finfo(float).tiny)).mean()),
        reliability=[
            (float(confidence[among].mean()), cases.share(right, among))
            for among in (bins == number for number in np.unique(bins))
        ],
    )
