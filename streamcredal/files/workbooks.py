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
from contextlib import suppress
from functools import partial
from itertools import islice

from streamcredal.errors import InputError, LimitError
from streamcredal.files import sheet_to_csv
from streamcredal.files.delimited import Delimited
from streamcredal.files.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_MEMORY, MIB
from streamcredal.files.text import Opener

_OUT_OF_MEMORY = (b"memory allocation", b"MemoryError", b"capacity overflow")


def open_workbook(opener: Opener, target: str) -> Delimited:
    """Open the first sheet that names the target."""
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
        [sys.executable, "-P", "-m", sheet_to_csv.__name__, target],
        input=content,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "RUST_BACKTRACE": "0"},
        check=False,
    )
    if done.returncode:
        raise _failure(done)
    output = done.stdout
    names = json.loads(output[: output.index(b"\n")])
    return Delimited(lambda: io.BytesIO(output), "utf-8", names, lines_before=1)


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
