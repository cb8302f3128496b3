"""A user's table as clean chunks of records, whatever the format and however it was saved."""

import difflib
import gzip
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamcredal.errors import InputError
from streamcredal.files import headers
from streamcredal.files.cells import Notation, decimal_mark, distinct_cells
from streamcredal.files.chunks import Chunk
from streamcredal.files.columns import (
    LabelColumn,
    NominalColumn,
    NumericColumn,
    looks_like_an_id,
    looks_numeric,
)
from streamcredal.files.sources import Source, open_source
from streamcredal.schema.columns import Column, Columns, arrow_numbers
from streamcredal.schema.rules import NO_RULES, ReadingRules

T = TypeVar("T")

_SAMPLE_ROWS = 2000
_IDLE_SECONDS = 0.05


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
    while_surveying: Callable[[], object] = lambda: None  # work to do as long labels are read

    @property
    def target(self) -> str:
        return self.rules.target or self.expected.rules.target or ""


@contextmanager
def open_table(path: str, options: FileOptions) -> Iterator["OpenTable"]:
    """Open a table. Problems met while it is open are reported with the file's name."""
    name = "standard input" if path == "-" else path
    with ExitStack() as cleanup:
        try:
            yield OpenTable(open_source(path, options.encoding, options.target, cleanup), options)
        except InputError as error:
            error.args = (f"{name}: {error}",)
            raise
        except (pa.ArrowException, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"{name}: the file is damaged, or not of that type ({error})"
            ) from None


