"""A bound such as "<5" keeps its direction in a numeric feature, at every door."""

import json

import numpy as np
import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.cli import main
from streamcredal.files.tables import FileOptions, open_table
from streamcredal.schema.censoring import bound_number, is_censored
from streamcredal.schema.rules import ReadingRules

BOUNDS = ["<5", ">1000", "<=0,5", "≥ 60", " < .01 ", ">1,000", "> 1 000,5", "<-2", "=<3", "<1e-3"]


def test_what_a_bound_is():
    assert all(map(is_censored, BOUNDS))
    assert not any(map(is_censored, ["<", "<LOD", "5", "<5 years", "<5>", "0<=X<200", "<NA>", 5]))


def learnt(values, door):
    model, labels = sc.NaiveCredalClassifier(), ["A", "B"] * (len(values) // 2)
    if door == "frame":
        model.learn_many(pd.DataFrame({"x": pd.Series(values, dtype=object)}), labels)
    else:
        for value, label in zip(values, labels, strict=True):
            model.learn_one({"x": value}, label)
    return model


def test_a_bound_is_coded_just_beyond_its_limit():
    limits = [5, 1000, 0.5, 60, 0.01, 1000, 1000.5, -2, 3, 0.001]
    for text, limit in zip([*BOUNDS, "<0", ">0"], [*limits, 0, 0], strict=True):
        assert bound_number(text) == pytest.approx(limit, rel=1e-6)
        assert (bound_number(text) < limit) == ("<" in text)
    assert np.isnan([bound_number(">1.2.3"), bound_number(">1e999")]).all()


def test_bounds_do_not_make_a_feature_nominal():
    values = [7.5, "9", *BOUNDS]
    assert learnt(values, "dictionary").to_bytes() == learnt(values, "frame").to_bytes()
    for door in ("dictionary", "frame"):
        assert learnt([*BOUNDS[:2], *values], door).features == {"x": None}
        assert learnt(["<5", ">1000"], door).features == {}


def laboratory(make, least=0.0):
    """Learn synthetic patients whose marker is near 2 if well and near 40 if ill."""
    model, random = make(), np.random.default_rng(0)
    for is_ill in random.random(600) < 0.3:
        marker = (40 if is_ill else 2) * random.lognormal(0, 0.4)
        record = {"marker": marker if marker >= least else f"<{least}", "other": random.random()}
        model.learn_one(record, "ill" if is_ill else "well")
    return model


CREDAL = [sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier]


@pytest.mark.parametrize("make", CREDAL)
def test_a_bound_is_evidence_only_if_all_that_it_allows_is_in_one_band(make):
    model = laboratory(make)
    for bound, classes in {
        ">100": {"ill"},
        ">1,000,000": {"ill"},  # a number so far out would be set aside
        "<0.001": {"well"},
        "<100": {"ill", "well"},
        ">1": {"ill", "well"},
    }.items():
        record = {"marker": bound, "other": 0.5}
        explanation = model.explain_one(record)
        assert model.predict_set_one(record) == classes
        assert (explanation.out_of_range, explanation.drifted) == ([], [])
        assert model.next_tests(record) == []  # it would only come back the same
        shown = [finding.value for finding in explanation.findings if finding.feature == "marker"]
        assert shown == [bound] * (len(classes) == 1)


@pytest.mark.parametrize("make", CREDAL)
def test_bounds_are_learnt_stored_and_forgotten(make, tmp_path):
    laboratory(make, least=15).save(tmp_path / "model")  # no well patient has a number
    model, record = sc.load(tmp_path / "model"), {"marker": "<15", "other": 0.5}
    assert model.predict_set_one(record) == {"well"}
    before = model.count_bounds("marker", "<15")
    assert before["well"][0] > 400
    model.learn_one(record, "well")
    model.forget_one(record, "well")
    assert model.count_bounds("marker", "<15") == before


@pytest.mark.parametrize(
    ("values", "door"),
    [(["<35", "35-50"], "frame"), (["<35", ">=35"], "frame"), (["35-50", "<35"], "dictionary")],
)
def test_bands_stay_values(values, door):
    lower = [low for low, _ in learnt(values, door).count_bounds("x", "<35").values()]
    assert sum(lower) == 1


def test_a_file_and_its_replay(tmp_path, cli, capfd):
    rows = [
        f"{f'{i},5' if i % 4 == 3 else '<0,5'};>1000;{['<35', '35-50', '>50'][i % 3]};"
        f"{['<65', '≥65'][i % 2]};{'AB'[i % 2]}"
        for i in range(40)
    ]
    table, config = tmp_path / "t.csv", tmp_path / "c.toml"
    table.write_text("\n".join(["crp;ferritin;band;old;dx", *rows]))
    assert main(["run", str(table), "--target", "dx"]) == 0
    assert "are read as bounds: 30 in 'crp', 40 in 'ferritin'." in capfd.readouterr().err
    config.write_text(cli("init", table, "--target", "dx"))
    assert 'numeric = ["crp", "ferritin"]' in config.read_text()
    sent = [json.loads(line) for line in cli("replay", table, config, "--stdout").splitlines()]
    assert [message["crp"] for message in sent[:4]] == ["<0,5", "<0,5", "<0,5", 3.5]
    assert (sent[0]["ferritin"], sent[0]["band"], sent[0]["old"]) == (">1000", "<35", "<65")


def test_a_limit_is_read_in_its_file_s_notation(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x;dx\n2,5;A\n>1.000;B\n<1,500;A\n<0,005;B\n")
    with open_table(str(path), FileOptions(ReadingRules("dx"))) as table:
        (chunk,) = table.chunks()
    assert chunk.features.columns["x"] == pytest.approx([2.5, 1000, 1.5, 0.005])
    sent = [record["x"] for record in chunk.records()][1:]  # as `replay` does
    assert list(map(bound_number, sent)) == chunk.features.columns["x"][1:].tolist()
