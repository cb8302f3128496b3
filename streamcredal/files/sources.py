"""Opening a table in any of the formats, as chunks of raw columns."""

import gzip
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, Protocol, cast

import pyarrow as pa
import pyarrow.json

from streamcredal.errors import InputError
from streamcredal.files import headers
from streamcredal.files.delimited import Opener, open_arff, open_csv, text_lines
from streamcredal.schema.json_objects import read_object
from streamcredal.schema.values import nominal_value, tidy

_CHUNK_CELLS = 2**19
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")


class Source(Protocol):
    names: list[str]
    nominal: list[str]  # the columns that the format itself says are nominal

    def chunks(self, only: str | None = None) -> Iterator[dict[str, Any]]:
        """Read from the start, as Arrow arrays or lists by name. `only` spares the rest."""


def _chunk_rows(names: list[str]) -> int:
    return max(_CHUNK_CELLS // max(len(names), 1), 1000)


class Parquet:
    def __init__(self, opener: Opener) -> None:
        import pyarrow.parquet  # noqa: PLC0415 (slow to import)

        self._open: Callable[[], Any] = lambda: pyarrow.parquet.ParquetFile(opener())
        schema = self._open().schema_arrow
        stored = [name for name in schema.names if not name.startswith("__index_level_")]
        self.names = headers.column_names(stored)
        self._stored = dict(zip(self.names, stored, strict=True))
        self.nominal = [
            name
            for name in self.names
            if pa.types.is_dictionary(schema.field(self._stored[name]).type)
        ]

    def chunks(self, only: str | None = None) -> Iterator[dict[str, Any]]:
        names = self.names if only is None else [only]
        columns = [self._stored[name] for name in names]
        with self._open() as file:
            for batch in file.iter_batches(_chunk_rows(self.names), columns=columns):
                yield {name: batch[self._stored[name]] for name in names}


class JsonLines:
    """Its columns are the keys of the first chunk; a key that comes later is read all the same."""

    def __init__(self, opener: Opener, encoding: str) -> None:
        self._lines = partial(text_lines, opener, encoding)
        self.nominal: list[str] = []
        self.names = list(next(self.chunks(), {}))
        if not self.names:
            raise InputError("the file is empty")

    def chunks(self, only: str | None = None) -> Iterator[dict[str, Any]]:
        lines, before = self._lines(), 0
        while block := list(islice(lines, 10_000)):
            columns = self._typed(block) or self._mixed(block, before)
            named = zip(headers.column_names(list(columns)), columns.values(), strict=True)
            yield {name: column for name, column in named if only in (None, name)}
            before += len(block)

    @staticmethod
    def _typed(block: list[str]) -> dict[str, Any] | None:
        """Read lines quickly, if each key has one plain type: "?" among numbers is two."""
        data = "".join(block).encode()
        whole = pyarrow.json.ReadOptions(
            use_threads=False, block_size=min(len(data) + 1, 2**31 - 1)
        )
        try:
            table = pyarrow.json.read_json(pa.BufferReader(data), whole)
        except pa.ArrowException:
            return None
        if any(pa.types.is_temporal(kind) for kind in table.schema.types):  # it respells dates
            return None
        return {name: table[name].combine_chunks() for name in table.column_names}

    @staticmethod
    def _mixed(block: list[str], before: int) -> dict[str, Any]:
        rows: list[dict[str, Any]] = []
        keys: dict[str, Any] = {}
        for number, line in enumerate(block, before + 1):
            try:
                rows += [] if line.isspace() else [read_object(line.encode())]
            except InputError as error:
                raise InputError(f"line {number}: {error}; each line must be one object") from None
        for row in rows:
            keys |= row
        return {key: [row.get(key) for row in rows] for key in keys}


@dataclass
class Sheet:
    """A workbook's first sheet that names the target, with each cell as the text of a CSV."""

    names: list[str]
    rows: list[list[Any]]
    nominal: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, opener: Opener, target: str) -> "Sheet":
        from python_calamine import CalamineError, CalamineWorkbook  # noqa: PLC0415

        try:
            with opener() as file:
                book = CalamineWorkbook.from_filelike(file)
            sheets = [book.get_sheet_by_name(name).to_python() for name in book.sheet_names]
        except CalamineError as error:
            raise InputError(f"the workbook cannot be read ({error})") from None
        heads = [[[cls._text(cell) for cell in row] for row in rows[:60]] for rows in sheets]
        naming = (i for i, head in enumerate(heads) if headers.row_naming(head, target) is not None)
        sheet = next(naming, 0)
        header = headers.header_row(heads[sheet], target)
        return cls(headers.column_names(heads[sheet][header]), sheets[sheet][header + 1 :])

    @staticmethod
    def _text(cell: Any) -> str:
        return nominal_value("a cell", cell) if isinstance(cell, float) else str(cell)

    def chunks(self, only: str | None = None) -> Iterator[dict[str, Any]]:
        yield {
            name: [self._text(row[i]) for row in self.rows]
            for i, name in enumerate(self.names)
            if only in (None, name)
        }


def open_source(path: str, encoding: str, target: str, cleanup: ExitStack) -> Source:
    """Open a file by its suffix, or text by its first line. `-` is standard input."""
    suffixes = [suffix.lower() for suffix in Path(path).suffixes]
    if path == "-" or Path(path).is_fifo() or Path(path).is_char_device():
        path = _spool(path, cleanup)
    zipped = suffixes[-1:] == [".gz"]
    suffix = "".join(suffixes[: -1 if zipped else None][-1:])

    def opener() -> IO[bytes]:
        return cleanup.enter_context(cast("IO[bytes]", (gzip.open if zipped else open)(path, "rb")))

    if suffix in (".parquet", ".pq"):
        return Parquet(opener)
    if suffix in _SPREADSHEETS:
        return Sheet.open(opener, target)
    first = next((tidy(line) for line in text_lines(opener, encoding) if line.strip()), "")
    if suffix == ".arff" or (not suffix and first.lower().startswith(("%", "@relation"))):
        return open_arff(opener, encoding)
    if suffix in (".jsonl", ".ndjson", ".json") or (not suffix and first.startswith("{")):
        return JsonLines(opener, encoding)
    return open_csv(opener, encoding, target)


def _spool(path: str, cleanup: ExitStack) -> str:
    """Copy a pipe to a private temporary file, since the labels are read before the records."""
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
    pipe = sys.stdin.buffer if path == "-" else cleanup.enter_context(open(path, "rb"))  # noqa: SIM115
    with copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return str(copy)
