"""A promised coverage, in both credal classifiers."""

import numpy as np
import pandas as pd
import pytest

import streamcredal as sc
from benchmarks.real_tables import orders
from streamcredal.classifiers.recipes import class_of, from_bytes
from tests.samples import CREDAL_KINDS, mixed_stream

CLASSES = ["AD", "DLB", "VD"]
X, Y = mixed_stream(15_000)
FRAME, LABELS = pd.DataFrame(X), np.array(Y)


@pytest.fixture(params=CREDAL_KINDS)
def make(request):
    return class_of(request.param)


def against_an_adversary(model, records):
    """Label each record with a class that the answer left out, whenever there is one."""
    for x in records:
        answer = model.predict_set_one(x)
        label = min(set(CLASSES) - answer, default="AD")
        model.learn_one(x, label)
        yield label, label not in answer


def coverage_of(model, rows):
    sets = model.predict_set_many(FRAME[rows]).to_numpy()
    return sets[np.arange(len(sets)), np.searchsorted(CLASSES, LABELS[rows])].mean()


@pytest.mark.parametrize("coverage", [pytest.param(0.8, marks=pytest.mark.kernel), 0.95, 0.99])
def test_the_bound_holds_at_every_step_even_against_an_adversary(make, coverage):
    steps = int(20 / (1 - coverage))
    missed = [
        m for _, m in against_an_adversary(make(classes=CLASSES, coverage=coverage), X[:steps])
    ]
    assert (np.cumsum(missed) <= (1 - coverage) * np.arange(1, steps + 1) + 1).all()
    assert sum(missed) > 10


def test_the_bound_holds_for_each_named_class(make):
    promised = {"AD": 0.9, "DLB": 0.7}
    outcomes = list(against_an_adversary(make(classes=CLASSES, coverage=promised), X[:2000]))
    for label, coverage in promised.items():
        missed = [m for c, m in outcomes if c == label]
        assert (np.cumsum(missed) <= (1 - coverage) * np.arange(1, len(missed) + 1) + 1).all()


def test_a_promise_by_class_covers_the_rare_class_that_an_overall_one_gives_up(make):
    random = np.random.default_rng(0)
    y = np.where(random.random(20_000) < 0.04, "relapse", "well")
    X = pd.DataFrame({"marker": random.normal(size=len(y)) + 1.5 * (y == "relapse")})
    overall, by_class = (
        sc.evaluate.sequential(make(classes=set(y), coverage=coverage), X, y)
        for coverage in (0.95, {"relapse": 0.95})
    )
    assert (
        overall.covered[y == "relapse"].mean()
        < 0.7
        < 0.948
        < by_class.covered[y == "relapse"].mean()
    )
    assert by_class.sizes.mean() < 1.85


def test_a_saved_model_keeps_its_coverage_whatever_the_order_of_learning(make):
    for order in orders(FRAME[:4000], LABELS[:4000], range(20)):
        model = make(classes=CLASSES, coverage=0.95)
        model.learn_many(*order)
        assert 0.925 <= coverage_of(from_bytes(model.to_bytes()), slice(4000, None)) <= 0.975


def test_a_model_saved_in_debt_answers_by_its_threshold_until_labels_come_again(make):
    model = make(classes=CLASSES, coverage=0.95)
    model.learn_many(FRAME[:4000], LABELS[:4000])
    for x, y in zip(X[:8], Y, strict=False):
        model.learn_one(x, y, issued=set(CLASSES) - {y})
    loaded = from_bytes(model.to_bytes())
    assert coverage_of(model, slice(4000, None)) == 1
    assert 0.925 <= coverage_of(loaded, slice(4000, None)) <= 0.975
    loaded.learn_one(X[0], Y[0])
    assert coverage_of(loaded, slice(4000, None)) == 1


def test_merged_workers_share_their_scores(make):
    merged = make(classes=CLASSES, coverage=0.95)
    for worker in range(4):
        part = merged.clone()
        part.learn_many(FRAME[worker:8000:4], LABELS[worker:8000:4])
        merged.merge(part)
    assert 0.925 <= coverage_of(merged, slice(8000, None)) <= 0.975
