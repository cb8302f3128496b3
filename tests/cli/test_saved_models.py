"""A saved model keeps its kind, its settings and its reading rules, wherever it is opened."""

import io
import json

import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.service import load_config
from streamcredal.service.stdio import serve_stdio
from tests.samples import mixed_stream, one_by_one

X, Y = mixed_stream(400, missing=0.15)
FRAME = pd.DataFrame(X).assign(diagnosis=Y, case=[f"c{i}" for i in range(400)], ward=range(400))
RULES = ["--target", "diagnosis", "--missing=-999", "--id=case", "--ignore=ward"]
RULES += ["--ignore-case", "site"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    FRAME[:300].to_csv(tmp_path / "old.csv", index=False, na_rep="-999")
    later = FRAME[300:].assign(site=FRAME.site.str.upper())
    later.to_csv(tmp_path / "new.csv", index=False, na_rep="-999")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_sets(cli, folder, *flags):
    cli("run", "new.csv", "--predictions", "p.jsonl", *flags)
    return [json.loads(line)["set"] for line in (folder / "p.jsonl").read_text().splitlines()]


def served_sets(folder, model_section):
    records = 'id = "case"\ntarget = "diagnosis"\nclasses = ["AD", "DLB", "VD"]\n'
    records += 'numeric = ["age", "score"]\nnominal = { site = [], tremor = [] }'
    (folder / "c.toml").write_text(f'[records]\n{records}\n[model]\nstart = "m"\n{model_section}')
    lines, sink = pd.read_csv("new.csv").to_json(orient="records", lines=True), io.BytesIO()
    serve_stdio(load_config(folder / "c.toml"), io.BytesIO(lines.encode()), sink)
    return [json.loads(line)["set"] for line in sink.getvalue().splitlines()]


@pytest.mark.parametrize(
    "settings",
    ["", "--cost VD=5", "--alpha 1 --coverage 0.9 --missing-at-random", "--classifier naive-bayes"],
)
def test_it_goes_on_alike_through_every_door(cli, folder, settings):
    cli("run", "old.csv", *RULES, *settings.split(), "--save", "m")
    clean = sc.load("m").clone({"reading": None})
    expected = [sorted(answer) for answer in one_by_one(clean, X, Y)[300:]]
    assert run_sets(cli, folder, "--model", "m") == expected
    assert served_sets(folder, "") == expected
    frame = pd.read_csv("new.csv")
    run = sc.evaluate.sequential(sc.load("m"), frame, frame.diagnosis)
    assert [sorted(answer) for answer in run.label_sets()] == expected


def test_a_setting_that_is_given_again_takes_the_place_of_the_saved_one(cli, folder):
    cli("run", "old.csv", *RULES, "--cost", "VD=5", "--s", 3, "--save", "m")
    model = sc.load("m").with_settings(costs=None)
    expected = [sorted(answer) for answer in one_by_one(model, X[300:], Y[300:])]
    assert run_sets(cli, folder, "--model", "m") != expected
    assert run_sets(cli, folder, "--model", "m", "--cost", "none") == expected
    assert served_sets(folder, "costs = {}") == expected


def test_the_service_does_not_drop_a_window_unasked(cli, folder):
    cli("run", "old.csv", *RULES, "--window", 100, "--save", "m")
    with pytest.raises(sc.InputError, match='window = "none"'):
        served_sets(folder, "")
    assert len(served_sets(folder, 'window = "none"')) == 100


def test_init_writes_the_settings_and_the_rules(cli, folder):
    flags = ["--cost", "vd=5", "--missing-at-random", "AGE", "--warm-up", 7]
    (folder / "c.toml").write_text(cli("init", "old.csv", *RULES, *flags))
    cli("run", "new.csv", "--config", "c.toml", "--save", "m")
    model = sc.load("m")
    assert (model.costs, model.missing_at_random, model.warm_up) == ({"VD": 5}, ["age"], 7)
    assert (model.reading.ignore_case, model.reading.is_missing(-999)) == (("site",), True)


def test_a_row_with_nothing_but_its_label_is_replayed_as_a_record(cli, folder):
    (folder / "t.csv").write_text("age,diagnosis\n70,AD\n,VD\n")
    (folder / "c.toml").write_text(cli("init", "t.csv", "--target", "diagnosis"))
    messages, sink = cli("replay", "t.csv", "c.toml", "--stdout"), io.BytesIO()
    serve_stdio(load_config("c.toml"), io.BytesIO(messages.encode()), sink)
    assert [json.loads(line)["label"] for line in sink.getvalue().splitlines()] == ["AD", "VD"]
