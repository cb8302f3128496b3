"""Writing a table a chunk at a time, in the format that its name's suffix tells."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamcredal.files import cell_types, headers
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
            for column in map(_in_one_piece, table.columns)
        ]
        options = pyarrow.csv.WriteOptions(include_header=False, batch_size=4096, eol="\r\n")
        pyarrow.csv.write_csv(pa.table(columns, table.column_names), self._file, options)


def _in_one_piece(column: Any) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _inert(texts: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    if not _may_hold_formulas(texts):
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
        self._keys = _distinct_names(first.column_names)
        self._encoder = msgspec.json.Encoder(enc_hook=str, decimal_format="number")

    def write(self, table: Any) -> None:
        rows = zip(*map(_json_values, table.columns), strict=True)
        objects = [dict(zip(self._keys, row, strict=True)) for row in rows]
        self._file.write(self._encoder.encode_lines(objects))


def _json_values(column: Any) -> Iterator[Any] | list[Any]:
    if column.type == cell_types.JSON:
        return (text and msgspec.Raw(text) for text in column.to_pylist())
    if pa.types.is_temporal(column.type):
        column = cell_types.as_text(column)
    values: list[Any] = cell_types.without_noise(column).to_pylist()
    return values
