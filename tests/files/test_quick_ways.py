"""Each short cut in reading and writing gives what the plain way does."""

import csv
import io
import json
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamcredal.errors import InputError
from streamcredal.files import delimited, json_records, parts
from streamcredal.files.cell_types import number_column, text_column
from streamcredal.files.json_records import JsonLines
from streamcredal.files.overlap import short_turns, two_at_a_time
from streamcredal.files.raw_columns import distinct_cells
from streamcredal.files.spreadsheets import csv_bytes
from streamcredal.files.writers import CsvWriter
from streamcredal.schema.columns import cells_of


def json_lines(*lines):
    return JsonLines(lambda: io.BytesIO("\n".join(lines).encode()), "utf-8")


@pytest.mark.parametrize("key", ["dx", " dx", 'd"x', "é"])
def test_one_key_of_json_lines_reads_as_it_does_among_the_others(key):
    def cells(chunks):
        columns = (chunk[key.strip()] for chunk in chunks if chunk)
        return repr([cells_of(distinct_cells(key, column)) for column in columns])

    for labels in (
        ["AD", None, " VD"],
        [0, 1, None],
        [0, 0.5, 1],
        [1.0, float("nan")],
        [True, False],
        ["2020-01-01"],
        [1, "?"],
        [2**70, 1],
        [None],
    ):
        lines = [json.dumps({"age": 70, key: label}) for label in labels]
        for source in (json_lines(*lines), json_lines(*lines, "", '{"age": 1}')):
            assert cells(source.chunks(only=key.strip())) == cells(source.chunks())


def test_a_broken_line_is_named_when_only_one_key_is_read():
    source = json_lines(*['{"age": 70, "dx": "AD"}'] * 25_000, '{"age": 7x, "dx": "AD"}')
    with pytest.raises(InputError, match="line 25001: the JSON is broken"):
        list(source.chunks(only="dx"))


def test_a_column_of_numbers_hides_no_formula():
    for odd in ("-inf", "-nan", "+Infinity", "-1-2", "\t-5", "-", "-.5", "+5.", "-1e5", "-0x10"):
        cells, file = ["-1.5", odd], io.BytesIO()
        CsvWriter(file, ExitStack()).write(pa.table({"x": cells}))
        assert file.getvalue() == csv_bytes([cell] for cell in cells)


def test_csv_keeps_equal_cells_of_different_types_apart():
    written = csv_bytes([[1, "=A1"], [True, "=A1"], [1.0, None]]).decode()
    assert list(csv.reader(written.splitlines())) == [["1", "'=A1"], ["True", "'=A1"], ["1.0", ""]]


def test_columns_are_those_that_arrow_would_make():
    numbers = np.arange(20.0).reshape(10, 2)[:, 1]
    assert number_column(numbers, numbers > 14).equals(pa.array(numbers, mask=numbers > 14))
    for texts in ([], ["é", None, "", "a"]):
        assert text_column(texts).equals(pa.array(texts, pa.string()))


def test_overlapping_work_keeps_the_order_of_results_and_errors():
    def items():
        yield from (1, 2, 0)
        raise EOFError

    usual = sys.getswitchinterval()
    with short_turns():
        results = two_at_a_time(lambda n: 2 / n, items())
        assert [next(results), next(results)] == [(1, 2), (2, 1)]
        with pytest.raises(ZeroDivisionError):
            next(results)
    assert sys.getswitchinterval() == usual


def test_work_on_an_item_ends_before_the_next_but_one_is_begun():
    done = set()

    def work(n):
        follows = n < 2 or n - 2 in done
        time.sleep(0.01 if n % 2 else 0)
        done.add(n)
        return follows

    assert all(follows for _, follows in two_at_a_time(work, iter(range(8))))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json"])
def test_a_file_reads_alike_however_much_of_it_is_kept(read, monkeypatch, suffix):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(json_records, "_CHUNK_LINES", 7)
    frame = pd.DataFrame({"x": np.arange(100) % 9 / 2, "dx": [*"AB" * 49, "a", "C"]})
    lines = suffix == "jsonl"
    text = frame.to_csv() if suffix == "csv" else frame.to_json(orient="records", lines=lines)
    for kept_bytes in (0, 500, 10**9):
        monkeypatch.setattr(parts, "_KEPT_BYTES", kept_bytes)
        found = read(f"t.{suffix}", text)
        assert (found.columns, found.labels) == ({"x": list(frame.x)}, list(frame.dx.str.upper()))
        assert (found.table.rows, found.table.classes) == (100, ["A", "B", "C"])


def test_json_dates_are_read_quickly_and_keep_their_spelling():
    dates = ["2024-01-05", "2024-01-05T09:30:00Z"]
    (chunk,) = json_lines(*(json.dumps({"n": 1, "seen": date}) for date in dates)).chunks()
    assert [(name, cells.to_pylist()) for name, cells in chunk.items()] == [
        ("n", [1, 1]),
        ("seen", dates),
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_across_chunks_of_either_limit(monkeypatch, end):
    monkeypatch.setattr(json_records, "_CHUNK_LINES", 3)
    monkeypatch.setattr(json_records, "_CHUNK_BYTES", 1)
    line = json.dumps({"note": "x" * 2**20})
    with pytest.raises(InputError, match="line 11: the JSON is broken"):
        list(json_lines(end.join([*[line, ""] * 5, "{"])).chunks())
