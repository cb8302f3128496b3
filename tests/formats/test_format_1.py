"""What format 1 stored must open, whole, in every later release. Never remake these files."""

import json
from pathlib import Path

import pytest

import streamcredal as sc
from streamcredal.classifiers.recipes import from_bytes
from streamcredal.service import load_config
from streamcredal.service.blueprint import Blueprint
from tests.formats.topics import carried_on, restored
from tests.samples import one_by_one

HERE = Path(__file__).parent
STORED = json.loads((HERE / "format_1.json").read_text())  # synthetic records
MORE = json.loads((HERE / "format_1_more.json").read_text())  # as format 1's release answered


@pytest.mark.parametrize("name", ["bayes", "robust"])
def test_a_model_file_goes_on_as_it_would_have(name):
    model = sc.load(HERE / f"format_1_{name}.model")
    sets = one_by_one(model, STORED["X"], STORED["y"])
    assert [sorted(labels) for labels in sets] == STORED["sets"][name]


def test_a_credal_model_keeps_its_counts_and_its_promise_and_gains_the_guard():
    model = sc.load(HERE / "format_1_credal.model")
    assert (model.coverage, model.window, model.costs, model.guarded) == (0.8, 60, {"VD": 2}, True)
    unguarded = model.with_settings(guarded=False)
    assert [sorted(unguarded.predict_set_one(x)) for x in STORED["X"][:3]] == STORED["sets"][
        "credal"
    ][:3]
    plain = one_by_one(unguarded.with_settings(coverage=None), STORED["X"], STORED["y"])
    assert [sorted(labels) for labels in plain] == MORE["sets without coverage"]
    widened = one_by_one(model, STORED["X"], STORED["y"])
    assert all(narrow <= wide for narrow, wide in zip(plain, widened, strict=True))


def test_coarse_cells_and_spellings_that_are_now_one_open_whole():
    model, expected = sc.load(HERE / "format_1_coarse.model"), MORE["coarse"]
    for opened in (model, from_bytes(model.to_bytes())):
        for x, bounds in zip(expected["records"], expected["bounds"], strict=True):
            found = {
                k: [list(pair) for pair in opened.count_bounds(k, v).values()] for k, v in x.items()
            }
            assert found == bounds
    for x, label in zip(expected["records"], expected["labels"], strict=True):
        model.forget_one(x, label)
        model.learn_one(x, label)
    model.merge(model)
    assert model.n_learnt == 3000
    assert model.predict_set_one({"wild": 1e50, "fine": 2}) == {"0.0"}


def test_the_state_and_waiting_topics():
    blueprint = Blueprint.resuming(load_config(HERE / "format_1.toml"), None, "")
    assert blueprint.recipe.kind == "ncc"
    model, ledger, progress = restored(blueprint, STORED)
    assert (model.n_learnt, len(ledger.waiting), progress.next_offset) == (29, 1, 32)
    kinds, reasons = carried_on(blueprint, model, ledger, STORED["next"])
    assert (kinds, reasons) == (["Outcome", "Retraction"], ["already_learnt", "retracted"])
