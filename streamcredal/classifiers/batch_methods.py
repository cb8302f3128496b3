"""Learning and answering many records at a time."""

from collections.abc import Collection, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from streamcredal.classifiers.answers import Answers, Wanted
from streamcredal.classifiers.holding_counts import HoldingCounts
from streamcredal.counts.deltas import CountDelta
from streamcredal.counts.frames import (
    are_records,
    columns_of,
    encode_frame,
    encode_weighted,
    labels_of,
)
from streamcredal.counts.repeats import repeated
from streamcredal.counts.sparse import SparseCounts
from streamcredal.counts.sparse_learning import learn_records
from streamcredal.counts.updates import forget, run_batch
from streamcredal.errors import InputError
from streamcredal.kernels.coverage import JUDGED_ELSEWHERE
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Columns, Factors
from streamcredal.schema.values import Record
from streamcredal.schema.vocabulary import UNSEEN


class BatchMethods(HoldingCounts):
    # Frames, for users

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn a pandas, polars or pyarrow frame, exactly as a loop of `learn_one` would.

        `w` is a whole number for each row, or one for all: how many times it is counted.
        """
        if y is None:
            raise InputError("learn_many needs the labels")
        if type(self._counts) is SparseCounts and are_records(X):
            learn_records(self._counts, X, labels_of(y), 1 if w is None else w)
            return
        if w is None:
            self.run(encode_frame(self._counts, X, y, all_labelled=True), Wanted.NOTHING)
            return
        for batch in repeated(*encode_weighted(self._counts, X, y, w)):
            self.run(batch, Wanted.NOTHING)

    def predict_set_many(self, X: Any) -> Any:
        """Return a boolean frame with a column for each class."""
        return self._class_frame(X, self.run(self.encode(X), Wanted.SETS).sets)

    def predict_proba_many(self, X: Any) -> Any:
        return self._class_frame(X, self.run(self.encode(X), Wanted.PROBABILITIES).probabilities)

    def predict_many(self, X: Any) -> Any:
        from river.utils.dataframe import to_native_series  # noqa: PLC0415 (slow to import)

        best = self.run(self.encode(X), Wanted.BEST).best
        labels = np.fromiter([*self.labels, None], object)
        return to_native_series(labels[best].tolist(), name="prediction", like=_as_frame(X))

    def _class_frame(self, X: Any, figures: Any) -> Any:
        from river.utils.dataframe import to_native_frame  # noqa: PLC0415 (slow to import)

        return to_native_frame(self._by_label(list(figures.T)), like=_as_frame(X))

    # Coded batches, for front ends, as `interface.Model` describes

    def split(self, X: Any, y: Any) -> tuple[Columns, Factors]:
        return columns_of(self._counts, X), labels_of(y)

    def encode(self, X: Any, y: Any = None) -> Batch:
        return encode_frame(self._counts, X, y)

    def encode_one(self, x: Record, y: Any = None) -> bytes:
        counts = self._counts
        return counts.pack(x) if y is None else counts.admit(x, y, new_features=False)[0]

    def join(self, records: Sequence[bytes], labels: Sequence[int]) -> Batch:
        rows = np.frombuffer(b"".join(records)).reshape(len(records), len(self._counts.positions))
        return Batch(rows.T.copy(), np.array(labels, np.int64))

    def run(
        self, batch: Batch, wanted: Wanted, issued: Sequence[Collection[Any] | None] | None = None
    ) -> Answers:
        verdicts = None
        if issued is not None and self._counts.promise_keys:
            verdicts = np.array([*map(self._verdict, issued, batch.labels.tolist())])
        return self._run(batch, wanted, verdicts)

    def _run(self, batch: Batch, wanted: Wanted, verdicts: Ints | None) -> Answers:
        names, learnt = list(self._counts.positions), self.n_learnt
        if len(batch.rows) != len(names):
            raise ValueError("the batch was coded before the model had all its features")
        outputs = run_batch(self._counts, batch, wanted.value, verdicts)
        return Answers(self.labels, names, learnt, batch.labels, *outputs)

    def delta_of(self, batch: Batch) -> CountDelta | None:
        return None if (batch.rows == UNSEEN).any() else CountDelta.of(self._counts, batch)

    def apply(self, delta: CountDelta) -> None:
        batch = delta.encode(self._counts)
        if not delta.forget:
            self._run(batch, Wanted.NOTHING, np.full(len(batch.labels), JUDGED_ELSEWHERE))
            return
        for row, label in zip(batch.rows.T, batch.labels.tolist(), strict=True):
            forget(self._counts, row.tobytes(), label)


def _as_frame(X: Any) -> nw.DataFrame[Any]:
    if isinstance(X, list):
        raise InputError("X must be a data frame, so that the answer can be one of the same kind")
    frame: nw.DataFrame[Any] = nw.from_native(X, eager_only=True)
    return frame
