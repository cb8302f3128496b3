"""A user's table as clean chunks of records, whatever the format and however it was saved."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from streamcredal.errors import InputError, LimitError
from streamcredal.files import headers
from streamcredal.files.chunks import Chunk
from streamcredal.files.columns import (
    NominalColumn,
    NumericColumn,
    censoring_notice,
    clean_features,
    differ_only_in_case,
    looks_like_an_id,
    looks_numeric,
    stray_text_hint,
)
from streamcredal.files.label_column import LabelColumn
from streamcredal.files.nested import flattened
from streamcredal.files.notation import Notation, decimal_mark
from streamcredal.files.options import Expected, FileOptions
from streamcredal.files.overlap import ahead, short_turns
from streamcredal.files.parts import Parts, closed_by
from streamcredal.files.raw_columns import distinct_cells, length_of
from streamcredal.files.roles import Roles
from streamcredal.files.row_counters import counts_rows, names_rows, repeats_patients
from streamcredal.files.source import RawChunk, Source
from streamcredal.files.sources import open_source
from streamcredal.files.totals import totals_notice
from streamcredal.wording import listed_names

__all__ = ["Expected", "FileOptions", "OpenTable", "open_table"]

T = TypeVar("T")

_SAMPLE_ROWS = 2000
_MANY_CELLS = 50_000


@contextmanager
def open_table(path: str, options: FileOptions) -> Iterator["OpenTable"]:
    """Open a table. Problems met while it is open are reported with the file's name."""
    name = "standard input" if path == "-" else path
    with short_turns(), ExitStack() as cleanup:
        try:
            source = open_source(path, options, cleanup)
            yield OpenTable(flattened(source, options), options, cleanup)
        except InputError as error:
            error.args = (f"{name}: {error}",)
            raise
        except MemoryError:
            raise LimitError(f"{name}: its contents do not fit in the memory") from None
        except (pa.ArrowException, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"{name}: the file is damaged, or not of that type ({error})"
            ) from None


