"""The levels that docs/settings.md reports are not lost."""

import numpy as np
import pytest

import streamcredal as sc
from benchmarks.real_tables import CODED, load, second_halves
from tests.samples import shared

NCC = sc.NaiveCredalClassifier


@pytest.fixture(scope="module")
def tables():
    return {name: load(name, shared("data")) for name in CODED}


@pytest.mark.parametrize(("at_random", "least"), [(False, 0.73), (True, 0.76)])
def test_mean_u65_with_a_prior(tables, at_random, least):
    settings = {"alpha": 1, "missing_at_random": at_random, "guarded": False}
    utilities = [
        second_halves(NCC(**known, **settings), X, y)[0] for X, y, known in tables.values()
    ]
    assert np.mean(utilities) >= least


@pytest.mark.parametrize("name", CODED)
def test_promised_coverage_in_random_and_in_file_order(tables, name):
    X, y, known = tables[name]
    model = NCC(**known, coverage=0.95)
    assert second_halves(model, X, y)[2] >= 0.94
    assert sc.evaluate.sequential(model, X, y).tally().coverage >= 0.945
