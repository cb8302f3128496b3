"""Credal classifiers against baselines that may leave just as many cases open."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamcredal.evaluate.comparison import ProbabilityScores, calibration, confusion_of
from streamcredal.evaluate.runs import Run
from streamcredal.evaluate.statistics import Cases, Difference, Share
from streamcredal.schema.arrays import Bools, Floats, Ints


class Guesses(NamedTuple):
    """A classifier's one answer to each case, and how sure of it it is, if it can say."""

    best: Ints
    confidence: Floats | None = None
    probabilities: Floats | None = None

    @classmethod
    def of(cls, best: Ints, probabilities: Floats) -> "Guesses":
        if not np.isfinite(probabilities).all():
            raise FloatingPointError("a probability is not a number")
        return cls(best, probabilities[np.arange(len(best)), best], probabilities)

    @classmethod
    def joined(cls, parts: Sequence["Guesses"]) -> "Guesses":
        def whole(arrays: list[Any]) -> Any:
            return None if any(array is None for array in arrays) else np.concatenate(arrays)

        return cls(*(whole(list(arrays)) for arrays in zip(*parts, strict=True)))


class ClassOutcomes(msgspec.Struct):
    """What became of one true class's cases. The three shares add up to one."""

    label: Any
    named_rightly: Share
    left_open: Share
    named_wrongly: Share


class Baseline(msgspec.Struct):
    """A baseline when it must answer every case."""

    name: str
    preparation: str  # how the table was given to it
    accuracy: Share
    calibration: ProbabilityScores | None


class Match(msgspec.Struct):
    """A baseline against a credal classifier.

    Attributes
    ----------
    accuracy, by_class
        The baseline's, when it leaves open as many cases as the credal classifier does. These
        and `difference` are None if it has no confidence to choose them by.
    difference
        The credal classifier's accuracy on the cases that it answers, minus `accuracy`.
    where_single, where_open
        The baseline's accuracy on the cases that the credal classifier answers, and on the rest.
    """

    where_single: Share
    where_open: Share
    accuracy: Share | None = None
    difference: Difference | None = None
    by_class: list[ClassOutcomes] | None = None


class Commonest(msgspec.Struct):
    """Always naming the class that most tested cases have."""

    label: Any
    accuracy: Share
    difference: Difference  # the accuracy of the credal classifier's best guess, minus this one


class Credal(msgspec.Struct):
    """A credal classifier's held-out figures, and its match with each baseline, by name."""

    determinacy: Share
    single_accuracy: Share
    coverage: Share
    best_guess_accuracy: Share
    mean_set_size: float
    calibration: ProbabilityScores | None
    by_class: list[ClassOutcomes]
    coverage_by_class: list[Share]
    against: dict[str, Match]
    commonest: Commonest
    confusion: list[list[float]]  # true class × single answer


def baseline_figures(name: str, preparation: str, guesses: Guesses, cases: Cases) -> Baseline:
    accuracy = cases.share(guesses.best == cases.labels)
    return Baseline(name, preparation, accuracy, _calibration(guesses, cases))


def credal_figures(
    run: Run, own: Guesses, baselines: dict[str, Guesses], cases: Cases, split_sizes: list[int]
) -> Credal:
    single = run.sizes == 1
    members = [np.flatnonzero(cases.labels == c) for c in range(len(run.classes))]

    def by_class(right: Bools, answered: Bools) -> list[ClassOutcomes]:
        outcomes = answered & right, ~answered, answered & ~right
        return [
            ClassOutcomes(label, *(cases.share(outcome, among) for outcome in outcomes))
            for label, among in zip(run.classes, members, strict=True)
        ]

    against = {}
    for name, guesses in baselines.items():
        right = guesses.best == cases.labels
        against[name] = match = Match(cases.share(right, single), cases.share(right, ~single))
        if guesses.confidence is not None:
            answered = _most_confident(guesses.confidence, single, split_sizes)
            match.accuracy = cases.share(right, answered)
            match.difference = cases.difference((run.covered, single), (right, answered))
            match.by_class = by_class(right, answered)
    return Credal(
        determinacy=cases.share(single),
        single_accuracy=cases.share(run.covered, single),
        coverage=cases.share(run.covered),
        best_guess_accuracy=cases.share(own.best == cases.labels),
        mean_set_size=float(run.sizes.mean()),
        calibration=_calibration(own, cases),
        by_class=by_class(run.covered, single),
        coverage_by_class=[cases.share(run.covered, among) for among in members],
        against=against,
        commonest=_commonest(run.classes, own, cases),
        confusion=cases.count(confusion_of(run)[1]),
    )


def _commonest(classes: list[Any], own: Guesses, cases: Cases) -> Commonest:
    commonest = np.bincount(cases.labels).argmax()
    right, every = cases.labels == commonest, np.ones(len(cases.labels), np.bool_)
    lead = cases.difference((own.best == cases.labels, every), (right, every))
    return Commonest(classes[commonest], cases.share(right), lead)


def _most_confident(confidence: Floats, single: Bools, split_sizes: list[int]) -> Bools:
    """Choose in each split as many cases as have a single answer.

    Ties go by a split's order, which is random.
    """
    chosen, start = np.zeros(len(single), np.bool_), 0
    for size in split_sizes:
        split = slice(start, start + size)
        surest_first = np.argsort(-confidence[split], kind="stable")
        chosen[start + surest_first[: single[split].sum()]] = True
        start += size
    return chosen


def _calibration(guesses: Guesses, cases: Cases) -> ProbabilityScores | None:
    return None if guesses.probabilities is None else calibration(guesses.probabilities, cases)
