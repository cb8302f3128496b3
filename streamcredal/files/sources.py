"""Telling a table's format, and opening it with that format's reader."""

import gzip
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

from streamcredal.files.arff import Arff
from streamcredal.files.delimited import open_delimited
from streamcredal.files.json_array import JsonArray
from streamcredal.files.json_records import JsonLines
from streamcredal.files.limits import check_expansion
from streamcredal.files.options import FileOptions
from streamcredal.files.parquet import Parquet
from streamcredal.files.source import Source
from streamcredal.files.text import first_characters
from streamcredal.files.workbooks import open_workbook


class _LimitedGzip(gzip.GzipFile):
    def __init__(self, packed: IO[bytes]) -> None:
        super().__init__(fileobj=packed, mode="rb")
        self._packed = packed

    def read(self, size: int | None = -1) -> bytes:
        self._check()
        return super().read(size)

    def read1(self, size: int = -1) -> bytes:
        self._check()
        return super().read1(size)

    def _check(self) -> None:
        check_expansion(self._packed.tell(), self.tell(), "if it is sound, unpack it first")


def open_source(path: str, options: FileOptions, cleanup: ExitStack) -> Source:
    """Open a file by its suffix or, if it has none, by how it starts. `-` is standard input."""
    name, encoding = Path(path).name.lower(), options.encoding
    zipped, suffix = name.endswith(".gz"), Path(name.removesuffix(".gz")).suffix
    if path == "-" or Path(path).is_fifo() or Path(path).is_char_device():
        path = _spool(path, cleanup)

    def opener() -> IO[bytes]:
        file = cleanup.enter_context(open(path, "rb"))  # noqa: SIM115
        return cast("IO[bytes]", _LimitedGzip(file)) if zipped else file

    if suffix in (".parquet", ".pq"):
        return Parquet(opener, Path(path).stat().st_size)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return open_workbook(opener, options)
    start = first_characters(opener, encoding).lower()
    if suffix == ".arff" or (not suffix and start.startswith(("%", "@relation"))):
        return Arff(opener, encoding)
    if suffix in (".jsonl", ".ndjson", ".json") or (not suffix and start.startswith(("{", "[{"))):
        return (JsonArray if start.startswith("[") else JsonLines)(opener, encoding)
    return open_delimited(opener, encoding, options.known_columns)


def _spool(path: str, cleanup: ExitStack) -> str:
    """Copy a pipe to a private temporary file, since the labels are read before the records."""
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
    pipe = sys.stdin.buffer if path == "-" else cleanup.enter_context(open(path, "rb"))  # noqa: SIM115
    with copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return str(copy)
