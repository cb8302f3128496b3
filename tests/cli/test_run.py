import csv
import json
import re
import subprocess
import sys

import pandas as pd
import pytest

import streamcredal as sc
from tests.samples import TABLES, counts_by_name, mixed_stream, shared

X, Y = mixed_stream(300)
FRAME = pd.DataFrame(X).assign(diagnosis=Y)


@pytest.fixture
def table(tmp_path):
    FRAME.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", TABLES)
def test_every_real_table_runs_with_no_other_flag(cli, name):
    frame = pd.read_csv(shared(f"data/{name}.csv"))
    y = frame.pop("class").astype(str)  # as the command reads a CSV
    expected = sc.evaluate.sequential(sc.CalibratedCredalClassifier(classes=y), frame, y).tally()
    printed = json.loads(cli("run", shared(f"data/{name}.csv"), "--target", "class", "--json"))
    assert printed == {"records": len(y), **expected.summary()}


def test_arff_equals_csv(cli):
    paths = shared("data/arff/hypothyroid.arff"), shared("data/hypothyroid.csv")
    arff, text = (cli("run", path, "--target", "class", "--json") for path in paths)
    assert arff == text


def test_hypothyroids_curve_falls_from_four_toward_one(cli, tmp_path):
    table = shared("data/hypothyroid.csv")
    printed = cli("run", table, "--target", "class", "--orders", 20, "--curve", tmp_path / "c.csv")
    sizes = pd.read_csv(tmp_path / "c.csv").mean_set_size
    assert sizes[0] == 4 > sizes[90:110].mean() > sizes[900:1100].mean() > sizes[-200:].mean()
    assert sizes[-200:].mean() < 1.25
    assert "mean of 20 random orders" in printed


@pytest.mark.parametrize(("name", "start"), [("c.png", b"\x89PNG"), ("c.svg", b"<?xml")])
def test_pictures(cli, table, name, start):
    cli("run", table, "--target", "diagnosis", "--curve", table.parent / name)
    assert (table.parent / name).read_bytes().startswith(start)


def test_predictions_equal_those_of_serve(cli, table, tmp_path):
    labels = FRAME.diagnosis.mask(FRAME.index % 4 == 0)
    ages = FRAME.age.astype(object).mask(FRAME.index % 50 == 7, ">89")
    FRAME.assign(diagnosis=labels, age=ages).to_csv(table, index=False)
    config = tmp_path / "config.toml"
    config.write_text(cli("init", table, "--target", "diagnosis"))
    summary = json.loads(
        cli("run", table, "--config", config, "--json", "--predictions", tmp_path / "p.jsonl")
    )
    assert (summary["records"], summary["scored"]) == (300, 225)
    served = subprocess.run(
        [sys.executable, "-m", "streamcredal", "serve", config, "--stdio"],
        input=cli("replay", table, config, "--stdout"),
        capture_output=True,
        text=True,
        check=True,
    )
    assert re.sub('"time":"[^"]+",', "", served.stdout) == (tmp_path / "p.jsonl").read_text()
    assert served.stdout.count('"censored":["age"]') == 6


def test_a_configuration_reads_a_nested_file_through_its_paths(cli, table, tmp_path):
    nested, config = tmp_path / "nested.jsonl", tmp_path / "config.toml"
    rows = ({"exam": x, "outcome": {"diagnosis": y}} for x, y in zip(X, Y, strict=True))
    nested.write_text("".join(json.dumps(row) + "\n" for row in rows))
    figures = []
    for path in (table, nested):
        config.write_text(cli("init", path, "--target", "diagnosis"))
        figures.append(cli("run", path, "--config", config, "--json"))
    assert figures[0] == figures[1]


def test_saving_and_resuming_equals_one_run(cli, table, tmp_path):
    model, out = tmp_path / "model", tmp_path / "p.jsonl"
    cli("run", table, "--target", "diagnosis", "--predictions", out, "--save", tmp_path / "whole")
    expected = [p["set"] for p in lines(out)]
    FRAME[:100].to_csv(table, index=False)
    cli("run", table, "--target", "diagnosis", "--save", model)
    FRAME[100:].to_csv(table, index=False)
    cli(
        "run",
        table,
        "--target",
        "diagnosis",
        "--model",
        model,
        "--save",
        model,
        "--predictions",
        out,
    )
    assert [p["set"] for p in lines(out)] == expected[100:]
    assert counts_by_name(sc.load(model)) == counts_by_name(sc.load(tmp_path / "whole"))
    FRAME.drop(columns="diagnosis").to_csv(table, index=False)
    summary = json.loads(cli("run", table, "--target", "diagnosis", "--model", model, "--json"))
    assert (summary["scored"], summary["coverage"]) == (0, None)


