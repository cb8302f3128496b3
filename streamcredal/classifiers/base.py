"""What every classifier here shares: counting, answering, merging and saving."""

import os
from collections.abc import Collection, Iterable
from itertools import compress
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
from river import base

from streamcredal.atomic import replacing
from streamcredal.classifiers import model_file, settings
from streamcredal.counts.counts import Counts, Declarations, Record
from streamcredal.counts.frames import encode_frame
from streamcredal.counts.state import merge_state, restore_state, state_of
from streamcredal.counts.updates import forget, run_batch
from streamcredal.errors import InputError
from streamcredal.kernels import records
from streamcredal.kernels.coverage import settle_record
from streamcredal.kernels.stream import Answers
from streamcredal.kernels.table import Batch, Rule
from streamcredal.schema.arrays import Ints
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.values import is_missing
from streamcredal.schema.vocabulary import UNSEEN

_REMEMBERED_SETS = 4096


class CountingClassifier(base.Classifier):
    """A classifier that answers from counts. A subclass supplies its settings and its `Rule`."""

    stored_as: ClassVar[str]

    def __init__(
        self,
        rule: Rule,
        classes: Iterable[Any] | None,
        nominal_attributes: settings.NominalAttributes,
        warm_up: int,
        max_features: int | None,
        **declarations: Any,
    ) -> None:
        self.classes = settings.class_list(classes)
        self.nominal_attributes = nominal = settings.nominal(nominal_attributes)
        self.warm_up = settings.whole_number("warm_up", warm_up, 0)
        self.max_features = (
            max_features
            if max_features is None
            else settings.whole_number("max_features", max_features, 1)
        )
        values = nominal if isinstance(nominal, dict) else {name: [] for name in nominal or ()}
        self.rule = rule
        self.counts = Counts(
            Declarations(self.classes, values, self.warm_up, self.max_features, **declarations)
        )
        self._sets: dict[bytes, frozenset[Any]] = {}

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def n_learnt(self) -> int:
        """How many records the counts hold."""
        return self.counts.learnt

    # One record at a time

    def learn_one(self, x: Record, y: Any, issued: Collection[Any] | None = None) -> None:
        """Count a labelled record. If it is refused, nothing changes.

        Under `coverage`, a late label is judged against `issued`, the set that its record got.
        """
        counts = self.counts
        answer = self._set_to_judge(x, issued) if self.rule.miss_rate else None
        packed, label = counts.admit(x, y)
        while (outcome := records.learn_record(counts.table, packed, label)) == records.NO_ROOM:
            counts.maintain()
        if answer:
            settle_record(counts.table, self.rule, y not in answer)
        if counts.window and (oldest := counts.window.push(packed, label)):
            records.forget_record(counts.table, *oldest, False)
        if outcome:
            counts.recut()

    def _set_to_judge(self, x: Record, issued: Collection[Any] | None) -> Collection[Any]:
        return self.predict_set_one(x) if issued is None else settings.distinct("issued", issued)

    def forget_one(self, x: Record, y: Any) -> None:
        """Take a learnt record out again, exactly. One that cannot have been learnt is refused."""
        forget(self.counts, x, y)

    def predict_set_one(self, x: Record) -> frozenset[Any]:
        """Return the classes that the data cannot rule out; none until two classes are known."""
        counts = self.counts
        answer = bytearray(len(counts.classes))
        records.classify_record(counts.table, self.rule, counts.pack_and_keep(x), answer)
        key = bytes(answer)
        labels = self._sets.get(key)
        if labels is None:
            labels = frozenset(compress(counts.classes, key))
            if len(self._sets) < _REMEMBERED_SETS:
                self._sets[key] = labels
        return labels

    def predict_one(self, x: Record, **kwargs: Any) -> Any:
        """Return the one best guess, which is in the set whenever that is not empty."""
        counts = self.counts
        probabilities = np.empty(len(counts.classes))
        best = records.guess_record(counts.table, self.rule, counts.pack_and_keep(x), probabilities)
        return None if best == NO_LABEL else counts.classes[best]

    def predict_proba_one(self, x: Record, **kwargs: Any) -> dict[Any, float]:
        """Return each class's probability under one precise prior, missing values ignored."""
        counts = self.counts
        probabilities = np.empty(len(counts.classes))
        records.guess_record(counts.table, self.rule, counts.pack(x), probabilities)
        return self._by_label(probabilities.tolist())

    def predict_interval_one(self, x: Record) -> dict[Any, tuple[float, float]]:
        """Return outer bounds on each class's posterior probability."""
        counts = self.counts
        intervals = np.empty((len(counts.classes), 2))
        records.bound_record(counts.table, self.rule, counts.pack(x), intervals)
        return self._by_label([(low, high) for low, high in intervals.tolist()])

    def count_bounds(self, feature: Any, value: Any) -> dict[Any, tuple[int, int]]:
        """Return each class's lower and upper count of a value, or of the bin that holds it."""
        counts, table = self.counts, self.counts.table
        f = counts.positions.get(feature)
        code = UNSEEN if f is None else counts.encode({feature: value})[f]
        if np.isnan(code) or (f is None and is_missing(value)):
            raise InputError(f"a missing value of feature {feature!r} has no counts")
        lower = np.zeros_like(table.class_counts)
        if f is not None and code != UNSEEN:
            place = table.features[f]
            cuts = table.cuts[place.start : place.stop]
            lower = table.counts[
                place.start + int(cuts.searchsorted(code) if place.numeric else code)
            ]
        upper = lower + (table.class_counts if f is None else table.missing[f])
        return self._by_label(list(zip(lower.tolist(), upper.tolist(), strict=True)))

    def _by_label(self, figures: list[Any]) -> dict[Any, Any]:
        return {self.counts.classes[c]: figures[c] for c in self.counts.known_classes()}

    # A frame at a time

    def learn_many(self, X: Any, y: Any) -> None:
        """Learn a pandas, polars or pyarrow frame, exactly as a loop of `learn_one` would."""
        if y is None:
            raise InputError("learn_many needs the labels")
        batch = encode_frame(self.counts, X, y, all_labelled=True)
        self.run_batch(batch, *["sets"] * bool(self.rule.miss_rate))

    def predict_set_many(self, X: Any) -> Any:
        """Return a boolean frame with a column for each class."""
        return self._class_frame(X, self.run_batch(encode_frame(self.counts, X), "sets").sets)

    def predict_proba_many(self, X: Any) -> Any:
        answers = self.run_batch(encode_frame(self.counts, X), "best", "probabilities")
        return self._class_frame(X, answers.probabilities)

    def predict_many(self, X: Any) -> Any:
        from river.utils.dataframe import to_native_series  # noqa: PLC0415 (slow to import)

        best = self.run_batch(encode_frame(self.counts, X), "best").best
        labels = np.fromiter([*self.counts.classes, None], object)
        return to_native_series(labels[best].tolist(), name="prediction", like=_as_frame(X))

    def _class_frame(self, X: Any, figures: Any) -> Any:
        from river.utils.dataframe import to_native_frame  # noqa: PLC0415 (slow to import)

        return to_native_frame(self._by_label(list(figures.T)), like=_as_frame(X))

    def run_batch(self, batch: Batch, *wanted: str, verdicts: Ints | None = None) -> Answers:
        """Answer each coded record, then learn it if labelled. `wanted` names `Answers` fields.

        A promised coverage is judged only if "sets" is among them.
        """
        return run_batch(self.counts, self.rule, batch, wanted, verdicts)

    # The model as a whole

    def merge(self, other: "CountingClassifier") -> None:
        """Add another model's counts to this one's, and recut. The settings stay this model's."""
        if not isinstance(other, CountingClassifier):
            raise InputError(f"a {type(other).__name__} has no counts to merge")
        merge_state(self.counts, state_of(other.counts))

    def with_settings(self, **changes: Any) -> Self:
        """Return a model with the same counts and cuts, under other constructor settings."""
        model = self.clone(changes)
        restore_state(model.counts, state_of(self.counts))
        return model

    def rediscretize(self) -> None:
        """Recompute the numeric features' cuts now, rather than when they are next due."""
        self.counts.recut()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, atomically, for `streamcredal.load`. It holds exact learnt values."""
        data = self.to_bytes()
        with replacing(path) as file:
            file.write(data)

    def to_bytes(self) -> bytes:
        """Return the contents of the file that `save` writes."""
        stored = model_file.StoredModel(self.stored_as, self._get_params(), state_of(self.counts))
        return model_file.encode(stored)

    def __getstate__(self) -> dict[str, Any]:
        counts = self.counts.declarations, state_of(self.counts)
        return {**self.__dict__, "counts": counts, "_sets": {}}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        declarations, state = attributes["counts"]
        self.__dict__.update(attributes, counts=Counts(declarations))
        restore_state(self.counts, state)


def _as_frame(X: Any) -> nw.DataFrame[Any]:
    if isinstance(X, list):
        raise InputError("X must be a data frame, so that the answer can be one of the same kind")
    frame: nw.DataFrame[Any] = nw.from_native(X, eager_only=True)
    return frame
