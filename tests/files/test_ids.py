"""Ids stay exact, and a column that only counts the rows is not learnt."""

import csv
import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from streamcredal.errors import InputError
from streamcredal.files.tables import Expected

ROWS = 120
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"pulse": RANDOM.integers(55, 95, ROWS), "dx": ["A", "B"] * (ROWS // 2)})
GAPPED = np.cumsum(RANDOM.choice([1, 1, 1, 2, 7], ROWS))
LONG = [10**19 + i for i in range(ROWS)]


def workbook(frame):
    buffer = io.BytesIO()
    frame.to_excel(buffer, index=False)
    return buffer.getvalue()


def with_column(name, values):
    return FRAME[: len(values)].assign(**{name: values}).to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", range(ROWS)),
        ("n", range(5000, 5012)),
        ("n", range(ROWS, 0, -1)),
        ("n", range(10, 10 * ROWS, 10)),
        ("n", GAPPED),
        ("n", RANDOM.permutation(GAPPED)),
        ("n", np.arange(ROWS, dtype=float)),
        ("n", LONG),
        ("PatientID", RANDOM.choice(10**6, ROWS, replace=False)),
        ("record_id", np.arange(ROWS) // 2),
        ("Case no.", np.sort(RANDOM.choice(10**6, 15, replace=False))),
        ("Unnamed: 0", GAPPED[:8]),
    ],
)
def test_a_counter_becomes_the_id(read, name, values):
    found = read("t.csv", with_column(name, values))
    assert list(found.columns) == ["pulse"]
    assert found.table.rules.id == name
    assert found.ids() == [str(int(value)) for value in values]
    assert f"{name!r} only counts the rows" in found.notices


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", np.sort(RANDOM.integers(20, 95, ROWS))),
        ("x", np.sort(RANDOM.choice(np.arange(20, 95), 25, replace=False))),
        ("x", np.sort(RANDOM.choice(np.arange(2000, 4500), ROWS, replace=False))),
        ("x", np.arange(ROWS) / 2),
        ("Age at onset", range(20, 90)),
        ("site_id", np.arange(ROWS) // 30),
        ("body mass index", RANDOM.permutation(np.arange(18, 40))),
    ],
)
def test_a_measurement_is_learnt_though_the_file_is_sorted_by_it(read, name, values):
    found = read("t.csv", with_column(name, values))
    assert (found.columns[name], found.notices) == (list(values), "")


def test_a_counter_beside_an_id_is_ignored_and_stays_so(read):
    frame = FRAME.assign(n=range(ROWS), id=[f"p{i}" for i in range(ROWS)])
    found = read("t.csv", frame.to_csv(index=False))
    assert (found.table.rules.id, found.table.rules.ignore) == ("id", ("n",))
    later = read("t.csv", frame[:2].to_csv(index=False), Expected(found.table.rules))
    assert list(later.columns) == ["pulse"]


@pytest.mark.parametrize("name", ["rank", "id"])
def test_a_user_or_a_model_can_insist_on_a_feature(read, cli, written, name):
    content = with_column(name, range(ROWS))
    assert name in read("t.csv", content, Expected(features={name: None})).columns
    printed = cli("run", written("t.csv", content), "--target", "dx", "--feature", name)
    assert "2 numeric" in printed


def test_a_column_named_as_nominal_is_no_counter(read):
    content = with_column("site_id", np.arange(20) // 2)
    assert "site_id" in read("t.csv", content, nominal=["site_id"]).columns
    assert "site_id" not in read("t.csv", content, nominal=["all"]).columns


@pytest.mark.parametrize("delimiter", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("names", [["4", "9", "2"], ["Ann Lee", "Bo", "Cy"]])
def test_write_table(read, delimiter, names):
    rows = [
        ['"pulse"', '"said"', '"dx"'],
        [f'"{names[0]}"', "61", r'"a \"bit\" ill"', '"A"'],
        [f'"{names[1]}"', "NA", '"well"', '"B"'],
        [f'"{names[2]}"', "70", "NA", '"A"'],
    ]
    found = read("t.txt", "\n".join(map(delimiter.join, rows)))
    assert found.columns == {"pulse": [61, None, 70], "said": ['a "bit" ill', "well", None]}
    assert (found.ids(), found.labels) == (names, ["A", "B", "A"])


@pytest.mark.parametrize("index", [RANDOM.permutation(GAPPED), [f"p{i}" for i in range(ROWS)]])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
def test_pandas_index_and_write_csv(read, index, quoting):
    found = read("t.csv", FRAME.set_axis(index).to_csv(quoting=quoting))
    assert (list(found.columns), found.ids()) == (["pulse"], list(map(str, index)))


RECORDS = [{"id": id, **row} for id, row in zip(LONG, FRAME.to_dict("records"), strict=True)]
EXACT = {
    "t.csv": with_column("id", LONG),
    "t.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "t.json": json.dumps(RECORDS, indent=1),
    "t.parquet": FRAME.assign(id=np.array(LONG, np.uint64)).to_parquet(),
    "decimal.parquet": FRAME.assign(id=list(map(Decimal, LONG))).to_parquet(),
    "t.xlsx": workbook(FRAME.assign(id=list(map(str, LONG)))),
}
ROUNDED = {
    "t.csv": with_column("id", ["1.23457E+15"] * ROWS),
    "t.parquet": FRAME.assign(id=np.array(LONG, float)).to_parquet(),
    "t.xlsx": workbook(FRAME.assign(id=np.array(LONG, float))),
}


@pytest.mark.parametrize("name", EXACT)
def test_long_ids_stay_exact(read, name):
    assert list(map(int, read(name, EXACT[name]).ids())) == LONG


@pytest.mark.parametrize("name", ROUNDED)
def test_ids_that_were_rounded_are_refused_where_they_are_needed(read, name):
    found = read(name, ROUNDED[name])
    with pytest.raises(InputError, match=r"data row 1: .*lost its last digits"):
        found.ids()


def test_an_id_is_the_same_after_a_gap_has_made_it_a_float(read):
    frame = FRAME[:3].assign(id=[70, None, 90])
    assert read("t.csv", frame.to_csv(index=False, na_rep="NA")).ids() == ["70", 2, "90"]
    assert repr(read("t.parquet", frame.to_parquet()).ids()) == "[70, 2, 90]"
