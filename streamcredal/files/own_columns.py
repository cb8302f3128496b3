"""A table's own columns, as they were written, beside the clean records that come from them."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa

from streamcredal.files import cell_types, headers, spelt_numbers
from streamcredal.files.chunks import Chunk
from streamcredal.files.columns import NumericColumn
from streamcredal.files.raw_columns import blank_rows, take_rows
from streamcredal.files.tables import OpenTable
from streamcredal.schema.values import tidy

Key = tuple[str, int]  # a header, and how many earlier columns have the same


class OwnColumns:
    """Gives every chunk of a table the same columns, of the same types.

    Parameters
    ----------
    table
        It must have been opened for scoring.
    typed
        Whether untyped text is to become numbers where it can.
    check
        Sees each chunk as the file is first read through, and may refuse it.

    Attributes
    ----------
    schema
        Of every table that `beside_records` gives.
    rows
        How many there are, if that is known.
    skipped
        How many blank rows were left out.
    """

    def __init__(self, table: OpenTable, typed: bool, check: Callable[[Any, int], None]) -> None:
        self._table, self._typed = table, typed
        self._measured = {c for c, how in table.cleaners.items() if isinstance(how, NumericColumn)}
        # Where a patient has nothing but features, a blank row is one of whom nothing is known.
        self._skips_blank_rows = table.source.has_spacing_rows and any(
            column not in table.cleaners
            and table.name_of(column) != table.rules.target
            and not column.startswith(headers.UNNAMED)
            for column in table.source.names
        )
        self.rows: int | None = None
        self.skipped = 0
        self._fields: dict[Key, Any] = {}
        self._metadata = None  # such as the index that pandas notes in Parquet
        self._survey(check)
        self.schema = pa.schema(self._fields.values(), self._metadata)

    def beside_records(self) -> Iterator[tuple[Any, Chunk]]:
        """Give the rows, once, some at a time."""
        # It is opened now, so that it is closed after any thread that goes on to read it.
        return starmap(self._without_blank_rows, self._table.written_chunks())

    def _without_blank_rows(self, written: Any, chunk: Chunk) -> tuple[Any, Chunk]:
        own, kept = self._fitted(written), self._kept_rows(written)
        if kept is None:
            return own, chunk
        self.skipped += len(own) - len(kept)
        return take_rows(own, kept), chunk.take(kept)

    def _kept_rows(self, written: Any) -> Any:
        """Return the rows that are not blank, or None if all are to be kept."""
        if not self._skips_blank_rows:
            return None
        blank = blank_rows(map(cell_types.in_one_piece, written.columns), len(written))
        return np.flatnonzero(~blank) if blank.any() else None

    def _survey(self, check: Callable[[Any, int], None]) -> None:
        """Settle each column's type. JSON may bring a new key or a new type in any record."""
        rows, long_wholes, parts = 0, set(), self._table.parts
        stays_text = not self._typed and all(map(cell_types.is_untyped, parts.first.written.schema))
        for _, written in [parts.first] if stays_text else parts.preview():
            self._metadata = written.schema.metadata
            for key, field, column in _keyed(written):
                self._fields[key] = self._widened(self._fields.get(key), field, column)
                if field.type == pa.int64() and cell_types.has_long_wholes(column):
                    long_wholes.add(key)
            kept = self._kept_rows(written)
            check(written if kept is None else take_rows(written, kept), rows)
            rows += len(written if kept is None else kept)
        self.rows = None if stays_text else rows
        for key, field in self._fields.items():
            if field.type == pa.float64() and key in long_wholes:
                self._fields[key] = field.with_type(cell_types.JSON)
            elif field.type == pa.null():  # which some programs cannot read
                self._fields[key] = field.with_type(
                    pa.float64() if tidy(field.name) in self._measured else pa.string()
                )

    def _widened(self, earlier: Any, field: Any, column: Any) -> Any:
        """Return the field that holds both a column's earlier cells and these."""
        if not cell_types.is_untyped(field):
            return _joined(earlier, field) or field.with_type(cell_types.JSON)
        text = pa.field(field.name, pa.string())
        if not self._typed or (earlier and text.equals(earlier, check_metadata=True)):
            return earlier or field
        measured = tidy(field.name) in self._measured
        kind = spelt_numbers.number_type(self._with_points(field, column), measured)
        if kind == pa.string():
            return text
        return _joined(earlier, field if kind is None else text.with_type(kind)) or field

    def _with_points(self, field: Any, column: Any) -> Any:
        rewrite = self._table.notation.decimal == "," and tidy(field.name) in self._measured
        return spelt_numbers.with_points(column) if rewrite and self._typed else column

    def _fitted(self, written: Any) -> Any:
        present = {key: (field, column) for key, field, column in _keyed(written)}
        columns = []
        for key, wanted in self._fields.items():
            field, column = present.get(key, (None, None))
            if field is None or column.null_count == len(column):
                column = pa.nulls(len(written), wanted.type)
            elif wanted.type == cell_types.JSON and field.type != cell_types.JSON:
                column = cell_types.json_column(column.to_pylist())
            elif cell_types.is_untyped(field):
                column = self._with_points(field, column)
            columns.append(column if column.type == wanted.type else column.cast(wanted.type))
        return pa.Table.from_arrays(columns, schema=self.schema)


def _keyed(written: Any) -> Iterator[tuple[Key, Any, Any]]:
    earlier = Counter[str]()
    for field, column in zip(written.schema, written.columns, strict=True):
        yield (field.name, earlier[field.name]), field, column
        earlier[field.name] += 1


def _joined(earlier: Any, later: Any) -> Any:
    """Return the one of two fields that can hold the other's values, or None."""
    if earlier is None or earlier.type in (pa.null(), later.type):
        return later
    if later.type == pa.null():
        return earlier
    if {earlier.type, later.type} == {pa.int64(), pa.float64()}:
        return later.with_type(pa.float64())
    return None
