"""Learning and answering one record at a time."""

import copy
from collections.abc import Collection, Hashable, Mapping
from itertools import compress
from typing import Any

import numpy as np

from streamcredal.classifiers.holding_counts import HoldingCounts
from streamcredal.counts.declarations import includes
from streamcredal.counts.repeats import times_of
from streamcredal.counts.sparse import SparseCounts
from streamcredal.counts.sparse_learning import learn_keys
from streamcredal.counts.updates import forget, learn, not_learnt
from streamcredal.errors import InputError
from streamcredal.kernels import records
from streamcredal.kernels.coverage import UNJUDGED
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.values import Record
from streamcredal.schema.vocabulary import UNSEEN

_REMEMBERED_SETS = 4096
_NO_PROBABILITIES = bytearray()
_ONCE = 1  # known by identity, which is the quickest test and cannot fail on an odd weight


class RecordMethods(HoldingCounts):
    def __init__(self, arguments: Mapping[str, Any]) -> None:
        super().__init__(arguments)
        self._sets: dict[bytes, frozenset[Any]] = {}

    def learn_one(
        self, x: Record, y: Any, issued: Collection[Any] | None = None, w: float = _ONCE
    ) -> None:
        """Count a labelled record `w` times. If it is refused, nothing changes.

        Under `coverage`, a late label is judged against `issued`, the set that its record got.
        """
        if w is not _ONCE:
            for _ in range(times_of(w)):
                RecordMethods.learn_one(self, x, y, issued)
            return
        counts = self._counts
        if issued is not None:
            _check_issued(issued)
        if type(counts) is SparseCounts:
            coded, label = counts.admit_keys(x, y)
            learn_keys(counts, coded, label, self._verdict(issued, label))
            return
        packed, label = counts.admit(x, y)
        learn(counts, packed, label, UNJUDGED if issued is None else self._verdict(issued, label))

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
        handle, packed = counts.view(x)
        key = handle[records.classify_record](packed)
        labels = self._sets.get(key)
        if labels is None:
            labels = frozenset(compress(counts.classes, key))
            if len(self._sets) < _REMEMBERED_SETS:
                self._sets[key] = labels
        return labels

    def predict_one(self, x: Record, **kwargs: Any) -> Any:
        """Return the one best guess, which is in the set whenever that is not empty."""
        counts = self._counts
        handle, packed = counts.view(x)
        best = handle[records.guess_record](packed, _NO_PROBABILITIES)
        return None if best == NO_LABEL else counts.classes[best]

    def predict_proba_one(self, x: Record, **kwargs: Any) -> dict[Any, float]:
        """Return each class's probability, with missing values left out."""
        counts = self._counts
        probabilities = bytearray(8 * len(counts.classes))
        handle, packed = counts.view(x)
        handle[records.guess_record](packed, probabilities)
        return self._by_label(memoryview(probabilities).cast("d").tolist())

    def predict_interval_one(self, x: Record) -> dict[Any, tuple[float, float]]:
        """Return outer bounds on each class's posterior probability."""
        handle, packed = self._counts.view(x)
        intervals = handle[records.bound_record](packed)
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


def _check_issued(issued: Any) -> None:
    if isinstance(issued, str | bytes | Mapping) or not isinstance(issued, Collection):
        raise InputError(
            f"issued must be the set of classes that the record got, not a {type(issued).__name__}"
        )
    if not all(isinstance(label, Hashable) for label in issued):
        raise InputError("issued must be a flat set of classes")
