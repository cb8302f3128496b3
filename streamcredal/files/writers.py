"""Writing a table a chunk at a time, in the format that its name's suffix tells."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamcredal.files import cell_types, headers
from streamcredal.files.limits import chunk_rows
from streamcredal.files.notation import cast_to_numbers
from streamcredal.files.spreadsheets import FORMULA_START, SIGNED_NUMBER, csv_bytes

# What a formula may start with, in UTF-8: a sign, or white space before one.
_SUSPECT_BYTES = np.isin(np.arange(256), list(b"=+-@ \t\n\r\f\xc2"))


class TableWriter(ABC):
    """Is given a file, then tables of one schema, and is then finished.

    Attributes
    ----------
    typed
        Whether the format tells numbers from text.
    nests
        Whether lists and objects are at home in it.
    """

    typed, nests = True, False

    def __init__(self, file: IO[bytes], cleanup: ExitStack) -> None:
        self._file, self._cleanup = file, cleanup

    def check(self, table: Any, before: int) -> None:  # noqa: B027 (most formats have no limits)
        """Refuse rows that the format cannot hold, ahead of the work of writing any."""

    @abstractmethod
    def start(self, first: Any) -> None:
        """Make ready for tables like this one."""

    @abstractmethod
    def write(self, table: Any) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Complete the file."""


class CsvWriter(TableWriter):
    """Follows the rules of `spreadsheets.csv_bytes`, a column at a time."""

    typed = False

    def start(self, first: Any) -> None:
        self._file.write(csv_bytes([first.column_names]))

    def write(self, table: Any) -> None:
        columns = [
            column if cell_types.is_number(column.type) else _inert(cell_types.as_text(column))
            for column in map(cell_types.in_one_piece, table.columns)
        ]
        options = pyarrow.csv.WriteOptions(include_header=False, batch_size=4096, eol="\r\n")
        pyarrow.csv.write_csv(pa.table(columns, table.column_names), self._file, options)


def _inert(texts: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    if not _may_hold_formulas(texts) or _are_finite_numbers(texts):
        return texts
    starts = pc.match_substring_regex(texts, FORMULA_START)
    if not starts.true_count:
        return texts
    formulas = pc.and_not(starts, pc.match_substring_regex(texts, SIGNED_NUMBER))
    return pc.if_else(formulas, pc.binary_replace_slice(texts, 0, 0, "'"), texts)


def _may_hold_formulas(texts: Any) -> bool:
    """Look at each cell's first byte, which is far quicker than a regular expression."""
    _, offsets, data = texts.buffers()
    if not data:
        return False
    starts = np.frombuffer(offsets, np.int32, len(texts), 4 * texts.offset)
    return bool(_SUSPECT_BYTES[np.frombuffer(data, np.uint8).take(starts, mode="clip")].any())


def _are_finite_numbers(texts: Any) -> bool:
    """Clear a column of signed numbers in a third of the time that regular expressions take."""
    numbers = cast_to_numbers(texts.drop_null())
    return numbers is not None and bool(np.isfinite(numbers).all())


def _distinct_names(names: Sequence[str]) -> list[str]:
    filled = (name or f"{headers.UNNAMED}{i}" for i, name in enumerate(names, 1))
    return list(headers.unused_names(filled))


class ParquetWriter(TableWriter):
    def start(self, first: Any) -> None:
        import pyarrow.parquet  # noqa: PLC0415 (slow to import)

        schema = self._storable(first.slice(0, 0)).schema
        self._writer = self._cleanup.enter_context(
            pyarrow.parquet.ParquetWriter(self._file, schema)
        )

    def write(self, table: Any) -> None:
        self._writer.write_table(self._storable(table))

    def finish(self) -> None:
        self._writer.close()

    def _storable(self, table: Any) -> Any:
        columns = [
            cell_types.as_text(column) if column.type == cell_types.JSON else column
            for column in table.columns
        ]
        return pa.table(
            columns, _distinct_names(table.column_names), metadata=table.schema.metadata
        )


class JsonLinesWriter(TableWriter):
    nests = True

    def start(self, first: Any) -> None:
        self._keys = cell_types.text_column(
            ("," if i else "{") + msgspec.json.encode(name).decode() + ":"
            for i, name in enumerate(_distinct_names(first.column_names))
        )

    def write(self, table: Any) -> None:
        end, between = cell_types.text_column(["}\n", ""])
        for batch in table.to_batches(chunk_rows(4 * table.num_columns)):
            pairs = zip(self._keys, map(cell_types.as_json, batch.columns), strict=True)
            lines = pc.binary_join_element_wise(
                *chain(*pairs), end, between, null_handling="replace", null_replacement="null"
            )
            self._file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
