"""A table as people really save it gives the clean file's answers, or a message with the cause."""

import csv
import gzip
import io
import json
import re
import subprocess
import sys
import unicodedata

import pandas as pd
import pytest

from streamcredal.files import delimited
from tests.samples import mixed_stream

X, Y = mixed_stream(150, classes=("AD", "démence", "VD"))
FRAME = pd.DataFrame(X).round(2).replace({"s1": "Besançon"}).assign(diagnosis=Y)
CLEAN = FRAME.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines()


def text(*lines):
    return "\n".join(lines) + "\n"


def saved(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


def arff(quote, gap):
    def cell(value):
        return (
            "?"
            if pd.isna(value)
            else f"{quote}{value}{quote}"
            if isinstance(value, str)
            else str(value)
        )

    kinds = ["real", "NUMERIC", "string", "{yes, no}", "{AD, démence, VD}"]
    rows = [f",{gap}".join(map(cell, row)) for row in FRAME.to_numpy()]
    attributes = [f"@ATTRIBUTE '{name}' {kind}" for name, kind in zip(FRAME, kinds, strict=True)]
    return text(
        "% a comment", "@relation r", "", *attributes, "@data", "%1,2,3,4,5", *rows, "% end"
    )


def some_rows(column, change):
    return FRAME.assign(
        **{column: FRAME[column].mask(FRAME.index % 9 == 4, FRAME[column].map(change, "ignore"))}
    )


JSON_LINES = FRAME.to_json(orient="records", lines=True, force_ascii=False)
SAME = {
    "semicolons.csv": FRAME.to_csv(index=False, sep=";"),
    "tabs.tsv": FRAME.to_csv(index=False, sep="\t"),
    "decimal commas.csv": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas.csv": FRAME.to_csv(index=False, decimal=","),
    "byte-order mark.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "quoted.csv": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaces.csv": CLEAN.replace(",", " , "),
    "blank rows.csv": text("", HEADER, "", *ROWS[:9], ",,,,", "  ", *ROWS[9:], ",,,,", ""),
    "blank columns.csv": text(*(f",{line},," for line in (HEADER, *ROWS))),
    "title rows.csv": text("Memory clinic, 2024", '"Two\nlines",,,,', "", HEADER, *ROWS),
    "target in capitals.csv": CLEAN.replace("diagnosis", "DIAGNOSIS"),
    "labels in capitals.csv": some_rows("diagnosis", str.swapcase).to_csv(index=False),
    "yes and no in capitals.csv": some_rows("tremor", str.upper).to_csv(index=False),
    **{
        f"missing as {i}.csv": FRAME.to_csv(index=False, na_rep=word)
        for i, word in enumerate(["?", "NA", "N/A", "NaN", "null", " ", ".", ".z", "#VALUE!"])
    },
    "decomposed accents.csv": text(
        HEADER, *ROWS[:70], unicodedata.normalize("NFD", text(*ROWS[70:]))
    ),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": JSON_LINES,
    "mixed types.jsonl": JSON_LINES.replace("null", '"?"'),
    "absent keys.jsonl": text(*(json.dumps(row.dropna().to_dict()) for _, row in FRAME.iterrows())),
    "array.json": FRAME.to_json(orient="records"),
    "pretty array.json": "\ufeff\n"
    + FRAME.to_json(orient="records", indent=2).replace("\n", "\r\n"),
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "old mac.jsonl": JSON_LINES.replace("\n", "\r"),
    "spaces between cells.txt": FRAME.to_csv(index=False, sep=" ", na_rep="NA"),
    "a comma after each row.csv": text(HEADER, *(row + "," for row in ROWS)),
    "error cells.xlsx": saved(FRAME.to_excel, index=False, na_rep="#DIV/0!"),
    "stata.xlsx": saved(FRAME.to_excel, index=False, na_rep=".a"),
    "sas.jsonl": JSON_LINES.replace("null", '"."'),
    "sas.arff": arff("'", "").replace("?", "."),
    "sas.parquet": saved(FRAME.astype(str).fillna("._").to_parquet),
    "sas with decimal commas.csv": FRAME.to_csv(index=False, sep=";", decimal=",", na_rep="."),
    "blank rows.parquet": saved(pd.concat([FRAME, pd.DataFrame({"site": [" "]})]).to_parquet),
    "table.parquet": saved(FRAME.to_parquet),
    "categories and an index.parquet": saved(
        FRAME.astype({"site": "category"})
        .set_axis(range(150, 0, -1))
        .sort_index(ascending=False)
        .to_parquet
    ),
    "titled.xlsx": saved(FRAME.to_excel, index=False, startrow=2, startcol=1),
    "weka.arff": arff("'", ""),
    "spaced.arff": arff('"', " "),
}


@pytest.mark.parametrize("name", SAME)
def test_the_clean_files_answers(answers, name):
    assert answers(name, SAME[name]) == answers("clean.csv", CLEAN)


def test_small_chunks_change_nothing(answers, monkeypatch):
    late = FRAME.assign(late=[None] * 100 + ["u", "v"] * 25).to_csv(index=False)
    expected = answers("t.csv", late), answers("t.csv", late, "--shuffle", 1)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 700)
    chunked = answers("t.csv", late), answers("t.csv", late, "--shuffle", 1)
    assert [[reply[:3] for reply in run] for run in chunked] == [
        [reply[:3] for reply in run] for run in expected
    ]


