import csv
import json
import math
import stat
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streamcredal as sc
from streamcredal.classifiers.recipes import class_of
from streamcredal.cli import main
from streamcredal.evaluate.scoring import score
from streamcredal.files import delimited, json_records, workbook_writer

SUFFIXES = ("csv", "xlsx", "parquet", "jsonl")
CLASSES = ("=ill", "well")


def cohort(rows, seed):
    """Synthetic patients, whose stage is a code that is written as a number."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.5
    return pd.DataFrame(
        {
            "+crp": (rng.normal(size=rows) + 3 * ill).round(2),
            "Base excess": (rng.normal(size=rows) - 1.5 * ill).round(1),
            "stage": rng.integers(1, 3, rows) + ill,
            "onset": np.where(rng.random(rows) < 0.3 + 0.4 * ill, "sudden", "gradual"),
            "dx": np.where(ill, *CLASSES),
        }
    )


NEW = cohort(30, 1).drop(columns="dx").assign(**{"+crp": lambda t: t["+crp"].mask(t.index < 15)})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    cohort(600, 0).rename_axis("mrn").to_csv(folder / "t.csv")
    flags = ["--target", "dx", "--id", "mrn", "--nominal", "stage", "--missing=-999", "--json"]
    assert main(["run", str(folder / "t.csv"), *flags, "--save", str(folder / "m")]) == 0
    return folder / "m"


@pytest.fixture
def predict(saved, tmp_path, capfd):
    """Score a file, or some text. Give the output's path, and keep what was said in `said`."""

    def run(source, suffix="csv", *flags, name="in.csv", model=saved, fails=False):
        if isinstance(source, str):
            (tmp_path / name).write_text(source, "utf-8")
            source = tmp_path / name
        out, before = tmp_path / f"out.{suffix}", set(tmp_path.iterdir())
        status = main(list(map(str, ["predict", model, source, "--out", out, *flags])))
        run.said = capfd.readouterr().err
        assert status == int(fails), run.said
        if fails:
            assert set(tmp_path.iterdir()) == before
        return run.said if fails else out

    return run


def rows_of(path):
    """Read any output as its header and its rows, with a library other than its writer."""
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.reader(file))
    if path.suffix == ".xlsx":
        return list(map(list, openpyxl.load_workbook(path).active.values))
    if path.suffix == ".parquet":
        frame = pl.read_parquet(path)
        return [frame.columns, *map(list, frame.rows())]
    objects = [json.loads(line) for line in path.read_text("utf-8").split("\n")[:-1]]
    return [list(objects[0]), *(list(row.values()) for row in objects)]


def columns_of(path):
    header, *rows = rows_of(path)
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


@pytest.mark.parametrize("kind", ["calibrated", "ncc", "naive-bayes", "robust-bayes"])
def test_a_frames_scores_are_the_models_own_answers(kind):
    model, table = class_of(kind)(), cohort(300, 0)
    model.learn_many(table.drop(columns="dx"), table.dx)
    before, frame = model.to_bytes(), NEW.assign(best=7).set_axis([5, 3] * 15)
    scored = score(model, frame.rename(columns={"Base excess": " BASE EXCESS"}))
    assert scored.index.equals(frame.index)
    assert (scored.best == 7).all()
    for x, row in zip(NEW.to_dict("records"), scored.to_dict("records"), strict=True):
        assert set(row["set"].split("|")) == model.predict_set_one(x)
        assert row["best_2"] == model.predict_one(x)
        assert pd.isna(row["reason"]) == (row["set_size"] == 1)
        for c, bounds in model.predict_interval_one(x).items():
            assert (row[f"lower_{c}"], row[f"upper_{c}"]) == pytest.approx(bounds)
            assert row[f"probability_{c}"] == pytest.approx(model.predict_proba_one(x)[c])
        if not pd.isna(row["next_test"]):
            (first, *_) = model.next_tests(x)
            assert row["next_test"] == first.feature
            assert row["next_test_chance"] == pytest.approx(first.chance_of_single)
    assert model.to_bytes() == before


