"""The levels that docs/figures.md reports are not lost."""

import numpy as np
import pytest

import streamcredal as sc
from benchmarks import calibrated, peers
from benchmarks.real_tables import CODED, load, second_halves
from streamcredal.classifiers.interface import Wanted
from tests.samples import shared

CCC, NCC = sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier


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


def mean_figures(tables, **settings):
    models = (CCC(classes=known["classes"], **settings) for _, _, known in tables.values())
    by_table = [
        calibrated.figures(m, X, y) for m, (X, y, _) in zip(models, tables.values(), strict=True)
    ]
    return np.mean(by_table, axis=0)


def test_the_default_classifier_with_no_setting(tables):
    u65, coverage, size, _, early = mean_figures(tables)
    assert (u65 >= 0.82, coverage >= 0.91, size <= 1.45, early >= 0.88) == (True,) * 4
    assert mean_figures(tables, coverage=0.95)[2] <= 2.5


@pytest.mark.parametrize("kind", ["steady", "a class comes late", "a feature comes late"])
def test_calibration_on_a_long_synthetic_stream(kind):
    model = CCC()
    answers = model.run(model.encode(*calibrated.long_stream(kind, 100_000)), Wanted.PROBABILITIES)
    for span in (slice(50_000, 55_000), slice(-10_000, None)):
        probabilities, labels = answers.probabilities[span], answers.labels[span]
        assert calibrated.calibration_error(probabilities, labels) < 0.025
        assert peers.log_loss(probabilities, labels) < 0.7


@pytest.mark.parametrize("kind", [CCC, NCC])
@pytest.mark.parametrize("name", CODED)
def test_promised_coverage_in_random_and_in_file_order(tables, name, kind):
    X, y, known = tables[name]
    model = kind(**known, coverage=0.95)
    assert second_halves(model, X, y)[2] >= 0.94
    assert sc.evaluate.sequential(model, X, y).tally().coverage >= 0.945
