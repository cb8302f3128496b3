import numpy as np
import pytest

import streamcredal as sc
from tests.samples import mixed_stream


def test_the_curve_falls_from_all_classes_within_its_band():
    model = sc.NaiveCredalClassifier()
    curve = sc.evaluate.indeterminacy_curve(model, *mixed_stream(1000, missing=0), orders=10)
    assert curve.mean[0] == 3
    assert curve.mean[-200:].mean() < 1.1
    assert (curve.low <= curve.mean).all()
    assert (curve.mean <= curve.high).all()
    assert (curve.high - curve.low).max() > 0.1
    assert model.n_learnt == 0


def test_each_order_is_a_sequential_run_fixed_by_the_seed():
    X, y = mixed_stream(200)
    curve = sc.evaluate.indeterminacy_curve(sc.NaiveCredalClassifier(), X, y, orders=3, seed=5)
    random = np.random.default_rng(5)
    for sizes in curve.sizes:
        order = random.permutation(200)
        model = sc.NaiveCredalClassifier(classes=sorted(set(y)))
        run = sc.evaluate.sequential(model, [X[i] for i in order], [y[i] for i in order])
        assert sizes.tolist() == run.sizes.tolist()


@pytest.mark.parametrize("length", [1, 2, 7, 5000])
def test_pooling_keeps_the_start_and_the_level(length):
    pooled = sc.evaluate.Curve.of([np.r_[4, np.full(length - 1, 2)]], 4).pooled(40)
    assert len(pooled.records) <= 40
    assert pooled.mean.tolist() == [4] + [2] * (len(pooled.records) - 1)
