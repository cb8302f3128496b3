"""A span of replies, counted. The window and the whole stream are both one of these."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from typing import Any

from streamcredal.monitor.events import FEATURE_PROBLEMS, Event
from streamcredal.tally import Tally

_BINS = 10  # of the best guess's probability


@dataclass
class Span:
    records: int = 0
    tally: Tally = field(default_factory=Tally)
    missing: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    out_of_range: Counter[str] = field(default_factory=Counter)
    drifted: Counter[str] = field(default_factory=Counter)
    # Best guesses, by their probability in thousandths and by whether they were right.
    guesses: Counter[tuple[int, bool]] = field(default_factory=Counter)

    def features_with(self, problem: str) -> Counter[str]:
        """Return, for each feature, the number of records in which it had the problem."""
        counts: Counter[str] = getattr(self, problem)
        return counts

    def add(self, predictions: Collection[Event], labelled: Collection[Event]) -> "Span":
        """Count answers, and score those whose label has come, now or late."""
        self.records += len(predictions)
        _count_answers(self.tally, predictions)
        scores = Counter([(len(e.set), e.label in e.set, e.label) for e in labelled])
        for (size, covered, label), count in scores.items():
            self.tally.score(size, covered, count, label)
        self.guesses.update(
            [
                (int(1000 * p + 0.5), e.best == e.label)
                for e in labelled
                if (p := e.probability) is not None and 0 <= p <= 1 and e.set
            ]
        )
        for problem in FEATURE_PROBLEMS:
            if named := list(filter(None, map(attrgetter(problem), predictions))):
                self.features_with(problem).update(chain.from_iterable(named))
        return self

    def copy(self) -> "Span":
        features = {problem: self.features_with(problem).copy() for problem in FEATURE_PROBLEMS}
        return Span(self.records, self.tally.copy(), **features, guesses=self.guesses.copy())

    def reliability(self) -> list[dict[str, Any]]:
        """Return, for each tenth of probability that was stated, how the best guesses fared."""
        rows: list[dict[str, Any]] = [
            {"from": n / _BINS, "to": (n + 1) / _BINS, "stated": 0.0, "right": 0, "cases": 0}
            for n in range(_BINS)
        ]
        for (thousandths, is_right), count in sorted(self.guesses.items()):
            row = rows[min(thousandths * _BINS // 1000, _BINS - 1)]
            row["stated"] += count * thousandths / 1000
            row["right"] += count if is_right else 0
            row["cases"] += count
        return [row | {"stated": row["stated"] / row["cases"]} for row in rows if row["cases"]]

    def summary(self) -> dict[str, Any]:
        """Return what `run --json` prints."""
        return {"records": self.records, **self.tally.summary()}

    def share(self, count: int) -> float:
        return count / self.records if self.records else 0.0

    def problem_share(self, problem: str, feature: str) -> float:
        return self.share(self.features_with(problem)[feature])


def _count_answers(tally: Tally, predictions: Collection[Event]) -> None:
    for size, count in Counter([len(event.set) for event in predictions]).items():
        tally.add(size, weight=count)


def overall_tally(predictions: Collection[Event], labelled: Collection[Event]) -> Tally:
    """Tally without the classes and features, for what is worked out many times a second."""
    tally = Tally()
    _count_answers(tally, predictions)
    for score, count in Counter([(len(e.set), e.label in e.set) for e in labelled]).items():
        tally.score(*score, weight=count)
    return tally
