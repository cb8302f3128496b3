"""What is known of a table before it is opened."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from streamcredal.schema.rules import NO_RULES, ReadingRules


@dataclass(frozen=True)
class Expected:
    """What a saved model or a configuration already knows of the records."""

    rules: ReadingRules = NO_RULES  # the file need not have the columns that they name
    classes: Collection[Any] = ()
    # Each feature's declared values, or None if it is numeric.
    features: Mapping[Any, Collection[Any] | None] = field(default_factory=dict)
    complete: bool = False  # the file may add no class, and its other columns are left out


@dataclass
class FileOptions:
    """How to read a table."""

    rules: ReadingRules  # as the user typed them
    nominal: Sequence[str] = ()  # or "all"
    decimal: str | None = None
    encoding: str = "utf-8"
    expected: Expected = field(default_factory=Expected)
    notify: Callable[[str], object] = lambda _: None
    if_large: Callable[[], object] = lambda: None  # work to do while many labels are surveyed
    features: Sequence[str] = ()  # columns to learn, however much they look like ids
    paths: Mapping[str, str] = field(default_factory=dict)  # to columns in nested JSON records
    find_paths: bool = False  # work them out from the first records instead
    sheet: str | None = None  # of a workbook, if it is not to be found by its columns
    groups_by_patient: bool = False  # the id is then a patient's, if that repeats
    scoring: bool = False  # read no label, and give a record for every row, even a blank one

    @property
    def target(self) -> str:
        return self.rules.target or self.expected.rules.target or ""

    @property
    def known_columns(self) -> list[str]:
        """The names by which the header, and a workbook's sheet, are found."""
        return list(map(str, self.expected.features)) if self.scoring else [self.target]
