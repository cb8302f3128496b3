"""The saved report of a finished run."""

from collections import deque
from typing import Any

import numpy as np

from streamcredal.atomic import replacing
from streamcredal.classifiers.interface import Model
from streamcredal.classifiers.next_tests import TestCosts
from streamcredal.files.chunks import Chunk
from streamcredal.monitor.events import Event, Offer
from streamcredal.monitor.next_tests import tests_to_order
from streamcredal.monitor.tracker import Tracker
from streamcredal.monitor.view import saved_page
from streamcredal.replies import Prediction


def _event_of(p: Prediction) -> Event:
    """Do what the tracker would do for any object, but faster."""
    problems = tuple(p.missing), tuple(p.unseen), tuple(p.out_of_range), tuple(p.drifted)
    return Event("prediction", tuple(p.set), p.label, p.learnt, *problems, p.best, p.probability)


class RunReport:
    """Takes each chunk of a run and its predictions. The page holds no id and no value."""

    def __init__(self) -> None:
        self._tracker = Tracker()
        self._replies: deque[Prediction] = deque(maxlen=self._tracker.window)
        self._records: deque[dict[Any, Any]] = deque(maxlen=self._tracker.window)

    def take(self, predictions: list[Prediction]) -> None:
        self._tracker.update(map(_event_of, predictions))
        self._replies += predictions[-self._tracker.window :]

    def keep_latest(self, chunk: Chunk) -> None:
        rows = np.arange(len(chunk.rows))[-self._tracker.window :]
        self._records += chunk.take(rows).records()

    def _next_tests(self, model: Model, costs: TestCosts) -> dict[str, Any]:
        """Ask the final model about the recent records whose answers were open."""
        pairs = zip(self._records, self._replies, strict=True)
        were_open = [(record, reply) for record, reply in pairs if len(reply.set) > 1]
        offers: list[list[Offer] | None] = [None] * len(were_open)
        if any(reply.missing for _, reply in were_open):
            advice = model.advise(model.encode([record for record, _ in were_open]), costs)
            for row in np.flatnonzero(advice.answers.sets.sum(axis=1) > 1).tolist():
                record, _ = were_open[row]
                tests = model.next_tests(record, costs)
                offers[row] = [Offer(str(test.feature), test.chance_of_single) for test in tests]
        return tests_to_order(offers)

    def save(
        self, path: str, title: str, facts: list[tuple[str, str]], model: Model, costs: TestCosts
    ) -> None:
        figures = self._tracker.snapshot() | {"next_tests": self._next_tests(model, costs)}
        with replacing(path) as file:
            file.write(saved_page(title, figures, facts).encode())
