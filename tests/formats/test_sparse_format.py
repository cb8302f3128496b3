"""A stored model with absent="zero" must open, whole, in every later release. Never remake it."""

import json
from pathlib import Path

import pytest

import streamcredal as sc
from tests.samples import one_by_one

HERE = Path(__file__).parent
STORED = json.loads((HERE / "format_2_sparse.json").read_text())  # synthetic records


def test_it_goes_on_as_it_would_have():
    model = sc.load(HERE / "format_2_sparse.model")
    assert model.absent == "zero"
    assert model.predict_proba_one(STORED["X"][0]) == pytest.approx(STORED["probabilities"])
    sets = one_by_one(model, STORED["X"], STORED["y"])
    assert [sorted(labels) for labels in sets] == STORED["sets"]
    assert model.predict_proba_one(STORED["X"][0]) == pytest.approx(STORED["afterwards"])
