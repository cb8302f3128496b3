"""A huge or expanding file is read or is refused by a stated limit, in 4 GB of address space."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

MIB = 2**20
ARFF = b"@attribute x real\n@attribute dx {A,B}\n@data\n1,A\n2,B\n"
READER = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
from streamcredal.errors import LimitError
from streamcredal.files.tables import FileOptions, open_table
from streamcredal.schema.rules import ReadingRules
try:
    with open_table(sys.argv[1], FileOptions(ReadingRules("dx"))) as table:
        print(sum(chunk.features.length for chunk in table.chunks()), "rows")
except LimitError as error:
    print(error)
"""


@pytest.fixture
def outcome(written):
    def read(name, content):
        command = [sys.executable, "-c", READER, written(name, content)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return read


def gigabytes(start, filling):
    """Return a gzip file of five gigabytes, which is quick to make of repeated members."""
    return gzip.compress(start) + gzip.compress(filling * (MIB // len(filling))) * 5000


@pytest.mark.parametrize(
    ("name", "start", "filling"),
    [
        ("t.jsonl", b'{"dx": "', b"x"),
        ("t.jsonl", b'{"dx": "A", "x": 1}\n{"dx": "', b"x"),
        ("t.json", b'[{"dx": "', b"x"),
        ("t.json", b'[{"dx": "A", "x": [', b"1,"),
        ("t.csv", b"", b"x,"),
        ("t.csv", b"x,dx\n" + b"1,A\n2,B\n" * 50, b"x"),
        ("t.csv", b"x,dx\n" + b"1,A\n2,B\n" * 50 + b'"', b"1,A\n"),
        ("t.arff", b"% ", b"x"),
        ("t.arff", ARFF, b"1,"),
    ],
    ids=lambda value: str(value[-12:]),
)
def test_a_huge_record(outcome, name, start, filling):
    assert "longer than 4 MiB, the limit" in outcome(f"{name}.gz", gigabytes(start, filling))


@pytest.mark.parametrize(
    ("name", "start", "filling"),
    [
        ("t.csv", b"x,dx\n", b"1" * 100 + b",A\n"),
        ("t.jsonl", b"", b"\n"),
        ("t.jsonl", b'{"dx": "A", "x": 1}\n', b"\n"),
        ("t.json", b"[", b" "),
        ("t.arff", ARFF, b"\n"),
        ("t.xlsx", b"", b"x"),
    ],
    ids=lambda value: str(value[-12:]),
)
def test_a_gzip_bomb(outcome, name, start, filling):
    assert "200 times its size, the limit" in outcome(f"{name}.gz", gigabytes(start, filling))


def test_an_array_on_one_long_line_is_read(outcome):
    records = [{"x": 1, "note": "é" * 200, "dx": label} for label in "AB"] * 12_000
    assert outcome("t.json", json.dumps(records)) == "24000 rows\n"


def test_a_flood_of_keys(outcome):
    lines = (json.dumps({f"k{i}.{j}": 1 for j in range(30)}) for i in range(10_000))
    assert "10,000 features, the limit" in outcome("t.jsonl", "\n".join(lines))


def workbook(stray=None):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in (["x", "dx"], [1, "A"], [2, "B"]):
        book.active.append(row)
    if stray:
        book.active[stray] = " "
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("cell", "result"),
    [
        ("CQ1048576", "2,048 MiB of memory, the limit; delete any stray cells"),
        ("XFD1048576", "20,000,000 cells, the limit"),
        ("T1048576", "row 1,048,576 and column 20, which is more than 20,000,000 cells, the limit"),
        ("C1048576", "2 rows"),
    ],
)
def test_a_stray_cell(outcome, cell, result):
    assert result in outcome("t.xlsx", workbook(cell))


def test_a_workbook_that_expands(outcome):
    buffer = io.BytesIO(workbook())
    with (
        zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as sheet,
    ):
        sheet.writelines([b" " * MIB] * 513)
    assert "512 MiB, the limit" in outcome("t.xlsx", buffer.getvalue())


def open_document(rows, columns):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}" {}/>'
    header = cell.format("x", "") + cell.format("dx", "")
    repeated = cell.format("A", f'table:number-columns-repeated="{columns}"')
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<table:table table:name="s"><table:table-row>{header}</table:table-row>'
            f"<table:table-row>{cell.format('B', '') * 2}</table:table-row>"
            f'<table:table-row table:number-rows-repeated="{rows}">{repeated}</table:table-row>'
            "</table:table>",
        )
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("rows", "columns", "result"),
    [(5, 2, "6 rows"), (1_000_000, 90, "the limit"), (1_000_000, 16_000, "the limit")],
)
def test_repeated_cells_in_an_open_document(outcome, rows, columns, result):
    assert result in outcome("t.ods", open_document(rows, columns))


def parquet(table, **options):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(table, buffer, compression="zstd", store_schema=False, **options)
    return buffer.getvalue()


def test_one_long_text_in_every_row_of_a_parquet_file_is_read(outcome):
    notes = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), ["x" * (MIB // 2)])
    table = pa.table({"note": notes, "dx": ["A", "B"] * 10_000})
    assert outcome("t.parquet", parquet(table)) == "20000 rows\n"


def test_a_parquet_file_that_expands(outcome):
    notes = pa.chunked_array([pa.array(["x" * MIB] * 2)] * 70)
    table = pa.table({"note": notes, "dx": ["A", "B"] * 70})
    content = parquet(table, use_dictionary=False, row_group_size=2)
    assert "200 times its size, the limit" in outcome("t.parquet", content)
