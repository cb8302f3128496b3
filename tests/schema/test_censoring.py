"""A bound such as "<5" counts as missing in a numeric feature, at every door."""

import json

import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.cli import main
from streamcredal.schema.censoring import is_censored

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


@pytest.mark.parametrize("door", ["dictionary", "frame"])
def test_a_bound_is_a_gap_even_as_the_first_value(door):
    censored = learnt([*BOUNDS[:2], 7.5, "9", *BOUNDS[2:]], door)
    assert censored.features == {"x": None}
    assert censored.to_bytes() == learnt([None, None, 7.5, "9", *[None] * 8], door).to_bytes()
    assert learnt(["<5", ">1000"], door).features == {}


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
    assert "count as missing: 30 in 'crp', 40 in 'ferritin'." in capfd.readouterr().err
    config.write_text(cli("init", table, "--target", "dx"))
    assert 'numeric = ["crp", "ferritin"]' in config.read_text()
    sent = [json.loads(line) for line in cli("replay", table, config, "--stdout").splitlines()]
    assert [message["crp"] for message in sent[:4]] == ["<0,5", "<0,5", "<0,5", 3.5]
    assert (sent[0]["ferritin"], sent[0]["band"], sent[0]["old"]) == (">1000", "<35", "<65")
