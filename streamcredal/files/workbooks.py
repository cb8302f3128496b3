"""Workbooks, which a second process turns into CSV.

The library that reads them sets aside memory for every cell up to the farthest, and aborts its
process if there is too little. So it gets a process of its own, with a limit on its memory.
"""

import io
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamcredal.errors import InputError, LimitError
from streamcredal.files import sheet_to_csv
from streamcredal.files.delimited import Delimited
from streamcredal.files.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_MEMORY, MIB
from streamcredal.files.options import FileOptions
from streamcredal.files.source import RawChunk
from streamcredal.files.text import Opener

_OUT_OF_MEMORY = (b"memory allocation", b"MemoryError", b"capacity overflow")
_ARROW_TYPES = {
    ("str",): pa.string(),
    ("bool",): pa.bool_(),
    ("date",): pa.date32(),
    ("time",): pa.time64("us"),
    ("datetime",): pa.timestamp("us"),
    ("date", "datetime"): pa.timestamp("us"),
}


class _Sheet(Delimited):
    def __init__(self, output: bytes) -> None:
        about = json.loads(output[: output.index(b"\n")])
        super().__init__(lambda: io.BytesIO(output), "utf-8", about["header"], lines_before=1)
        self.sheet, self._held = about["sheet"], about["types"]

    def with_written(self) -> Iterator[tuple[RawChunk, Any]]:
        """Give back its type to each column that had a single one, other than numbers."""
        for raw, table in super().with_written():
            fields, columns = list(table.schema), table.columns
            for i, held in enumerate(self._held):
                if kind := _ARROW_TYPES.get(tuple(held)):
                    fields[i] = pa.field(fields[i].name, kind)
                    columns[i] = _parsed(columns[i], kind)
            yield raw, pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _parsed(texts: Any, kind: Any) -> Any:
    if pa.types.is_time(kind):  # Arrow parses a time only after a date
        texts = pc.utf8_replace_slice(texts, 0, 0, "1970-01-01 ").cast(pa.timestamp("us"))
    return texts.cast(kind)


def open_workbook(opener: Opener, options: FileOptions) -> Delimited:
    """Open the sheet that is asked for, or else the one that names the known columns."""
    request = json.dumps([options.known_columns, options.sheet, options.scoring])
    with opener() as file:  # in pieces, so that a gzip file's limit is checked on the way
        content = b"".join(
            islice(iter(partial(file.read, MIB), b""), MAX_WORKBOOK_BYTES // MIB + 1)
        )
    if _unpacked_size(content) > MAX_WORKBOOK_BYTES:
        raise LimitError(
            f"the workbook unpacks to more than {MAX_WORKBOOK_BYTES // MIB} MiB, the limit; "
            "save the sheet as CSV"
        )
    done = subprocess.run(
        [sys.executable, "-P", "-m", sheet_to_csv.__name__],
        input=request.encode() + b"\n" + content,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "RUST_BACKTRACE": "0"},
        check=False,
    )
    if done.returncode:
        raise _failure(done)
    return _Sheet(done.stdout)


def _unpacked_size(content: bytes) -> int:
    """Measure all but the pictures and the like, which are never unpacked."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        return sum(part.file_size for part in parts)
    return len(content)


def _failure(done: "subprocess.CompletedProcess[bytes]") -> InputError:
    last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if done.returncode == sheet_to_csv.OVER_LIMIT:
        return LimitError(last_line)
    if done.returncode == sheet_to_csv.REFUSED:
        return InputError(last_line)
    if any(sign in done.stderr for sign in _OUT_OF_MEMORY):
        return LimitError(
            f"the workbook needs more than {MAX_WORKBOOK_MEMORY // MIB:,} MiB of memory, the "
            f"limit; {sheet_to_csv.STRAY_CELLS}"
        )
    return InputError(f"the workbook cannot be read ({last_line[:200] or 'its reader was ended'})")
