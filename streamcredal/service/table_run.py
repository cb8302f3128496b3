"""A file's rows through a model, with the replies that the service would give."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamcredal.atomic import replacing
from streamcredal.classifiers import CountingClassifier
from streamcredal.counts.frames import encode_frame
from streamcredal.evaluate import Curve, Run
from streamcredal.figures import Tally
from streamcredal.files.chunks import Chunk
from streamcredal.files.spreadsheets import csv_bytes
from streamcredal.schema.labels import NO_LABEL
from streamcredal.service import replies
from streamcredal.service.config import Config, digest_of
from streamcredal.service.replies import Prediction

Listener = Callable[[list[Prediction]], object]

_CSV_COLUMNS = ("id", "set", "size", "best", "label", "learnt", "missing", "unseen")


class TableRun:
    """Classifies and learns chunk after chunk, keeping four bytes a row for the figures."""

    def __init__(
        self, model: CountingClassifier, config: Config | None, listeners: Sequence[Listener]
    ) -> None:
        self.model, self._listeners = model, listeners
        self.records = self._unlabelled = 0
        self._digest = config.digest if config else digest_of(repr(model))
        self._answers: list[tuple[NDArray[Any], ...]] = []

    def feed(self, chunk: Chunk) -> None:
        model = self.model
        batch = encode_frame(model.counts, chunk.features, chunk.labels)
        answers = model.run_batch(batch, *(replies.WANTED if self._listeners else ["sets"]))
        run, labelled = (
            Run(model.counts.classes, answers.sets, batch.labels),
            batch.labels != NO_LABEL,
        )
        self._answers.append((run.sizes.astype(np.int16), labelled, run.covered))
        if self._listeners:
            waiting = (self._unlabelled + np.cumsum(~labelled)).tolist()
            predictions = replies.predictions(
                model, batch, answers, chunk.ids(), 0, chunk.rows.tolist(), waiting, self._digest
            )
            for listener in self._listeners:
                listener(predictions)
        self.records += len(labelled)
        self._unlabelled += int((~labelled).sum())

    def _columns(self) -> list[NDArray[Any]]:
        return [np.concatenate(column) for column in zip(*self._answers, strict=True)]

    def tally(self, start: int = 0) -> Tally:
        tally = Tally()
        tally.add_many(*(column[start:] for column in self._columns()))
        return tally

    def summary(self) -> dict[str, Any]:
        return {"records": self.records, **self.tally().summary()}

    def curve(self) -> Curve:
        return Curve.of([self._columns()[0]], len(self.model.counts.classes))


@contextmanager
def prediction_writer(path: str) -> Iterator[Listener]:
    """Give a function that writes predictions, as JSON Lines or, by the path's suffix, CSV."""
    with replacing(path) as file:
        if path.lower().endswith(".csv"):
            file.write(csv_bytes([_CSV_COLUMNS]))
            yield lambda predictions: file.write(csv_bytes(map(_csv_row, predictions)))
        else:
            encoder = msgspec.json.Encoder()
            yield lambda predictions: file.write(encoder.encode_lines(predictions))


def _csv_row(p: Prediction) -> tuple[Any, ...]:
    labels, missing, unseen = ("|".join(map(str, names)) for names in (p.set, p.missing, p.unseen))
    return p.id, labels, len(p.set), p.best, p.label, p.learnt, missing, unseen
