"""A file's rows through a model, with the replies that the service would give."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamcredal import replies
from streamcredal.atomic import replacing
from streamcredal.classifiers.explanation import Explanation
from streamcredal.classifiers.interface import Answers, Batch, Model, Wanted
from streamcredal.evaluate.curve import Curve
from streamcredal.evaluate.runs import Run
from streamcredal.evaluate.scoring import require_explanations
from streamcredal.files.chunks import Chunk
from streamcredal.files.overlap import ahead
from streamcredal.files.spreadsheets import csv_bytes, csv_of_columns
from streamcredal.replies import ModelVersion, Prediction, digest_of
from streamcredal.schema.labels import NO_LABEL
from streamcredal.tally import Tally

Listener = Callable[[list[Prediction]], object]

_EXPLAINED = 1000  # rows whose explanations are held at a time
_FEATURE_LISTS = ("missing", "unseen", "out_of_range", "drifted", "censored")
_CSV_COLUMNS = ("id", "set", "size", "best", "label", "learnt", *_FEATURE_LISTS)


class FileRun:
    """Classifies and learns chunk after chunk, keeping five bytes a row for the figures."""

    def __init__(
        self,
        model: Model,
        listeners: Sequence[Listener] = (),
        digest: str | None = None,
        explain: bool = False,
    ) -> None:
        if explain:
            require_explanations(model)
        self.model, self._listeners, self._explain = model, listeners, explain
        self.records = self._unlabelled = 0
        self._digest = digest or digest_of([model.kind, model.settings])
        self._version = ModelVersion(self._digest, window=model.settings.get("window") or math.inf)
        self._first_learnt = model.n_learnt
        self.out_of_range, self.drifted = Counter[Any](), Counter[Any]()  # rows, by feature
        self._answers: list[tuple[NDArray[Any], ...]] = []

    def feed(self, chunk: Chunk) -> None:
        for answered in self._answered(chunk):
            self._note(*answered)

    def feed_each(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Give back the rows once they are fed. The listeners work while the next are answered."""
        answered = (part for chunk in chunks for part in self._answered(chunk))
        overlaps = self._listeners and not self._explain  # explaining is Python, as listening is
        for chunk, answers, explanations in ahead(answered) if overlaps else answered:
            self._note(chunk, answers, explanations)
            yield chunk

    def _answered(self, chunk: Chunk) -> Iterator[tuple[Chunk, Answers, list[Explanation]]]:
        batch = self.model.encode(chunk.features, chunk.labels)
        if not self._explain:
            wanted = Wanted.REPLIES if self._listeners else Wanted.SETS
            yield chunk, self.model.run(batch, wanted), []
            return
        for rows in np.split(
            np.arange(len(chunk.rows)), range(_EXPLAINED, len(chunk.rows), _EXPLAINED)
        ):
            part = chunk.take(rows)
            yield part, *self._explained(part, batch.take(rows))

    def _explained(self, chunk: Chunk, batch: Batch) -> tuple[Answers, list[Explanation]]:
        """Answer row by row, so that each explanation is from before its record is learnt."""
        explanations, each = [], []
        for row, record in enumerate(chunk.records()):
            explanations.append(self.model.explain_one(record))
            each.append(self.model.run(batch.take(np.array([row])), Wanted.REPLIES))
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(answers, name) for answers in each])
            for name in ("labels", "sets", "best", "probabilities", "fates")
        }
        set_aside = np.sum([answers.set_aside for answers in each], axis=0)
        return replace(each[0], **joined, set_aside=set_aside), explanations

    def _note(self, chunk: Chunk, answers: Answers, explanations: list[Explanation]) -> None:
        run, labelled = Run.of(answers), answers.labels != NO_LABEL
        self._answers.append((run.sizes.astype(np.int16), run.covered, run.labels.astype(np.int16)))
        for total, rows in zip((self.out_of_range, self.drifted), answers.set_aside, strict=True):
            total.update({answers.features[f]: int(rows[f]) for f in np.flatnonzero(rows)})
        if self._listeners:
            waiting = (self._unlabelled + np.cumsum(~labelled)).tolist()
            counted = replace(answers, learnt=self._first_learnt + self.records - self._unlabelled)
            predictions = replies.predictions(
                counted, chunk.ids(), 0, chunk.rows.tolist(), waiting, self._digest, self._version
            )
            for name, rows in sorted(chunk.censored.items()):
                for i in np.flatnonzero(rows):
                    predictions[i].censored = [*predictions[i].censored, name]
            for prediction, explanation in zip(predictions, explanations, strict=False):
                prediction.explanation = explanation
            for listener in self._listeners:
                listener(predictions)
        self.records += len(labelled)
        self._unlabelled += int((~labelled).sum())

    def _column(self, position: int) -> NDArray[Any]:
        return np.concatenate([chunk[position] for chunk in self._answers])

    def tally(self, start: int = 0) -> Tally:
        sizes, covered, labels = (self._column(position)[start:] for position in range(3))
        tally = Tally()
        tally.add_many(sizes, covered, labels, self.model.labels)
        return tally

    def summary(self) -> dict[str, Any]:
        """Return the figures ready for JSON, with classes written as in the predictions."""
        return {"records": self.records, **msgspec.to_builtins(self.tally().summary())}

    def curve(self) -> Curve:
        return Curve.of([self._column(0)], len(self.model.labels))


@contextmanager
def prediction_writer(path: str, explained: bool = False) -> Iterator[Listener]:
    """Give a function that writes predictions, as JSON Lines or, by the path's suffix, CSV."""
    with replacing(path) as file:
        if path.lower().endswith(".csv"):
            file.write(csv_bytes([(*_CSV_COLUMNS, "explanation") if explained else _CSV_COLUMNS]))
            yield lambda rows: file.write(csv_of_columns(_csv_columns(rows, explained)))
        else:
            encoder = msgspec.json.Encoder()
            yield lambda predictions: file.write(encoder.encode_lines(predictions))


def _csv_columns(predictions: list[Prediction], explained: bool) -> list[Sequence[Any]]:
    def each(field: str) -> list[Any]:
        return list(map(attrgetter(field), predictions))

    sets = each("set")
    return [
        each("id"),
        _joined(sets),
        list(map(len, sets)),
        *map(each, ("best", "label", "learnt")),
        *(_joined(each(field)) for field in _FEATURE_LISTS),
        *([list(map(str, each("explanation")))] if explained else []),
    ]


def _joined(lists: list[list[Any]]) -> list[str]:
    """Write each list as "a|b", working out each distinct one once."""
    join = cache(lambda names: "|".join(map(str, names)))
    return list(map(join, map(tuple, lists)))
