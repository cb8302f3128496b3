"""`predict` reads a file as its model expects, or refuses it and changes nothing."""

import math
import stat

import numpy as np
import openpyxl
import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.evaluate import scoring
from streamcredal.evaluate.scoring import score
from streamcredal.files import delimited, workbook_writer
from tests.cli.scoring import NEW, SUFFIXES, cohort, columns_of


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


def test_many_chunks_are_scored_in_order_as_one_would_be(predict, monkeypatch):
    patients = cohort(400, 3)
    text = patients.mask(np.random.default_rng(0).random(patients.shape) < 0.3).to_csv()
    whole, said = predict(text).read_bytes(), predict.said
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 512)
    monkeypatch.setattr(scoring, "chunk_rows", lambda _: 11)
    assert (predict(text).read_bytes(), predict.said) == (whole, said)


def test_a_sheets_totals_are_not_a_patient(predict, tmp_path):
    book = openpyxl.Workbook()
    for row in (["mrn", "+crp"], ["P1", 0.5], ["P2", 4], [], ["Total", "=SUM(B2:B3)"]):
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    assert columns_of(predict(tmp_path / "in.xlsx", "xlsx"))["mrn"] == ["P1", "P2"]
    assert "Left out as totals, not patients: 1 row" in predict.said
