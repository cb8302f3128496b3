"""The full answer to a batch of new records, which are not learnt."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamcredal.classifiers.answers import Answers
from streamcredal.classifiers.explaining import NO_ANSWER, reasons_of
from streamcredal.counts.counts import Counts
from streamcredal.kernels.advice import NO_TEST, Counsel, advise_records
from streamcredal.kernels.stream import Outputs
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.columns import Factors

__all__ = ["NO_TEST", "Advice", "advise", "run_advice"]


@dataclass(frozen=True)
class Advice:
    answers: Answers  # with sets, best guesses, probabilities and fates
    lower: Floats  # record × class: bounds on the probability
    upper: Floats
    reasons: Factors  # a sentence for each answer that is not a single class
    next_test: Ints  # a feature's position; NO_TEST if the answer is single or none would help
    chance: Floats  # that the next test makes the answer a single class; else NaN


def run_advice(
    counts: Counts, rows: Floats, prices: Floats, every_test: bool
) -> tuple[Outputs, Counsel]:
    (features, records), classes = rows.shape, len(counts.classes)
    if features != len(counts.positions):
        raise ValueError("the batch was coded before the model had all its features")
    counts.backlog.interrupt(counts)  # a test's typical results are read from the cells
    outputs = Outputs(
        sets=np.zeros((records, classes), np.bool_),
        best=np.zeros(records, np.int64),
        probabilities=np.zeros((records, classes)),
        fates=np.zeros((records, features), np.int8),
        set_aside=np.zeros((2, features), np.int64),
    )
    counsel = Counsel(
        intervals=np.zeros((records, classes, 2)),
        causes=np.zeros((records, classes + features), np.uint16),
        next_tests=np.full(records, NO_TEST),
        chances=np.full(records, np.nan),
        prospects=np.full((records if every_test else 0, features, 2), np.nan),
    )
    advise_records(counts.table, counts.rule, rows, prices, outputs, counsel)
    return outputs, counsel


def advise(counts: Counts, batch: Batch, prices: Floats) -> Advice:
    outputs, counsel = run_advice(counts, batch.rows, prices, every_test=False)
    names = list(counts.positions)
    answers = Answers(list(counts.classes), names, counts.learnt, batch.labels, *outputs)
    if len(counts.known_classes()) < 2:
        reasons = Factors([str(NO_ANSWER)], np.zeros(len(batch.labels), np.int64))
    else:
        reasons = _sentences(answers, counsel.causes)
    lower, upper = counsel.intervals.transpose(2, 0, 1)
    return Advice(answers, lower, upper, reasons, counsel.next_tests, counsel.chances)


def _sentences(answers: Answers, causes: NDArray[np.uint16]) -> Factors:
    """Put each distinct row of causes into words once."""
    classes = len(answers.classes)
    doubted = np.flatnonzero(causes[:, :classes].any(axis=1))
    rows = causes[doubted].view(f"V{causes.itemsize * causes.shape[1]}").ravel().tolist()
    places: dict[bytes, int] = {}
    indices = np.full(len(causes), -1)
    indices[doubted] = [places.setdefault(row, len(places)) for row in rows]
    sentences = []
    for row in places:
        flags = memoryview(row).cast("H").tolist()
        reasons = reasons_of(answers.classes, flags[:classes], answers.features, flags[classes:])
        sentences.append("; ".join(map(str, reasons)))
    return Factors(sentences, indices)
