"""Coding a case for the model, and recognising one that was learnt or retracted before."""

import logging
from typing import Any

import numpy as np

from streamcredal.classifiers.interface import CountDelta, Model
from streamcredal.errors import MAX_VALUES, LimitError
from streamcredal.schema.labels import NO_LABEL, Labels
from streamcredal.schema.vocabulary import Vocabulary
from streamcredal.service.config.records import RecordFields
from streamcredal.service.fingerprints import could_be, fingerprints

log = logging.getLogger("streamcredal")

Fields = dict[str, Any]

_ANY_LABEL = "\0"  # in the fingerprint of results that are retracted whatever their label


class Coder:
    """Codes records by a model's vocabularies. A driver may replace `model` between calls."""

    def __init__(self, records: RecordFields, model: Model) -> None:
        self.model, self.classes, self._records = model, model.labels, records
        self._labels = Labels(self.classes, declared=True, rules=model.rules)
        self._undeclared = [name for name, values in records.nominal.items() if not values]
        self._spellings = {n: Vocabulary(n, v, model.rules) for n, v in records.nominal.items()}
        self._reported: set[str] = set()

    def label_code(self, label: Any) -> int:
        """Return a stored label's position among the classes, or NO_LABEL if it has none."""
        code = self._labels.code(label)
        return NO_LABEL if code < 0 else code

    def encode(self, record: Fields, label: int) -> tuple[bytes, list[str]]:
        """Code a record. Name the features left out because they have no room for a new value."""
        y = None if label == NO_LABEL else self.classes[label]
        try:
            return self.model.encode_one(record, y), []
        except LimitError:
            full = [name for name in self._uncoded(record) if not self._admits(name, record[name])]
            return self.model.encode_one(record | dict.fromkeys(full), y), full

    def _uncoded(self, record: Fields) -> list[str]:
        present = (name for name in self._undeclared if name in record)
        return [name for name in present if self.delta([{name: record[name]}], [0]) is None]

    def _admits(self, name: str, value: Any) -> bool:
        try:
            self.model.encode_one({name: value}, self.classes[0])
        except LimitError:
            if name not in self._reported:
                self._reported.add(name)
                log.warning(
                    "Feature %r has no room for more values (the limit is %d), so records with a "
                    "new one are learnt without it. Check its senders, or move it to `retired`",
                    name,
                    MAX_VALUES,
                )
            return False
        return True

    def delta(self, records: list[Fields], labels: list[int]) -> CountDelta | None:
        rows = [self.model.encode_one(record) for record in records]
        return self.model.delta_of(self.model.join(rows, labels))

    def as_learnt(self, fingerprint: int, record: Fields, label: int) -> CountDelta | None:
        """Return a labelled record as a change to the counts, if it has this fingerprint."""
        if label == NO_LABEL:
            return None
        delta, left_out = self.delta([record], [label]), []
        if delta is None:  # it may have been learnt without the values that found no room
            left_out = self._uncoded(record)
            delta = self.delta([record | dict.fromkeys(left_out)], [label])
        if delta is None or not could_be(fingerprint, delta, self.retired(record)):
            return None
        return None if any(self._admits(name, record[name]) for name in left_out) else delta

    def unlabelled_fingerprint(self, record: Fields) -> int:
        return int(fingerprints(self._spelt_out(record, _ANY_LABEL))[0])

    def is_among(self, marks: list[int], record: Fields, label: int) -> bool:
        """Say whether a record has one of these fingerprints, with its label or without any."""
        labels = [_ANY_LABEL] if label == NO_LABEL else [_ANY_LABEL, self.classes[label]]
        forms, retired = [self._spelt_out(record, y) for y in labels], self.retired(record)
        return any(
            any(could_be(mark, form, retired) for form in forms)
            or self.as_learnt(mark, record, label) is not None
            for mark in marks
        )

    def _spelt_out(self, record: Fields, label: Any) -> CountDelta:
        """Describe a record without the model, which drops a value along with its last record."""
        numbers = {n: self.model.rules.number(n, record.get(n)) for n in self._records.numeric}
        texts = {n: spellings.text_of(record.get(n)) for n, spellings in self._spellings.items()}
        nominal = {name: [text] for name, text in texts.items() if text is not None}
        rows = np.array([*numbers.values(), *[0.0] * len(nominal)], float).reshape(-1, 1)
        values: list[list[str] | None] = [*[None] * len(numbers), *nominal.values()]
        return CountDelta([*numbers, *nominal], values, rows, [label], np.zeros(1, np.int64))

    def retired(self, record: Fields) -> Fields:
        return {name: record[name] for name in self._records.retired if name in record}
