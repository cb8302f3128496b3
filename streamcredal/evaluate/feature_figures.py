"""Which features had values out of range, and which tests would settle the open cases."""

from collections import Counter, defaultdict
from typing import Any

import msgspec
import numpy as np

from streamcredal.classifiers.interface import NO_TEST, Answers, Batch, Model
from streamcredal.evaluate.statistics import Cases


class SettlingTest(msgspec.Struct):
    """A test that some open cases lack."""

    feature: Any
    cases: float  # open cases for which it is the best next test
    settled: float  # how many of them the model expects to get one class from its result


class FeatureFigures:
    """Sums over a study's splits."""

    def __init__(self) -> None:
        self._out_of_range = Counter[Any]()
        self._chances = defaultdict[Any, list[float]](list)

    def add(self, model: Model, tested: Batch, answers: Answers) -> None:
        counts = answers.out_of_range.sum(axis=0).tolist()
        self._out_of_range.update(dict(zip(answers.features, counts, strict=True)))
        lacking = np.flatnonzero((answers.sets.sum(axis=1) > 1) & answers.missing.any(axis=1))
        if len(lacking):
            advice = model.advise(tested.take(lacking))
            for test, chance in zip(advice.next_test.tolist(), advice.chance.tolist(), strict=True):
                if test != NO_TEST:
                    self._chances[answers.features[test]].append(chance)

    def out_of_range(self, cases: Cases) -> dict[Any, float]:
        return {name: cases.count(n) for name, n in self._out_of_range.most_common() if n}

    def next_tests(self, cases: Cases) -> list[SettlingTest]:
        tests = [
            SettlingTest(name, cases.count(len(chances)), cases.count(sum(chances)))
            for name, chances in self._chances.items()
        ]
        return sorted(tests, key=lambda test: (-test.settled, -test.cases))
