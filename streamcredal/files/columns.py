"""Cleaning a feature's column, chunk by chunk, and naming the cell when that cannot be done."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np

from streamcredal.errors import InputError, LimitError
from streamcredal.files.notation import Notation
from streamcredal.files.raw_columns import cell_error, distinct_cells, length_of, rows_by_value
from streamcredal.files.source import RawChunk
from streamcredal.schema.arrays import Floats
from streamcredal.schema.censoring import are_bands, bound_number, is_censored
from streamcredal.schema.columns import Column, Columns, Factors
from streamcredal.schema.values import is_missing, nominal_value, without_case
from streamcredal.schema.vocabulary import Vocabulary

_ENOUGH_TO_JUDGE = 20


def differ_only_in_case(name: str, values: Collection[Any]) -> bool:
    """Say whether any two of the values do."""
    texts = {nominal_value(name, value) for value in values}
    return len(set(map(without_case, texts))) < len(texts)


def looks_numeric(cells: Factors, notation: Notation) -> bool | None:
    """Say whether a column is numbers, perhaps with stray text; None if it has no value yet."""
    rows, distinct = Counter[bool](), Counter[bool]()
    for cell, count in zip(cells.values, rows_by_value(cells), strict=True):
        if not notation.rules.is_missing(cell) and not notation.rules.is_censored(cell):
            is_number = notation.number(cell) is not None
            rows[is_number] += count
            distinct[is_number] += 1
    if not rows:
        bounds = list(filter(notation.rules.is_censored, cells.values))
        return not are_bands(bounds) if bounds else None
    return rows[True] >= 4 * rows[False] or distinct[True] > max(10, distinct[False])


def looks_like_an_id(cells: Factors, notation: Notation) -> bool:
    counts = [
        count
        for cell, count in zip(cells.values, rows_by_value(cells), strict=True)
        if not notation.rules.is_missing(cell)
    ]
    return sum(counts) >= _ENOUGH_TO_JUDGE and len(counts) > 0.8 * sum(counts)


def stray_text_hint(cells: Factors, notation: Notation) -> str:
    """Name a cell that is not a number, if the column has numbers too."""
    present = [cell for cell in cells.values if not notation.rules.is_missing(cell)]
    texts = [cell for cell in present if notation.number(cell) is None and not is_censored(cell)]
    if 0 < len(texts) < len(present):
        return f". If it is meant to be numbers, {texts[0]!r:.40} is not one"
    return ""


class NumericColumn:
    def __init__(self, name: str, notation: Notation, kind_is_fixed: bool = False) -> None:
        self.name, self.notation = name, notation
        self._remedy = (
            "Correct it, or name it with --missing"
            if kind_is_fixed
            else f"Correct it, name it with --missing, or use --nominal {name!r}"
        )
        self.censored = 0  # cells so far

    def clean(self, column: Any, before: int) -> tuple[Floats, Factors | None]:
        """Return the numbers and, if there are any, the bounds that stand in place of some."""
        quick = self.notation.quick_numbers(column)
        if quick is not None:
            return quick, None
        cells = distinct_cells(self.name, column)
        censored = list(map(self.notation.rules.is_censored, cells.values))
        numbers = [
            bound_number(self.notation.bound(cell)) if is_bound else self.notation.number(cell)
            for cell, is_bound in zip(cells.values, censored, strict=True)
        ]
        if None in numbers:
            raise cell_error(
                self.name,
                cells,
                numbers.index(None),
                before,
                f"is not a finite number, in a column of numbers. {self._remedy}",
            )
        cleaned: Floats = np.array([*numbers, np.nan])[cells.indices]
        if not any(censored):
            return cleaned, None
        rows = np.array([*censored, False])[cells.indices]
        self.censored += int(rows.sum())
        places = np.cumsum(censored) - 1
        bounds = list(map(self.notation.bound, compress(cells.values, censored)))
        return cleaned, Factors(bounds, np.where(rows, places[cells.indices], -1))


class NominalColumn:
    """Cleans a nominal column, giving each value as it was declared or first spelt.

    Parameters
    ----------
    declared
        All the values that it may have, or none if any is accepted.
    asks_about_case
        Whether to refuse undeclared values that differ only in letter case, where no rule says
        if they are one.
    """

    def __init__(
        self,
        name: str,
        notation: Notation,
        declared: Collection[Any] = (),
        asks_about_case: bool = True,
    ) -> None:
        self.name, self.notation, self._declared = name, notation, list(declared)
        self._asks_about_case = asks_about_case and name not in notation.rules.keep_case
        self._vocabulary = Vocabulary(name, declared, notation.rules)
        self.spellings: dict[str, Any] = {}  # by the vocabulary's text for each value
        for value in declared:
            self.spellings.setdefault(self._vocabulary.text_of(value) or "", value)
        self._by_any_case = {without_case(text): text for text in self.spellings}

    @property
    def values_to_declare(self) -> list[Any]:
        """The declared values, if a model that was not told of them would merge or drop any."""
        values = self._declared
        if any(map(is_missing, values)):
            return values
        return values if len(Vocabulary(self.name).new_values(values)) < len(self.spellings) else []

    def clean(self, column: Any, before: int) -> Factors:
        cells = distinct_cells(self.name, column)
        values = []
        for index, cell in enumerate(cells.values):
            try:
                values.append(self._value(cell))
            except LimitError as error:
                raise LimitError(f"{error} with --ignore {self.name!r}") from None
            except InputError as error:
                problem = f"is refused: {error}{self._hint(cell, error)}"
                raise cell_error(self.name, cells, index, before, problem) from None
        return Factors(values, cells.indices)

    def _value(self, cell: Any) -> Any:
        vocabulary = self._vocabulary
        as_written = cell in vocabulary.codes or self.notation.rules.marks_missing(cell)
        value = cell if as_written else self.notation.with_point(cell)
        text = vocabulary.text_of(value)
        if text is None:
            return None
        if text not in self.spellings:
            alike = self._by_any_case.setdefault(without_case(text), text)
            if alike != text and self._asks_about_case:
                raise InputError(
                    f"it differs from {alike!r} only in case or the like. If they are one, use "
                    f"--ignore-case {self.name!r}; if two, --keep-case {self.name!r}"
                )
            vocabulary.check_size(1)
            vocabulary.extend([text])
            self.spellings[text] = value
        return self.spellings[text]

    def _hint(self, cell: Any, error: InputError) -> str:
        alike = self._by_any_case.get(without_case(str(cell)))
        if error.reason != "undeclared_value" or alike is None:
            return ""
        return f". If it means {alike!r}, use --ignore-case {self.name!r}"


Cleaner = NumericColumn | NominalColumn


def clean_features(
    cleaners: Mapping[str, Cleaner], raw: RawChunk, before: int
) -> tuple[Columns, dict[Any, Factors]]:
    """Return a chunk's features, and the censored cells of those that have any."""
    features: dict[Any, Column] = {}
    bounds = {}
    for column, cleaner in cleaners.items():
        if column not in raw:
            continue
        if isinstance(cleaner, NominalColumn):
            features[cleaner.name] = cleaner.clean(raw[column], before)
            continue
        features[cleaner.name], censored = cleaner.clean(raw[column], before)
        if censored:
            bounds[cleaner.name] = censored
    return Columns(features, length_of(raw)), bounds


def censoring_notice(cleaners: Iterable[Cleaner]) -> str | None:
    counts = [
        f"{cleaner.censored:,} in {cleaner.name!r}"
        for cleaner in cleaners
        if isinstance(cleaner, NumericColumn) and cleaner.censored
    ]
    if not counts:
        return None
    return f"Censored values, such as <5, are read as bounds: {', '.join(counts)}."
