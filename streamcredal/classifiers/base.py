"""What every classifier here shares: counting, answering, merging and saving."""

import copy
import os
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from streamcredal.atomic import replacing
from streamcredal.classifiers import model_file
from streamcredal.classifiers.advising import Advising
from streamcredal.classifiers.answers import Answers, Wanted
from streamcredal.classifiers.settings import KINDS
from streamcredal.counts import recutting
from streamcredal.counts.counts import Counts
from streamcredal.counts.declarations import Declarations, includes
from streamcredal.counts.deltas import CountDelta
from streamcredal.counts.frames import (
    are_records,
    columns_of,
    encode_frame,
    encode_weighted,
    labels_of,
)
from streamcredal.counts.repeats import repeated, times_of
from streamcredal.counts.restoring import merge_state, restore_state
from streamcredal.counts.sparse import SparseCounts
from streamcredal.counts.sparse_learning import learn_keys, learn_records
from streamcredal.counts.state import State, state_of
from streamcredal.counts.updates import forget, not_learnt, run_batch
from streamcredal.errors import InputError
from streamcredal.kernels import records
from streamcredal.kernels.coverage import COVERED, JUDGED_ELSEWHERE, MISSED, UNJUDGED
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Columns, Factors
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.rules import NO_RULES, ReadingRules
from streamcredal.schema.values import Record
from streamcredal.schema.vocabulary import UNSEEN

_REMEMBERED_SETS = 4096
_NO_PROBABILITIES = bytearray()
_ONCE = 1  # known by identity, which is the quickest test and cannot fail on an odd weight


