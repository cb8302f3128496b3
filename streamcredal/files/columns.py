"""Cleaning one column of a file, chunk by chunk, and naming the cell when that cannot be done."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from streamcredal.errors import MAX_CLASSES, InputError, LimitError
from streamcredal.files.cells import Notation, distinct_cells
from streamcredal.schema.arrays import Floats
from streamcredal.schema.columns import Factors
from streamcredal.schema.labels import label_key
from streamcredal.schema.values import are_yes_no_letters, nominal_value
from streamcredal.schema.vocabulary import Vocabulary

_ENOUGH_TO_JUDGE = 20


def _outline(text: str) -> str:
    """Reduce a value to what stays when it is typed carelessly."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def rows_by_value(factors: Factors) -> list[int]:
    """Return how many rows have each distinct value."""
    counts: list[int] = np.bincount(factors.indices + 1, minlength=len(factors.values) + 1).tolist()
    return counts[1:]


def cell_error(name: str, cells: Factors, index: int, before: int, problem: str) -> InputError:
    row = before + 1 + int((cells.indices == index).argmax())
    return InputError(f"column {name!r}, data row {row}: {cells.values[index]!r:.60} {problem}")


def looks_numeric(cells: Factors, notation: Notation) -> bool | None:
    """Say whether a column is numbers, perhaps with stray text; None if it has no value yet."""
    rows, distinct = Counter[bool](), Counter[bool]()
    for cell, count in zip(cells.values, rows_by_value(cells), strict=True):
        if not notation.is_missing(cell):
            is_number = notation.number(cell) is not None
            rows[is_number] += count
            distinct[is_number] += 1
    if not rows:
        return None
    return rows[True] >= 4 * rows[False] or distinct[True] > max(10, distinct[False])


def looks_like_an_id(cells: Factors, notation: Notation) -> bool:
    counts = [
        count
        for cell, count in zip(cells.values, rows_by_value(cells), strict=True)
        if not notation.is_missing(cell)
    ]
    return sum(counts) >= _ENOUGH_TO_JUDGE and len(counts) > 0.8 * sum(counts)


class NumericColumn:
    def __init__(self, name: str, notation: Notation) -> None:
        self.name, self.notation = name, notation

    def clean(self, column: Any, before: int) -> Floats:
        quick = self.notation.quick_numbers(column)
        if quick is not None:
            return quick
        cells = distinct_cells(self.name, column)
        numbers = [self.notation.number(cell) for cell in cells.values]
        if None in numbers:
            raise cell_error(
                self.name,
                cells,
                numbers.index(None),
                before,
                "is not a finite number, in a column of numbers. Correct it, name it with "
                f"--missing, or use --nominal {self.name!r}",
            )
        cleaned: Floats = np.array([*numbers, np.nan])[cells.indices]
        return cleaned


class NominalColumn:
    """Cleans a nominal column. `letter_case` is "keep", "fold", or None to ask if it matters."""

    def __init__(
        self, name: str, notation: Notation, declared: Collection[Any], letter_case: str | None
    ) -> None:
        self.name, self.notation, self.letter_case = name, notation, letter_case
        self.vocabulary = Vocabulary(name, declared, inferred=False)
        self.spellings: dict[str, Any] = {}  # the first of each value
        self._by_folded = {_outline(text): text for text in self.vocabulary.codes}

    def clean(self, column: Any, before: int) -> Factors:
        cells = distinct_cells(self.name, column)
        values = []
        for index, cell in enumerate(cells.values):
            try:
                values.append(self._value(cell))
            except LimitError as error:
                raise LimitError(f"{error} with --ignore {self.name!r}") from None
            except InputError as error:
                raise cell_error(self.name, cells, index, before, f"is refused: {error}") from None
        return Factors(values, cells.indices)

    def _value(self, cell: Any) -> Any:
        vocabulary = self.vocabulary
        if self.notation.is_missing(cell) and not (
            vocabulary.declared and cell in vocabulary.codes
        ):
            return None
        value = self.notation.with_point(cell)
        text = nominal_value(self.name, value)
        first = self._by_folded.setdefault(_outline(text), text)
        if first != text and self.letter_case != "keep" and text not in vocabulary.codes:
            if self.letter_case != "fold" and not are_yes_no_letters(self._by_folded):
                raise InputError(
                    f"it differs from {first!r} only in case or the like. If they are one, use "
                    f"--ignore-case {self.name!r}; if two, --keep-case {self.name!r}"
                )
            value = text = first
        if vocabulary.declared:
            vocabulary.code(value)
        elif text not in self.spellings:
            vocabulary.check_size(len(self.spellings) + 1)
        self.spellings.setdefault(text, value)
        return value


class LabelColumn:
    """Matches labels whatever their letter case, to given classes or to those that it has seen."""

    def __init__(self, name: str, notation: Notation, classes: Collection[Any]) -> None:
        self.name, self.notation = name, notation
        self._classes = {label_key(label): label for label in classes}
        self._exact = {label: label for label in classes}
        self._rows: Counter[Any] = Counter()

    @property
    def classes(self) -> list[Any]:
        return sorted(self._classes.values(), key=lambda label: (str(type(label)), label))

    def survey(self, column: Any) -> None:
        """Note a chunk's labels. A class is spelt as most of its rows spell it."""
        cells = distinct_cells(self.name, column)
        for cell, count in zip(cells.values, rows_by_value(cells), strict=True):
            if not self.notation.is_missing(cell):
                self._rows[cell] += count
        self._classes = {label_key(cell): cell for cell, _ in reversed(self._rows.most_common())}
        self._classes |= {label_key(label): label for label in self._exact}
        if len(self._classes) > MAX_CLASSES:
            raise LimitError(
                f"column {self.name!r} has more than {MAX_CLASSES:,} classes, the limit"
            )
        firsts: dict[str, Any] = {}
        for key, label in self._classes.items():
            if firsts.setdefault(_outline(key), label) != label:
                raise InputError(
                    f"column {self.name!r} has both {firsts[_outline(key)]!r} and {label!r}; "
                    "spell them alike if they are one class, or more distinctly if two"
                )

    def clean(self, column: Any, before: int) -> Factors:
        cells = distinct_cells(self.name, column)
        labels = []
        for index, cell in enumerate(cells.values):
            if cell in self._exact or self.notation.is_missing(cell):
                labels.append(self._exact.get(cell))
            elif label_key(cell) in self._classes:
                labels.append(self._classes[label_key(cell)])
            else:
                known = ", ".join(map(repr, self.classes[:20]))
                raise cell_error(
                    self.name, cells, index, before, f"is not one of the classes: {known}"
                )
        return Factors(labels, cells.indices)