def test_shuffling_keeps_each_id_with_its_record(cli, table, tmp_path):
    FRAME.assign(case=[f"c{i}" for i in FRAME.index]).to_csv(table, index=False)
    cli(
        "run",
        table,
        "--target",
        "diagnosis",
        "--id",
        "case",
        "--shuffle",
        1,
        "--predictions",
        tmp_path / "p.jsonl",
    )
    labels = {p["id"]: p["label"] for p in lines(tmp_path / "p.jsonl")}
    assert labels == {f"c{i}": label for i, label in enumerate(Y)}
    assert list(labels)[:3] != ["c0", "c1", "c2"]


def test_a_formula_stays_text_in_csv(cli, table, tmp_path):
    FRAME.replace({"AD": "=1+1"}).assign(id="@cmd").to_csv(table, index=False)
    cli("run", table, "--target", "diagnosis", "--predictions", tmp_path / "p.csv")
    cells = {
        cell for row in csv.reader((tmp_path / "p.csv").read_text().splitlines()) for cell in row
    }
    assert {"'=1+1", "'@cmd"} <= cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--target"),
        (["--target", "diagnoses"], "the file has 'diagnosis'"),
        (["--target", "diagnosis", "--s", "0"], "s must be"),
        (["--target", "diagnosis", "--curve", "c.pdf"], "must end in"),
        (["--target", "diagnosis", "--predictions", "table.csv"], "would overwrite"),
        (["--target", "diagnosis", "--save", "no/such/model"], "folder that exists"),
        (["--target", "diagnosis", "--model", "table.csv"], "not a streamcredal model"),
        (["--target", "diagnosis", "--model", "absent"], "absent: No such file"),
    ],
)
def test_a_mistake_gets_one_clear_line(cli, table, flags, cause, monkeypatch):
    monkeypatch.chdir(table.parent)
    message = cli("run", table, *flags, fails=True)
    assert cause in message
    assert message.count("\n") == 1


def test_the_demo_shows_the_cost_of_missing_values(cli, tmp_path):
    printed = cli("demo", "--curve", tmp_path / "c.csv")
    assert "synthetic" in printed
    assert "Image segments" in printed
    curves = (
        pd.read_csv(tmp_path / "c.csv")
        .query("records > 2000")
        .groupby("curve")
        .mean_set_size.mean()
    )
    paper = curves.filter(like="paper's NCC")
    assert paper.filter(like="with gaps").item() > paper.filter(like="complete").item() + 0.05
    assert len(curves.filter(like="calibrated")) == 2
    cli("demo", "--write", tmp_path / "cohort.csv")
    cohort = pd.read_csv(tmp_path / "cohort.csv")
    assert len(cohort) == 3385
    assert (cohort.diagnosis == "normal").mean() == pytest.approx(0.674, abs=0.001)
    normal = cohort[cohort.diagnosis == "normal"]
    assert normal.simple_reaction_ms.corr(normal.choice_reaction_ms) > 0.3
    assert cohort.isna().mean().sum() > 1.5 * normal.isna().mean().sum()


def test_the_models_settings_reach_it_and_its_file(cli, table, tmp_path):
    flags = "--alpha 1 --missing-at-random --worst-case-missing AGE --cost vd=3 --coverage 0.9"
    flags += " --window 100 --max-features 3 --criterion interval -s 2 --warm-up 5"
    printed = cli(
        "run", table, "--target", "diagnosis", *flags.split(), "--json", "--save", tmp_path / "m"
    )
    model = sc.load(tmp_path / "m").clone()
    assert (model.costs, model.worst_case_missing, model.window) == ({"VD": 3}, ["age"], 100)
    assert json.loads(printed)["u65"] == sc.evaluate.sequential(model, X, Y).tally().u65
    assert (
        json.loads(cli("study", table, "--target", "diagnosis", *flags.split(), "--json"))[
            "records"
        ]
        == 300
    )


def test_a_reply_counts_no_more_learnt_records_than_the_window_holds(cli, table, tmp_path):
    out = tmp_path / "out.jsonl"
    cli("run", table, "--target", FRAME.columns[-1], "--window", 20, "--predictions", out)
    labelled = [reply for reply in lines(out) if "label" in reply]
    assert [reply["learnt"] for reply in labelled] == [min(n, 20) for n in range(len(labelled))]
    assert len({reply["model"] for reply in labelled}) == len(labelled) > 20