class CountingClassifier(Advising):
    """A classifier that answers from counts. It is an `interface.Model`.

    A subclass passes its constructor's arguments on, and turns them into the kernels' rule.
    """

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        super().__init__(arguments)
        given = vars(self)
        nominal = given["nominal_attributes"] or {}
        declarations = Declarations(
            classes=given["classes"],
            nominal=nominal if isinstance(nominal, dict) else dict.fromkeys(nominal, ()),
            warm_up=given.get("warm_up", 0),
            max_features=given.get("max_features"),
            costs=given.get("costs") or {},
            window=given.get("window"),
            at_random=given.get("missing_at_random", False),
            worst_case=given.get("worst_case_missing", False),
            rules=given["reading"] or NO_RULES,
            guarded=given.get("guarded", False),
            coverage=given.get("coverage"),
            absent_is_zero=given.get("absent") == "zero",
        )
        self._counts = (SparseCounts if declarations.absent_is_zero else Counts)(
            declarations, self._make_rule()
        )
        self._sets: dict[bytes, frozenset[Any]] = {}

    def _make_rule(self) -> AnyRule:
        raise NotImplementedError

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def n_learnt(self) -> int:
        """How many records the counts hold."""
        return self._counts.learnt

    # One record at a time

    def learn_one(
        self, x: Record, y: Any, issued: Collection[Any] | None = None, w: float = _ONCE
    ) -> None:
        """Count a labelled record `w` times. If it is refused, nothing changes.

        Under `coverage`, a late label is judged against `issued`, the set that its record got.
        """
        if w is not _ONCE:
            for _ in range(times_of(w)):
                CountingClassifier.learn_one(self, x, y, issued)
            return
        counts = self._counts
        if issued is not None:
            _check_issued(issued)
        if type(counts) is SparseCounts:
            coded, label = counts.admit_keys(x, y)
            learn_keys(counts, coded, label, self._verdict(issued, label))
            return
        packed, label = counts.recall(x, y)
        verdict = UNJUDGED if issued is None else self._verdict(issued, label)
        outcome = records.learn_record(counts.handle, packed, label, verdict)
        if outcome != records.LEARNT or counts.window:
            _finish_learning(counts, x, packed, label, verdict, outcome)

    def _verdict(self, issued: Collection[Any] | None, label: int) -> int:
        if issued is None:
            return UNJUDGED
        if not len(issued):  # fewer than two classes were known, so there was no answer to judge
            return JUDGED_ELSEWHERE
        return COVERED if label in map(self._counts.labels.code, issued) else MISSED

    def forget_one(self, x: Record, y: Any, w: float = 1) -> None:
        """Take a learnt record out again, exactly. One that cannot have been learnt is refused."""
        times = times_of(w)
        # A refusal may come at any repeat, and must leave the model as it was.
        counts = copy.deepcopy(self._counts) if times > 1 else self._counts
        for _ in range(times):
            if counts.has_new_feature(x):
                raise not_learnt("it has a feature that no learnt record had")
            forget(counts, counts.pack(x), counts.labels.code(y))
        self._counts = counts

    def predict_set_one(self, x: Record) -> frozenset[Any]:
        """Return the classes that the data cannot rule out; none until two classes are known."""
        counts = self._counts
        answer = bytearray(len(counts.classes))
        handle, packed = counts.view_and_keep(x)
        records.classify_record(handle, packed, answer)
        key = bytes(answer)
        labels = self._sets.get(key)
        if labels is None:
            labels = frozenset(compress(counts.classes, key))
            if len(self._sets) < _REMEMBERED_SETS:
                self._sets[key] = labels
        return labels

    def predict_one(self, x: Record, **kwargs: Any) -> Any:
        """Return the one best guess, which is in the set whenever that is not empty."""
        counts = self._counts
        best = records.guess_record(*counts.view_and_keep(x), _NO_PROBABILITIES)
        return None if best == NO_LABEL else counts.classes[best]

    def predict_proba_one(self, x: Record, **kwargs: Any) -> dict[Any, float]:
        """Return each class's probability, with missing values left out."""
        counts = self._counts
        probabilities = bytearray(8 * len(counts.classes))
        records.guess_record(*counts.view_and_keep(x), probabilities)
        return self._by_label(memoryview(probabilities).cast("d").tolist())

    def predict_interval_one(self, x: Record) -> dict[Any, tuple[float, float]]:
        """Return outer bounds on each class's posterior probability."""
        intervals = records.bound_record(*self._counts.view(x))
        return self._by_label([(low, high) for low, high in intervals.tolist()])

    def count_bounds(self, feature: Any, value: Any) -> dict[Any, tuple[int, int]]:
        """Return each class's lower and upper count of a value, or of the bin that holds it."""
        counts, table = self._counts, self._counts.table
        f = counts.positions.get(feature)
        code = UNSEEN if f is None else counts.encode({feature: value})[f]
        if np.isnan(code) or (f is None and counts.rules.is_missing(value)):
            raise InputError(f"a missing value of feature {feature!r} has no counts")
        lower = upper = np.zeros_like(table.class_counts)
        if f is not None and code != UNSEEN:
            place = table.features[f]
            offset = table.cuts[place.start : place.stop].searchsorted(code)
            lower = upper = table.counts[place.start + int(offset if place.numeric else code)]
        if f is None and counts.declarations.absent_is_zero and counts.are_numbers([value]):
            lower = upper = table.class_counts * (counts.number(feature, value) == 0)
        elif not includes(counts.declarations.at_random, feature):
            upper = lower + (table.class_counts if f is None else table.missing[f])
        return self._by_label(list(zip(lower.tolist(), upper.tolist(), strict=True)))

    def _by_label(self, figures: list[Any]) -> dict[Any, Any]:
        return {self._counts.classes[c]: figures[c] for c in self._counts.known_classes()}

    # A frame at a time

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

    # The model as a whole

    def merge(self, other: Any) -> None:
        """Add another model's counts to this one's, and recut. The settings stay this model's."""
        if not isinstance(other, CountingClassifier):
            raise InputError(f"a {type(other).__name__} has no counts to merge")
        merge_state(self._counts, other.state())

    def rediscretize(self) -> None:
        """Recompute the numeric features' cuts now, rather than when they are next due."""
        recutting.recut(self._counts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, atomically, for `streamcredal.load`. It holds exact learnt values."""
        data = self.to_bytes()
        with replacing(path) as file:
            file.write(data)

    def to_bytes(self) -> bytes:
        """Return the contents of the file that `save` writes."""
        stored_as = KINDS[self.kind].stored_as
        settings = self.settings
        if settings.get("absent") == "missing":  # so that releases without the setting can open it
            del settings["absent"]
        return model_file.encode(model_file.StoredModel(stored_as, settings, self.state()))

    def __getstate__(self) -> tuple[dict[str, Any], State]:
        return self.settings, self.state()

    def __setstate__(self, stored: tuple[dict[str, Any], State]) -> None:
        type(self).__init__(self, **stored[0])
        self.restore(stored[1])

    def _take_learning(self, other: Self) -> None:
        self._counts.has_warned = other._counts.has_warned
        self.restore(other.state())
        self._counts.table.progress["debt_waived"] = other._counts.table.progress["debt_waived"]
        self.reserve(name for name, values in other.features.items() if values is None)

    # For front ends, as `interface.Model` describes

    @property
    def rules(self) -> ReadingRules:
        return self._counts.rules

    @property
    def labels(self) -> list[Any]:
        return list(self._counts.classes)

    @property
    def features(self) -> dict[Hashable, list[str] | None]:
        vocabularies = zip(self._counts.positions, self._counts.vocabularies, strict=True)
        return {
            name: None
            if vocabulary is None
            else list(vocabulary.codes if vocabulary.declared else ())
            for name, vocabulary in vocabularies
        }

    @property
    def account(self) -> dict[str, float]:
        return self._counts.account

    @account.setter
    def account(self, balances: dict[str, float]) -> None:
        self._counts.account = balances

    def waive_debt(self) -> None:
        """Answer by the steady threshold alone until the next label, which may never come."""
        self._counts.table.progress["debt_waived"] = True

    def reserve(self, numeric: Iterable[Hashable]) -> None:
        self._counts.reserve(numeric)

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

    def state(self) -> State:
        return state_of(self._counts)

    def restore(self, state: State) -> None:
        restore_state(self._counts, state)

    def copy(self) -> Self:
        twin = self.clone()
        twin._counts = copy.deepcopy(self._counts)
        return twin


def _finish_learning(
    counts: Counts, x: Record, packed: bytes, label: int, verdict: int, outcome: int
) -> None:
    """Do the upkeep that a record's kernel has asked for, and move the window on."""
    while outcome in (records.NO_SLOT_YET, records.NO_ROOM):
        if outcome == records.NO_SLOT_YET:
            packed, _ = counts.admit(x, counts.classes[label])
        else:
            recutting.recut_if_due(counts)
            counts.make_room_for_cells()
        outcome = records.learn_record(counts.handle, packed, label, verdict)
    if counts.window and (oldest := counts.window.push(packed, label)):
        records.forget_record(counts.handle, *oldest, False)
    if outcome == records.RECUT_DUE:
        recutting.recut_if_due(counts)


def _check_issued(issued: Any) -> None:
    if isinstance(issued, str | bytes | Mapping) or not isinstance(issued, Collection):
        raise InputError(
            f"issued must be the set of classes that the record got, not a {type(issued).__name__}"
        )
    if not all(isinstance(label, Hashable) for label in issued):
        raise InputError("issued must be a flat set of classes")


def _as_frame(X: Any) -> nw.DataFrame[Any]:
    if isinstance(X, list):
        raise InputError("X must be a data frame, so that the answer can be one of the same kind")
    frame: nw.DataFrame[Any] = nw.from_native(X, eager_only=True)
    return frame
