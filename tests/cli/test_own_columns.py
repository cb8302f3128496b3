"""`predict` writes a file's own cells out again as they were, in every format."""

import csv
import json
import math
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from streamcredal.files import delimited, json_records
from tests.cli.scoring import SUFFIXES, columns_of, rows_of


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_files_own_cells_survive_and_text_stays_text(predict, tmp_path, suffix):
    own = {
        "mrn": ["007", "12"],
        "long": ["12345678901234567890", "9007199254740993"],
        "icd": ["250.10", "250.1"],
        " seen ": ["2024-01-05", "01/02/2024"],
        "Set": ['Zoë "李"\nnext', "1E5"],
        "markup": ["<r><t>x</t></r>", "http://example.org/_x0041_"],
        "@note": ["=1+1", " -2+3"],
        "more": ["+cmd", "{=1+1}"],
    }
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        header = [*own, "Base excess", "+crp", "twice", "twice", ""]
        rest = [["-1.5", "<5", "a", "b", "c"], ["-2", "4", "d", "e", "f"]]
        rows = [[*cells, *more] for *cells, more in zip(*own.values(), rest, strict=True)]
        csv.writer(file).writerows([header, *rows])
    out = predict(tmp_path / "in.csv", suffix)
    names, *written = rows_of(out)
    assert "its own 'set', so the answers are in 'set_2'" in predict.said
    if suffix == "csv":
        for row in (header, *rows):
            quoted = ("@note", "+crp", "=1+1", " -2+3", "+cmd")
            row[:] = [f"'{cell}" if cell in quoted else cell for cell in row]
        assert written[0][names.index("best")] == "'=ill"
    else:
        rows[0][8], rows[1][8] = -1.5, -2
    if suffix in ("parquet", "jsonl"):
        header[-2:] = "twice_2", "unnamed column 13"
    if suffix == "xlsx":
        sheet = openpyxl.load_workbook(out).active
        assert {cell.data_type for row in sheet.rows for cell in row} <= {"s", "n"}
        assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", sheet.dimensions)
        assert sheet.cell(2, names.index("probability_well") + 1).number_format == "0.0%"
        assert sheet.column_dimensions["B"].width > 20
        rows[1][9] = 4
        for row in written:  # openpyxl leaves the escape of an underscore in an inline string
            row[5] = row[5].replace("_x005F", "")
    assert [row[: len(header)] for row in (names, *written)] == [header, *rows]


def test_a_workbooks_types_are_kept_and_its_sheet_is_found(predict, tmp_path):
    header = ["mrn", "stage", "+crp", "born", "seen", "at", "fasting", "nhs"]
    rows = [
        [
            "123",
            3,
            0.5,
            datetime(1950, 2, 3),
            datetime(2024, 1, 5, 9, 30),
            time(8, 5),
            True,
            10**14,
        ],
        ["124", 1, "<5", None, datetime(2024, 1, 6), None, False, -4],
    ]
    book = openpyxl.Workbook()
    for row in (["column", "meaning", "unit"], ["stage", "the stage"], ["onset", "how it began"]):
        book.active.append(row)
    sheet = book.create_sheet("new")
    for row in (["Clinic list"], [], header, *rows):
        sheet.append(row)
    book.copy_worksheet(sheet).delete_rows(5)
    book.save(tmp_path / "in.xlsx")
    assert [r[:8] for r in rows_of(predict(tmp_path / "in.xlsx", "xlsx"))] == [header, *rows]
    assert "Reading the sheet 'new';" in predict.said
    assert "has 'Sheet', 'new', " in predict(
        tmp_path / "in.xlsx", "csv", "--sheet", "x", fails=True
    )
    assert len(rows_of(predict(tmp_path / "in.xlsx", "csv", "--sheet", "new copy"))) == 2
    texts = [
        "123",
        "3",
        "0.5",
        "1950-02-03",
        "2024-01-05 09:30:00",
        "08:05:00",
        "true",
        str(10**14),
    ]
    assert rows_of(predict(tmp_path / "in.xlsx"))[1][:8] == texts


def test_parquets_types_and_index_are_kept(predict, tmp_path):
    frame = pd.DataFrame(
        {
            "onset": pd.Categorical(["sudden", None]),
            "+crp": np.float32([0.1, np.nan]),
            "big": [2**62 + 1, -1],
            "ratio": [math.inf, 0.5],
            "born": [date(1899, 1, 1), None],
            "seen": pd.to_datetime(["2024-01-05 09:30:00.25", None], utc=True),
            "fee": [Decimal("-1.50"), None],
            "codes": [["=a", "b"], None],
            "blob": [b"\xff", None],
            "stay": pd.to_timedelta(["1 day", None]),
        },
        index=["007", "008"],
    )
    frame.to_parquet(source := tmp_path / "in.parquet")
    scored = pd.read_parquet(predict(source, "parquet"))
    pd.testing.assert_frame_equal(scored[list(frame)], pd.read_parquet(source))
    big, rest = 2**62 + 1, ["inf", "1899-01-01", "2024-01-05 09:30:00.250000Z"]
    for suffix, cells in {
        "csv": ["0.1", str(big), *rest, "-1.50", '["=a","b"]'],
        "xlsx": [0.1, str(big), *rest, -1.5, '["=a","b"]'],
        "jsonl": [0.1, big, *rest, -1.5, ["=a", "b"]],
    }.items():
        first = rows_of(predict(source, suffix))[1]
        assert first[:11] == ["sudden", *cells, "/w==", "1 day, 0:00:00", "007"]


def test_later_chunks_may_bring_new_keys_and_types(predict, monkeypatch):
    monkeypatch.setattr(json_records, "_CHUNK_LINES", 2)
    records = [
        {"stage": 1, "n": 1, "ref": 2**60 + 1, "lab": 5},
        {"stage": 2},
        {"stage": 3, "n": 1.5, "ref": 0.5, "lab": "?", "ONSET": "sudden", "who": {"a": [1]}},
        {"stage": 3, "who": {"b": "2024-01-05"}},
    ]
    text = "".join(json.dumps(record) + "\n" for record in records)
    written = columns_of(predict(text, "jsonl", name="in.jsonl"))
    for key in ("stage", "n", "ref", "lab", "ONSET", "who"):
        assert written[key] == [record.get(key) for record in records]
    assert written["probability_well"][2] < written["probability_well"][3]
    assert "missing in every row: '+crp', 'Base excess'." in predict.said
    written = columns_of(predict(text, "parquet", name="in.jsonl"))
    assert (written["n"], written["lab"]) == ([1, None, 1.5, None], ["5", None, "?", None])

    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    out = predict("stage,+crp,code,late\n" + "1,2,3,\n" * 50 + "3,2.50,03,4\n", "parquet")
    assert pq.ParquetFile(out).num_row_groups > 3
    assert [row[:4] for row in rows_of(out)[-2:]] == [[1, 2.0, "3", None], [3, 2.5, "03", 4]]


def test_a_negative_zero_leaves_its_column_numbers(predict):
    out = predict("Base excess,stage\n-0,1\n0.70,2\n", "parquet")
    assert pq.read_table(out)["Base excess"].to_pylist() == [0, 0.7]
