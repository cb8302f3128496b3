"""What format 2 stored must open, whole, in every later release. Never remake these files."""

import json
from pathlib import Path

import pytest

import streamcredal as sc
from streamcredal.service import load_config
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.handover import Handover
from streamcredal.service.ledger import Ledger
from tests.formats.topics import carried_on, restored
from tests.samples import one_by_one

HERE = Path(__file__).parent
STORED = json.loads((HERE / "format_2.json").read_text())  # synthetic records
# A record, a label and an open case were waiting; then come a retraction and two repeats.
EXPECTED = ["Outcome", "Prediction", "Revision", "Retraction"], ["already_learnt", "retracted"]


@pytest.mark.parametrize("name", ["calibrated", "windowed", "credal"])
def test_a_model_file_goes_on_as_it_would_have(name):
    model = sc.load(HERE / f"format_2_{name}.model")
    assert model.predict_proba_one(STORED["X"][0]) == pytest.approx(STORED["probabilities"][name])
    sets = one_by_one(model, STORED["X"], STORED["y"])
    assert [sorted(labels) for labels in sets] == STORED["sets"][name]


def test_a_model_file_keeps_its_settings_and_reading_rules():
    model = sc.load(HERE / "format_2_calibrated.model")
    assert (model.pairs, model.coverage, model.costs) == (True, {"VD": 0.8}, {"AD": 2})
    assert model.rules == sc.ReadingRules(id="mrn", missing=[-999], ignore_case=["site"])


def test_the_state_and_waiting_topics():
    blueprint = Blueprint(load_config(HERE / "format_2.toml"))
    model, ledger, progress = restored(blueprint, STORED)
    assert (model.n_learnt, len(ledger.waiting), progress.next_offset) == (30, 2, 34)
    assert carried_on(blueprint, model, ledger, STORED["next"]) == EXPECTED


def test_exported_cases():
    config = load_config(HERE / "format_2.toml")
    config.model.start = str(HERE / "format_2_exported.model")
    ledger = Ledger(config.service)
    Handover.load(config).fill(config, {0: ledger}, 1, lambda _: 0)
    assert carried_on(*Blueprint.starting(config), ledger, STORED["next"]) == EXPECTED