@pytest.mark.parametrize(
    "content", [CLEAN, JSON_LINES, SAME["pretty array.json"]], ids=["csv", "jsonl", "json"]
)
def test_standard_input(cli, tmp_path, content):
    (tmp_path / "t.csv").write_text(CLEAN)
    flags = ["--target", "diagnosis", "--json"]
    command = [sys.executable, "-m", "streamcredal", "run", "-", *flags]
    assert subprocess.check_output(command, input=content.encode()).decode() == cli(
        "run", tmp_path / "t.csv", *flags
    )


@pytest.mark.parametrize(
    ("content", "cause", "remedy"),
    [
        (CLEAN.encode("cp1252"), "--encoding", ["--encoding", "cp1252"]),
        (CLEAN.encode("utf-16"), "--encoding", ["--encoding", "utf-16"]),
        (
            FRAME.astype({"age": object}).fillna({"age": "low"}).to_csv(index=False),
            "column 'age', data row \\d+: 'low'",
            ["--missing", "low"],
        ),
        (
            FRAME.assign(name=[f"n{i}" for i in range(150)]).to_csv(index=False),
            "--ignore 'name'",
            ["--ignore", "name"],
        ),
        (
            FRAME.assign(**{"": FRAME.age}).to_csv(index=False),
            "no header",
            ["--ignore", "unnamed column 6"],
        ),
        (
            some_rows("site", str.upper).to_csv(index=False),
            "--ignore-case 'site'",
            ["--ignore-case", "site"],
        ),
    ],
    ids=["cp1252", "utf-16", "stray text", "an id", "no header", "letter case"],
)
def test_a_message_names_the_flag_that_settles_it(answers, content, cause, remedy):
    assert re.search(cause, answers("t.csv", content, fails=True))
    assert answers("t.csv", content, *remedy) == answers("clean.csv", CLEAN)


def test_a_comma_that_may_mark_thousands(answers):
    rows = [f"1,{100 + i};{'AB'[i // 20]}" for i in range(40)]
    assert "--decimal" in answers("t.csv", text("count;diagnosis", *rows), fails=True)
    for mark in ".,":
        assert answers("t.csv", text("count;diagnosis", *rows), "--decimal", mark)[-1][1] == ["B"]


@pytest.mark.parametrize(("mark", "decimal"), [("-999", "."), ("-999.0", "."), ("-999,0", ",")])
def test_a_number_can_stand_for_missing(answers, mark, decimal):
    coded = FRAME.to_csv(index=False, na_rep=mark, decimal=decimal)
    assert answers("t.csv", coded, "--missing=-999") == answers("clean.csv", CLEAN)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", CLEAN.replace("score", "age"), "more than one column is named 'age'"),
        ("t.csv", text(HEADER, *ROWS[:5], "1,2", *ROWS[5:]), "row 7 of the file has 2 cells"),
        (
            "t.csv",
            text(HEADER, *ROWS[:5], ROWS[5] + ",9", *ROWS[6:]),
            "row 7 of the file has 6 cells",
        ),
        ("t.csv", "", "the file is empty"),
        ("t.jsonl", "\n", "the file is empty"),
        ("t.csv", HEADER, "no rows"),
        ("t.csv", FRAME.assign(diagnosis="AD").to_csv(index=False), "a single class, 'AD'"),
        ("t.csv", text(HEADER, *ROWS, ROWS[0] + "."), "spell them alike"),
        ("t.csv", text(HEADER, *ROWS, "inf,1,s0,no,AD"), "data row 151: 'inf'"),
        ("t.csv", FRAME[["diagnosis"]].to_csv(index=False), "no column to learn from"),
        ("t.jsonl", JSON_LINES + "{broken", "line 151"),
        ("t.jsonl", JSON_LINES + '{"site": ["a"]}', "'site' holds lists"),
        ("t.json", SAME["array.json"][:-9], "record 150: the JSON is broken"),
        ("t.json", SAME["array.json"][:-1], "record 151: the JSON is broken"),
        ("t.json", SAME["array.json"] * 2, "more text after"),
        ("t.json", "[1, 2]", "record 1: the JSON is not an object"),
        ("t.csv", re.sub(r"-([0-9.]+)", r"(\1)", CLEAN), ")' is not one"),
        ("t.json", "[]", "no records"),
        ("t.jsonl", JSON_LINES.encode() * 9 + b'{"site": "\xe9"}', "--encoding"),
        ("t.csv", text(HEADER, *(f"Doe {i}, J{row}" for i, row in enumerate(ROWS))), "ragged row"),
        (
            "t.csv",
            text("age;score;diagnosis", *(f"{60 + i},5;{i}.5;{'AB'[i % 2]}" for i in range(20))),
            "'age' has decimal commas, but the file has decimal points",
        ),
        ("t.parquet", CLEAN, "not of that type"),
        ("t.xlsx", CLEAN, "workbook cannot be read"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-200], "damaged"),
        ("t.arff", CLEAN, "no @data line"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_broken_file_gets_its_cause(answers, name, content, cause):
    assert cause in answers(name, content, fails=True)
