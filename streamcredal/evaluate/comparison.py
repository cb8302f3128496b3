"""Section 3 of Zaffalon, Wesnes and Petrini (2003), worked out from held-out answers."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamcredal.evaluate.runs import Run
from streamcredal.evaluate.statistics import Share, accuracy, differentiation, mean, p_greater
from streamcredal.schema.arrays import Floats, Ints

TESTS = (("C1", "N"), ("C1", "Ns"), ("N", "Ns"), ("Ns", "Rs"), ("Cs", "dumb"))
_RELIABILITY_BINS = 10


class HeldOut(NamedTuple):
    """The classifiers' answers to records that they had not learnt."""

    ncc: Run
    roc: Run
    best: Ints  # naive Bayes's
    probabilities: dict[float, Floats]  # naive Bayes's, by exponent
    repeats: int


class Cell(msgspec.Struct):
    """The cases in which each of the NCC and the RoC was determinate, or was not."""

    ncc_determinate: bool
    roc_determinate: bool
    cases: int
    ncc_accuracy: Share
    ncc_set_size: float | None
    roc_accuracy: Share
    roc_set_size: float | None


class Calibration(msgspec.Struct):
    """How far naive Bayes's probabilities can be believed. Lower scores are better."""

    exponent: float
    brier_score: float
    log_score: float
    reliability: list[
        tuple[float, Share]
    ]  # the mean probability of the best class, and its accuracy


class Comparison(msgspec.Struct):
    shares: dict[str, Share]  # tables 1 and 3
    p_values: dict[str, float | None]
    set_size: dict[str, float | None]
    partition: list[Cell]  # tables 2 and 4
    confusion: list[list[int]]  # table 5: true class × the NCC's single answer
    differentiation: list[tuple[Any, Any, Share]]  # table 6
    calibration: list[Calibration]


def compare(answers: HeldOut) -> Comparison:
    ncc, labels, classes = answers.ncc, answers.ncc.labels, len(answers.ncc.classes)
    single, right = ncc.sizes == 1, answers.best == labels
    pairs = labels[single] * classes + ncc.sets[single].argmax(axis=1)
    confusion = np.bincount(pairs, minlength=classes**2).reshape(classes, classes)

    def share(hits: Any) -> Share:
        return Share.of(hits.sum(), len(hits), answers.repeats)

    # The dumb predictor draws from the same sets, so it holds a class as often as they do.
    holds = ncc.sets[~single].sum(axis=0) / max((~single).sum(), 1)
    shares = {
        "C1": accuracy(confusion, answers.repeats),
        "Cs": share(ncc.covered[~single]),
        "N": share(right),
        "Ns": share(right[~single]),
        "Rs": share(1 / ncc.sizes[~single & ncc.covered]),
        "S": share(~single),
        "dumb": share(holds[labels[~single]]),
    }
    partition = []
    for ncc_single in (True, False):
        for roc_single in (True, False):
            cases = (single == ncc_single) & ((answers.roc.sizes == 1) == roc_single)
            figures: list[Any] = []
            for run in (ncc, answers.roc):
                figures += share(run.covered[cases]), mean(run.sizes[cases])
            partition.append(Cell(ncc_single, roc_single, int(cases.sum()), *figures))
    return Comparison(
        shares,
        {f"{a} > {b}": p_greater(shares[a], shares[b]) for a, b in TESTS},
        {
            "NCC": mean(ncc.sizes),
            "RoC": mean(answers.roc.sizes),
            "NCC, indeterminate": mean(ncc.sizes[~single]),
        },
        partition,
        confusion.tolist(),
        [
            (ncc.classes[i], ncc.classes[j], s)
            for i, j, s in differentiation(confusion, answers.repeats)
        ],
        [_calibration(b, p, labels, answers.repeats) for b, p in answers.probabilities.items()],
    )


def _calibration(exponent: float, probabilities: Floats, labels: Ints, repeats: int) -> Calibration:
    of_truth = probabilities[np.arange(len(labels)), labels]
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    bins = np.minimum((confidence * _RELIABILITY_BINS).astype(int), _RELIABILITY_BINS - 1)
    return Calibration(
        exponent,
        brier_score=float(np.mean((probabilities**2).sum(axis=1) - 2 * of_truth + 1)),
        log_score=float(-np.log(np.maximum(of_truth, np.finfo(float).tiny)).mean()),
        reliability=[
            (float(confidence[cases].mean()), Share.of(right[cases].sum(), cases.sum(), repeats))
            for cases in (bins == number for number in np.unique(bins))
        ],
    )
