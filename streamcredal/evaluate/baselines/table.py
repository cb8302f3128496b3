"""A study's table in the forms that other libraries' classifiers take."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from streamcredal.classifiers.interface import Model
from streamcredal.errors import InputError
from streamcredal.evaluate.abstention import Guesses
from streamcredal.evaluate.splits import Split
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Column, Columns, Factors, cells_of, factors_of_objects
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.values import nominal_value, read_number, without_case

AS_IT_IS = "given the table as it is"


class Attempt(NamedTuple):
    """One way of giving a classifier the table."""

    preparation: str
    guess: Callable[[Split], Guesses]


@dataclass
class StudyTable:
    """The features as given, their columns, each row's class, and a model that has coded them."""

    given: Any
    columns: Columns
    labels: Ints
    reader: Model

    @cached_property
    def read(self) -> dict[Any, Column]:
        """The features as our classifiers read them: numbers with NaN, or text with nulls."""
        return {
            name: self._numbers(name) if declared is None else self._texts(name, declared)
            for name, declared in self.reader.features.items()
            if name in self.columns.columns
        }

    def _numbers(self, name: Any) -> Column:
        column, rules = self.columns.columns[name], self.reader.rules
        if not isinstance(column, Factors):
            return np.where(np.isin(column, list(rules.missing_numbers)), np.nan, column)
        numbers = [rules.number(name, value) for value in column.values]
        return np.array([*numbers, np.nan]).take(column.indices)

    def _texts(self, name: Any, declared: Collection[str]) -> Column:
        column, rules = self.columns.columns[name], self.reader.rules
        if not isinstance(column, Factors):
            column = factors_of_objects(name, cells_of(column))
        codes: dict[str, int] = {}

        def code(value: Any) -> int:
            if rules.is_missing(value) and not (isinstance(value, str) and value in declared):
                return -1
            text = nominal_value(name, value)
            text = without_case(text) if name in rules.ignore_case else text
            return codes.setdefault(text, len(codes))

        indices = np.array([*map(code, column.values), -1])[column.indices]
        return Factors(list(codes), indices)

    @property
    def has_false_numbers(self) -> bool:
        """Whether codes or marks of a gap would pass for measurements in the table as given."""
        return bool(self.reader.rules.missing_numbers) or any(
            isinstance(column, Factors)
            and len(column.values) > 2
            and all(read_number(value) is not None for value in column.values)
            for column in self.read.values()
        )

    @cached_property
    def frame(self) -> Any:
        """The user's own frame without what is no feature; or else a pandas frame."""
        if not isinstance(self.given, Columns | list):
            frame = nw.from_native(self.given, eager_only=True)
            return frame.drop([name for name in frame.columns if name not in self.columns.columns])
        try:
            import pandas as pd  # type: ignore[import-untyped]  # noqa: PLC0415 (optional)
        except ImportError:
            raise InputError("your own scikit-learn baseline needs `pip install pandas`") from None
        columns = {
            name: [np.nan if cell is None else cell for cell in cells_of(column)]
            for name, column in self.columns.columns.items()
        }
        return nw.from_native(pd.DataFrame(columns), eager_only=True)


def positions(labels: Iterable[Any], classes: list[Any]) -> Ints:
    """Return each label's place among the classes. river answers None if it has no idea."""
    codes = {None: NO_LABEL} | {label: code for code, label in enumerate(classes)}
    return np.array([codes[label] for label in labels], np.int64)