class OpenTable:
    """An open table. Each column's kind is settled by the first chunk in which it has a value."""

    def __init__(self, source: Source, options: FileOptions) -> None:
        self._source, self._options = source, options
        given, expected = options.rules, options.expected
        # With known classes there may be nothing to learn, only to classify.
        self.target = self._column(options.target, "--target", optional=bool(expected.classes))
        if self.target is None:
            options.notify(f"There is no column {options.target!r}, so no row has a label.")
        named_id = given.id or expected.rules.id
        self.id = self._column(named_id or "id", "--id", optional=given.id is None)
        if self.id == self.target or (named_id is None and self.id in expected.features):
            self.id = None
        elif self.id and named_id is None:
            options.notify(f"Column {self.id!r} is taken as the id, not as a feature.")
        # All the rules, for a model to keep. They name columns as the model's features do.
        self.rules = expected.rules.updated(
            ReadingRules(
                self.target,
                self.id,
                given.missing,
                list(self.columns(given.ignore, "--ignore")),
                list(self.columns(given.ignore_case, "--ignore-case")),
                list(self.columns(given.keep_case, "--keep-case")),
            )
        )
        self._skipped = set(self.rules.not_features)
        self._nominal = {*source.nominal, *self.columns(options.nominal, "--nominal")}
        self._letter_case = dict.fromkeys(self.rules.keep_case, "keep")
        self._letter_case |= dict.fromkeys(self.rules.ignore_case, "fold")
        self._known = {
            headers.find_column(name, source.names) or name: name
            for name in options.expected.features
        }

        raw = _without_blank_rows(source.chunks())
        first = next(raw, None)
        if first is None:
            raise InputError("the file has a header but no rows")
        self._raw = chain([first], raw)
        self.notation = Notation(options.decimal or self._decimal_mark(first), self.rules.missing)
        self.cleaners: dict[str, NumericColumn | NominalColumn] = {}
        self._settle_kinds(first)
        self._check_features()
        self._labels = LabelColumn(options.target, self.notation, expected.classes)
        self.rows: int | None = None  # about how many, if that is known
        if not expected.complete and self.target:
            with ThreadPoolExecutor(1) as thread:
                survey = thread.submit(self._survey_labels)
                if wait([survey], _IDLE_SECONDS).not_done:
                    options.while_surveying()
                survey.result()

    @property
    def classes(self) -> list[Any]:
        return self._labels.classes

    @property
    def nominal(self) -> dict[str, list[Any]]:
        """The nominal features, each with the values that a model must be told of, if any."""
        return {c.name: [] for c in self.cleaners.values() if isinstance(c, NominalColumn)}

    @property
    def features(self) -> list[str]:
        """The names of all the features, with or without a value."""
        return [*(cleaner.name for cleaner in self.cleaners.values()), *self.empty]

    @property
    def empty(self) -> list[str]:
        """The columns in which no value has been met."""
        unused = [
            n for n in self._source.names if n not in self._skipped and n not in self.cleaners
        ]
        return [name for name in unused if not name.startswith(headers.UNNAMED)]

    def chunks(self) -> Iterator[Chunk]:
        """Give the records, once. Splitting, cleaning and the caller's work overlap."""
        return _ahead(self._read())

    def _read(self) -> Iterator[Chunk]:
        before = 0
        for raw in _ahead(self._raw):
            length = len(next(iter(raw.values())))
            self._settle_kinds(raw)
            features: dict[Any, Column] = {
                cleaner.name: cleaner.clean(raw[column], before)
                for column, cleaner in self.cleaners.items()
                if column in raw
            }
            labels = self._labels.clean(raw.get(self.target or "", [None] * length), before)
            yield Chunk(
                Columns(features, length),
                labels,
                raw.get(self.id or ""),
                before + np.arange(length),
            )
            before += length

    def _column(self, wanted: str, flag: str, optional: bool = False) -> str | None:
        names = self._source.names
        found = headers.find_column(wanted, names)
        if found is None and not optional:
            near = difflib.get_close_matches(wanted, names, 3) or names
            listed = ", ".join(f"{name!r:.40}" for name in near[:40])
            raise InputError(f"{flag} {wanted!r} is not a column; the file has {listed}")
        return found

    def columns(self, wanted: Iterable[str], flag: str) -> Iterator[str | None]:
        names = self._source.names
        for name in wanted:
            if headers.find_column(name, names):
                yield self._column(name, flag)
            elif name == "all":
                yield from names
            else:
                yield from (self._column(part, flag) for part in name.split(","))

    def _features_of(self, raw: Mapping[str, Any]) -> list[str]:
        wanted = self._known if self._options.expected.complete else raw
        return [name for name in raw if name in wanted and name not in self._skipped]

    def _decimal_mark(self, raw: Mapping[str, Any]) -> str:
        samples = {name: raw[name][:_SAMPLE_ROWS] for name in self._features_of(raw)}
        odd = [name for name in samples if Notation().quick_numbers(raw[name]) is None]
        if not any(
            "," in str(cell) for name in odd for cell in distinct_cells(name, raw[name]).values
        ):
            return "."
        return decimal_mark(
            (name, distinct_cells(name, cells).values) for name, cells in samples.items()
        )

    def _settle_kinds(self, raw: Mapping[str, Any]) -> None:
        for name in self._features_of(raw):
            if name not in self.cleaners and (cleaner := self._cleaner(name, raw[name])):
                if name.startswith(headers.UNNAMED):
                    raise InputError(
                        f"{name} has values but no header; give it one, or use --ignore {name!r}"
                    )
                self.cleaners[name] = cleaner

    def _cleaner(self, name: str, column: Any) -> NumericColumn | NominalColumn | None:
        notation, letter_case = self.notation, self._letter_case.get(name)
        if name in self._known:
            feature = self._known[name]
            values = self._options.expected.features[feature]
            if values is None:
                return NumericColumn(feature, notation)
            exact = "keep" if self._options.expected.complete else None  # as the service would
            return NominalColumn(feature, notation, values, letter_case or exact)
        if name in self._nominal and not name.startswith(headers.UNNAMED):
            return NominalColumn(name, notation, (), letter_case)
        numbers = notation.quick_numbers(column)
        if numbers is not None:
            return None if np.isnan(numbers).all() else NumericColumn(name, notation)
        cells = distinct_cells(name, column)
        numeric = looks_numeric(cells, notation)
        if numeric is None:
            return None
        if numeric:
            return NumericColumn(name, notation)
        if looks_like_an_id(distinct_cells(name, column[:_SAMPLE_ROWS]), notation):
            raise InputError(
                f"column {name!r} has a different value in nearly every row, like an id, a name "
                f"or a date, which would make every answer 'all classes'; use --ignore {name!r} "
                f"or --id {name!r}"
            )
        return NominalColumn(name, notation, (), letter_case)

    def _check_features(self) -> None:
        absent = [name for column, name in self._known.items() if column not in self._source.names]
        if absent and len(absent) == len(self._known):
            raise InputError(f"the file has none of the model's features, such as {absent[0]!r}")
        if absent:
            listed = ", ".join(map(repr, absent[:10]))
            self._options.notify(f"Not in the file, and so missing in every row: {listed}.")
        if not set(self._source.names) - self._skipped:
            raise InputError("the file has no column to learn from besides the label")

    def _survey_labels(self) -> None:
        self.rows = 0
        for raw in self._source.chunks(only=self.target):
            if self.target in raw:
                self._labels.survey(raw[self.target])
                self.rows += len(raw[self.target])
        if len(self.classes) < 2:
            held = f"a single class, {self.classes[0]!r}" if self.classes else "no label"
            raise InputError(f"column {self.target!r} has {held}; at least two classes are needed")


def _ahead(items: Iterator[T]) -> Iterator[T]:
    """Work out each item in another thread while the last one is being used."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def _without_blank_rows(chunks: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for raw in chunks:
        length = len(next(iter(raw.values()), ()))
        blank = np.ones(length, np.bool_)
        for column in raw.values():
            if not blank.any():
                break
            blank &= _blank_cells(column)
        if not blank.any():
            if length:
                yield raw
        elif not blank.all():
            kept = np.flatnonzero(~blank)
            yield {
                name: [column[i] for i in kept] if isinstance(column, list) else column.take(kept)
                for name, column in raw.items()
            }


def _blank_cells(column: Any) -> Any:
    if isinstance(column, list):
        return np.array(
            [cell is None or (isinstance(cell, str) and not cell.strip()) for cell in column]
        )
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        lengths = pc.binary_length(pc.utf8_trim_whitespace(column)).cast(pa.int64())
        return arrow_numbers(lengths, np.int64, 0) == 0
    return arrow_numbers(column.is_null().cast(pa.int8()), np.int8, 0) == 1