class OpenTable:
    """An open table. Each column's kind is settled by the first chunk in which it has a value.

    Attributes
    ----------
    target, id
        The file's columns for them, or None.
    rules
        All the reading rules, for a model to keep. They spell names as the model does.
    cleaners
        Each feature's cleaner, by its column in the file.
    paths
        The JMESPath of each column that comes from within a nested record.
    rows
        About how many there are, if that is known.
    """

    def __init__(self, source: Source, options: FileOptions, cleanup: ExitStack) -> None:
        self.source, self._options, self._cleanup = source, options, cleanup
        self.paths = source.paths
        self._roles = roles = Roles(source.names, options)
        self._nominal = set(roles.names(options.nominal, "--nominal"))
        self.parts = Parts(source, options.scoring, cleanup)
        first = self.parts.first.raw

        decimal = options.decimal or self._decimal_mark(first)
        self._set_counters_aside(first, Notation(decimal, roles.rules))
        declaring = [] if options.scoring else self._features_of(source.names)
        self._declared = {column: self._declared_values(column) for column in declaring}
        roles.keep_case(
            [roles.name_of(c) for c, v in self._declared.items() if differ_only_in_case(c, v)]
        )
        self.target = None if options.scoring else roles.target
        self.id, self.rules = roles.id, roles.rules
        self.notation = Notation(decimal, self.rules)
        self.cleaners: dict[str, NumericColumn | NominalColumn] = {}
        self._settle_kinds(first)
        self._check_features()

        declared = self._declared_values(self.target) if self.target else []
        self._labels = LabelColumn(
            options.target, self.notation, options.expected.classes, declared
        )
        self.rows: int | None = None
        if not options.expected.complete and self.target:
            self._find_classes()

    @property
    def classes(self) -> list[Any]:
        return self._labels.classes

    @property
    def nominal(self) -> dict[str, list[Any]]:
        """The nominal features, each with the values that a model must be told of, if any."""
        return {cleaner.name: cleaner.values_to_declare for cleaner in self._nominal_cleaners()}

    @property
    def values_met(self) -> dict[str, list[Any]]:
        """Each nominal feature's declared values or, if it has none, those read so far."""
        return {c.name: sorted(c.spellings.values(), key=str) for c in self._nominal_cleaners()}

    @property
    def features(self) -> list[str]:
        """The names of all the features, with or without a value."""
        return [*(cleaner.name for cleaner in self.cleaners.values()), *self.empty]

    @property
    def empty(self) -> list[str]:
        """The features in which no value has been met."""
        return [
            self._roles.name_of(column)
            for column in self._features_of(self.source.names)
            if column not in self.cleaners and not column.startswith(headers.UNNAMED)
        ]

    def name_of(self, column: str) -> Any:
        """Return what the model calls one of the file's columns."""
        return self._roles.name_of(column)

    def columns(self, wanted: Iterable[str], flag: str) -> Iterator[str]:
        """Give the columns that an option lists, spelt as `features` and `rules` spell them."""
        return self._roles.names(wanted, flag)

    def chunks(self) -> Iterator[Chunk]:
        """Give the records, once. Splitting, cleaning and the caller's work overlap."""
        return (chunk for _, chunk in self.written_chunks())

    def written_chunks(self) -> Iterator[tuple[Any, Chunk]]:
        """Give each of `chunks` after its rows as written, if the table was opened for scoring."""
        return self.closed_with_table(ahead(self.closed_with_table(self._read())))

    def closed_with_table(self, items: Iterator[T]) -> Iterator[T]:
        closed_by(self._cleanup, items)
        return items

    def _read(self) -> Iterator[tuple[Any, Chunk]]:
        before = 0
        for raw, written in ahead(self.parts.take()):
            length = length_of(raw)
            self._settle_kinds(raw)
            features, bounds = clean_features(self.cleaners, raw, before)
            labels = self._labels.clean(raw.get(self.target or "", pa.nulls(length)), before)
            ids, rows = raw.get(self.id or ""), before + np.arange(length)
            yield written, Chunk(features, labels, ids, rows, bounds)
            before += length
        if self.source.totals:
            self._options.notify(totals_notice(self.source.totals))
        if notice := censoring_notice(self.cleaners.values()):
            self._options.notify(notice)

    def _nominal_cleaners(self) -> list[NominalColumn]:
        return [cleaner for cleaner in self.cleaners.values() if isinstance(cleaner, NominalColumn)]

    def _features_of(self, columns: Iterable[str]) -> list[str]:
        return list(filter(self._roles.is_feature, columns))

    def _decimal_mark(self, raw: RawChunk) -> str:
        samples = {name: raw[name][:_SAMPLE_ROWS] for name in self._features_of(raw)}
        odd = [name for name in samples if Notation().quick_numbers(raw[name]) is None]
        if not any(
            "," in str(cell) for name in odd for cell in distinct_cells(name, raw[name]).values
        ):
            return "."
        return decimal_mark(
            (name, distinct_cells(name, cells).values) for name, cells in samples.items()
        )

    def _set_counters_aside(self, raw: RawChunk, notation: Notation) -> None:
        roles, leading = self._roles, True
        for column, cells in raw.items():
            leading = leading and column.startswith(headers.UNNAMED)
            named_nominal = column in self._nominal and "all" not in self._options.nominal
            nominal = named_nominal or self.source.declared_kind(column) == "nominal"
            if nominal or not roles.may_be_an_id(column):
                continue
            if repeats_patients(column, cells):
                roles.set_patients_aside(column)
                continue
            if leading and names_rows(column, cells, notation):
                reason = "has no header and names the rows"
            elif counts_rows(column, cells, notation):
                reason = "only counts the rows"
            else:
                continue
            roles.set_aside(column)
            role = "taken as the id, not as a feature" if roles.id == column else "not learnt"
            remedy = "" if leading else f" If it is a measurement, use --feature {column!r}."
            self._options.notify(f"Column {column!r} {reason}, so it is {role}.{remedy}")

    def _declared_values(self, column: str) -> list[Any]:
        """Return the values that the file declares, but for what the user has overruled."""
        rules = self._roles.rules
        values = [
            value
            for value in self.source.declared_values(column)
            if str(value).strip() and not rules.marks_missing(value)
        ]
        folded = self._roles.name_of(column) in rules.ignore_case
        if folded and differ_only_in_case(column, values):
            return []
        return distinct_cells(column, values).values

    def _settle_kinds(self, raw: RawChunk) -> None:
        for column in self._features_of(raw):
            if column not in self.cleaners and (cleaner := self._cleaner(column, raw[column])):
                if column.startswith(headers.UNNAMED) and column not in self._roles.insisted:
                    raise InputError(
                        f"{column} has values but no header; "
                        f"give it one, or use --ignore {column!r}"
                    )
                self.cleaners[column] = cleaner

    def _cleaner(self, column: str, cells: Any) -> NumericColumn | NominalColumn | None:
        name, notation = self._roles.name_of(column), self.notation
        expected, declared = self._options.expected, self._declared.get(column, [])
        if name in expected.features:
            values = expected.features[name]
            if values is None:
                return NumericColumn(name, notation, kind_is_fixed=True)
            if expected.complete:  # as the service would read it
                return NominalColumn(name, notation, values, asks_about_case=False)
            return NominalColumn(name, notation, values or declared)
        kind = self.source.declared_kind(column)
        if kind == "nominal" or (name in self._nominal and not column.startswith(headers.UNNAMED)):
            return NominalColumn(name, notation, declared)
        numbers = notation.quick_numbers(cells)
        if numbers is None:
            numeric = looks_numeric(distinct_cells(name, cells), notation)
        else:
            numeric = None if np.isnan(numbers).all() else True
        if numeric is None:
            return None
        if kind == "numeric" or (numeric and kind != "text"):
            return NumericColumn(name, notation)
        sample = distinct_cells(name, cells[:_SAMPLE_ROWS])
        if name not in self._roles.insisted and looks_like_an_id(sample, notation):
            raise InputError(
                f"column {column!r} has a different value in nearly every row, like an id, a name "
                f"or a date, which would make every answer 'all classes'; use --ignore {column!r} "
                f"or --id {column!r}{stray_text_hint(sample, notation)}"
            )
        return NominalColumn(name, notation)

    def _check_features(self) -> None:
        known = self._options.expected.features
        present = set(map(self._roles.name_of, self.source.names))
        absent = [name for name in known if name not in present]
        if absent and len(absent) == len(known):
            raise InputError(f"the file has none of the model's features, such as {absent[0]!r}")
        if absent and not self._options.scoring:  # which tells of them once it has read every key
            names = listed_names(absent)
            self._options.notify(f"Not in the file, and so missing in every row: {names}.")
        if not self._features_of(self.source.names):
            raise InputError("the file has no column to learn from besides the label")

    def _find_classes(self) -> None:
        with ThreadPoolExecutor(1) as thread:
            survey = thread.submit(self._survey_labels)
            first = self.parts.first.raw
            if length_of(first) * len(first) > _MANY_CELLS:
                self._options.if_large()
            self.rows = survey.result()
        self._labels.settle_classes()
        for notice in self._labels.notices():
            self._options.notify(notice)
        if len(self.classes) < 2:
            held = f"a single class, {self.classes[0]!r}" if self.classes else "no label"
            raise InputError(f"column {self.target!r} has {held}; at least two classes are needed")

    def _survey_labels(self) -> int:
        rows = 0
        for raw, _ in self.parts.preview(only=self.target):
            if self.target in raw:
                self._labels.survey(raw[self.target], rows)
                rows += len(raw[self.target])
        return rows