def test_frames_of_any_kind_and_their_refusals(saved):
    model = sc.load(saved)
    expected = score(model, NEW, explain=True)
    assert 0 < expected.next_test.count() < 15
    for other in (pl.from_pandas(NEW), pa.table(NEW)):
        scored = score(model, other, explain=True)
        assert type(scored) is type(other)
        pd.testing.assert_frame_equal(scored.to_pandas(), expected)
    assert list(score(model, NEW[:0], explain=True)) == list(expected)
    with pytest.warns(UserWarning, match="missing in every row: 'stage'. Not used: 'grade'"):
        score(model, NEW.rename(columns={"stage": "grade"}))
    for arguments, message in [
        ((model, pd.DataFrame({"a": [1]})), "none of the model's features"),
        ((model, [1]), "needs a pandas"),
        ((sc.NaiveBayes(), NEW), "learnt nothing"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            score(*arguments)


@pytest.mark.parametrize("source", [*SUFFIXES, "csv.gz", "json", "arff"])
def test_every_format_in_gives_the_same_scores_in_every_format_out(
    predict, saved, tmp_path, source
):
    frame, path = NEW.assign(mrn=[f"{n:04}" for n in range(30)]), tmp_path / f"in.{source}"
    if source == "arff":
        kinds = ["numeric"] * 3 + ["string"] * 2
        head = "".join(f"@attribute '{n}' {k}\n" for n, k in zip(frame, kinds, strict=True))
        rows = frame.to_csv(header=False, index=False, na_rep="?")
        path.write_text(f"@relation new\n{head}@data\n{rows}")
    elif source.startswith("json"):
        frame.to_json(path, orient="records", lines=source == "jsonl")
    else:
        getattr(frame, f"to_{source.replace('xlsx', 'excel').split('.')[0]}")(path, index=False)
    before, expected = saved.read_bytes(), score(sc.load(saved), frame)
    for suffix in SUFFIXES:
        out = predict(path, suffix)
        assert predict.said == ""
        assert stat.S_IMODE(out.stat().st_mode) == 0o600
        written = {name.lstrip("'"): cells for name, cells in columns_of(out).items()}
        assert list(written) == list(expected)
        for name, cells in written.items():
            if pd.api.types.is_numeric_dtype(expected[name]):
                assert suffix == "csv" or not any(isinstance(cell, str) for cell in cells)
                numbers = [math.nan if cell in ("", None) else float(cell) for cell in cells]
                assert numbers == pytest.approx(list(expected[name]), rel=1e-14, nan_ok=True)
            else:
                texts = ["|".join(c) if isinstance(c, list) else c or "" for c in cells]
                assert [t.lstrip("'") for t in texts] == list(expected[name].fillna(""))
    assert saved.read_bytes() == before


def test_a_small_file_is_read_as_the_model_expects(predict, saved):
    def probabilities(text, *flags):
        return columns_of(predict(text, "jsonl", *flags))["probability_well"]

    def expected(**x):
        return pytest.approx(sc.load(saved).predict_proba_one(x)["well"])

    wanted = [expected(stage="3", onset="sudden", **{"Base excess": -1.5})]
    assert probabilities("+crp,Base excess,stage,onset\n,-1.5,3,sudden\n") == wanted
    assert probabilities("ONSET; Stage ;baseexcess;+CRP\nsudden;3,0;-1,5;-999\n") == wanted
    titled = (
        "Ward,7,new,patients,today\n\nMRN,dx,stage,onset,Base excess\n1,pending,3,sudden,-1.5\n"
    )
    assert probabilities(titled) == wanted
    assert "missing in every row: '+crp'." in predict.said
    assert "only copied: 'dx'." in predict.said
    shouting = "+crp,Base excess,stage,onset\nn.d.,-1.5,3,SUDDEN\n"
    assert "'+crp', data row 1: 'n.d.'" in predict(shouting, fails=True)
    assert probabilities(shouting, "--missing", "n.d.") != wanted
    assert "never seen: 'onset' in 1" in predict.said
    assert probabilities(shouting, "--missing", "n.d.", "--ignore-case", "onset") == wanted
    # A blank row is a patient only where there is no other column to tell.
    assert probabilities("stage,onset\n,\n3,\n") == [expected(), expected(stage="3")]
    assert probabilities("mrn,stage\n,\n7,\n8,3\n,\n") == [expected(), expected(stage="3")]
    assert "Blank rows left out: 2." in predict.said


def test_features_and_classes_may_be_named_by_numbers(predict, tmp_path):
    model = sc.NaiveBayes()
    model.learn_many(pd.DataFrame([[0, 1], [1, 0]] * 20), [7, 8] * 20)
    model.save(tmp_path / "m")
    out = predict(",0,1\n0,0,1\n1,1,0\n", "jsonl", model=tmp_path / "m")
    assert (columns_of(out)["set"], columns_of(out)["best"]) == ([[7], [8]], [7, 8])


def test_the_next_test_heeds_costs_and_is_not_one_that_was_done(predict, saved):
    text = "+crp,Base excess,stage,onset\n,,2,\n<5,,2,\n<5,>9,2,\n"
    tests = ["+crp", "Base excess", "onset"]
    assert columns_of(predict(text, "jsonl"))["next_test"] == tests
    frame = pd.DataFrame([line.split(",") for line in text.splitlines()[1:]], columns=NEW.columns)
    assert list(score(sc.load(saved), frame).next_test) == tests
    out = predict(text, "jsonl", "--test-cost", "+CRP=100", "--test-cost", "onset=inf")
    assert columns_of(out)["next_test"] == ["Base excess", "Base excess", None]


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


def test_refusals_leave_every_file_as_it_was(predict, cli, saved, tmp_path, monkeypatch):
    good = "stage\n1\n2\n3\n"
    (tmp_path / "in.csv").touch()
    (tmp_path / "out.xlsx").write_text("earlier")
    for text, flags, message in [
        ("a,b\n1,2\n", (), "none of the model's features"),
        ("mrn,stage\n,\n", (), "no rows"),
        ("stage,stage\n1,2\n", (), "duplicate header"),
        (good, ("--test-cost", "mri=2"), "no feature 'mri'"),
        (good, ("--test-cost", "stage=-1"), "FEATURE=N"),
        (f"stage,note\n1,\n2,{'😀' * 16_384}\n", (), "'note', data row 2, is longer than 32,767"),
    ]:
        assert message in predict(text, "xlsx", *flags, fails=True)
    assert "must end in" in predict(good, "xls", fails=True)
    assert "more than 1,048,575 rows" in predict("stage\n" + "1\n" * 2**20, "xlsx", fails=True)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    assert "data row 301" in predict(
        "+crp\n" + "1\n" * 300 + "x\n" + "1\n" * 99, "xlsx", fails=True
    )
    monkeypatch.setattr(workbook_writer, "MAX_COLUMNS", 12)
    assert "more than 12 columns" in predict(good * 99, "xlsx", fails=True)
    assert (tmp_path / "out.xlsx").read_text() == "earlier"

    (model := tmp_path / "model.csv").write_bytes(saved.read_bytes())
    (tmp_path / "twin.csv").hardlink_to(tmp_path / "in.csv")
    for out in ("in.csv", "model.csv", "twin.csv"):
        said = cli("predict", model, tmp_path / "in.csv", "--out", tmp_path / out, fails=True)
        assert "would overwrite" in said


def test_predict_explains_with_the_patients_own_values(predict, saved):
    text, x = "onset,+crp\nodd,4.5\n", {"onset": "odd", "+crp": 4.5}
    explanation = sc.load(saved).explain_one(x)
    assert "onset odd: 0 of" in str(explanation)
    assert columns_of(predict(text, "xlsx", "--explain"))["explanation"] == [str(explanation)]
    assert columns_of(predict(text, "jsonl", "--explain"))["explanation"] == [explanation.to_dict()]


@pytest.mark.parametrize("flags", [(), ("--classifier", "ncc", "--coverage", 0.9, "--shuffle", 1)])
def test_run_explains_each_row_as_it_stood_before_it_was_learnt(cli, tmp_path, flags):
    table = cohort(150, 2).assign(id=range(150))
    table.loc[100, "onset"] = "odd"
    table.to_csv(path := tmp_path / "t.csv", index=False)

    def run(name, *more, fails=False):
        output = ("--predictions", tmp_path / name) if name else ()
        return cli("run", path, "--target", "dx", "--json", *output, *flags, *more, fails=fails)

    assert run("a.jsonl") == run("b.jsonl", "--explain") == run("b.csv", "--explain")
    plain, explained = (pd.read_json(tmp_path / f"{n}.jsonl", lines=True) for n in "ab")
    explanations = explained.pop("explanation")
    pd.testing.assert_frame_equal(plain, explained[list(plain)])
    for row, explanation in zip(plain.itertuples(), explanations, strict=True):
        assert set(explanation["set"]) == set(row.set)
        assert {f["of_class"] + f["of_others"] for f in explanation["findings"]} <= {row.learnt}
    texts = pd.read_csv(tmp_path / "b.csv", index_col="id").explanation
    assert "onset odd: 0 of" in texts[100]
    assert "add --predictions" in run(None, "--explain", fails=True)
    if not flags:
        refusal = run("c.csv", "--explain", "--classifier", "naive-bayes", fails=True)
        assert "only the credal classifiers" in refusal


def test_a_negative_zero_leaves_its_column_numbers(predict):
    out = predict("Base excess,stage\n-0,1\n0.70,2\n", "parquet")
    assert pq.read_table(out)["Base excess"].to_pylist() == [0, 0.7]
