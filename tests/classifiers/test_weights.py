"""A weight is exactly its record repeated."""

import numpy as np
import pandas as pd
import pytest
from river import compose

import streamcredal as sc

CREDAL = [sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier]
RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(2, size=80).tolist()
X = [{"age": 60 + 9 * y + RANDOM.normal() * 6, "site": str(RANDOM.choice([*"abc"]))} for y in Y]
W = RANDOM.integers(4, size=80)


@pytest.mark.parametrize("kind", CREDAL)
@pytest.mark.parametrize("settings", [{}, {"coverage": 0.9}, {"window": 30}])
def test_every_door_repeats_the_record(kind, settings):
    plain, single, framed, piped = (kind(**settings) for _ in range(4))
    pipeline = compose.Discard("mrn") | piped
    for x, y, w in zip(X, Y, W, strict=True):
        for _ in range(w):
            plain.learn_one(x, y)
        single.learn_one(x, y, w=w)
        pipeline.learn_one(x, y, w=float(w))
    framed.learn_many(pd.DataFrame(X), Y, w=pd.Series(W, dtype=float))
    assert plain.n_learnt == min(W.sum(), settings.get("window", 1000))
    assert plain.to_bytes() == single.to_bytes() == piped.to_bytes() == framed.to_bytes()


def test_a_row_of_no_weight_leaves_no_trace():
    model = sc.CalibratedCredalClassifier()
    model.learn_one({"grade": "high"}, "other", w=0)
    model.learn_many([{"grade": "high", "new": 1}, {"grade": 2}], ["other", "AD"], w=[0, 2])
    model.learn_many([{"grade": 3}], ["AD"], w=3)
    assert (model.labels, model.features, model.n_learnt) == (["AD"], {"grade": None}, 5)


@pytest.mark.parametrize("w", [0.5, -1, 10**400, np.nan, np.inf, "3", np.ones((2, 2))])
def test_other_weights_are_refused(w):
    model = sc.NaiveCredalClassifier()
    model.learn_many(X, Y)
    before = model.to_bytes()
    for refused in (
        lambda: model.learn_one(X[0], Y[0], w=w),
        lambda: model.forget_one(X[0], Y[0], w=w),
        lambda: model.learn_many(X[:2], Y[:2], w=[1, w]),
        lambda: model.learn_many(X[:2], Y[:2], w=[1]),
    ):
        with pytest.raises(sc.InputError, match=r"\bw\b"):
            refused()
    assert model.to_bytes() == before


def test_forgetting_takes_all_of_a_weight_or_none():
    model = sc.NaiveCredalClassifier()
    model.learn_many(X, Y)
    model.learn_one({"site": "d"}, 1, w=3)
    with pytest.raises(sc.InputError, match="cannot be forgotten"):
        model.forget_one({"site": "d"}, 1, w=4)
    assert model.count_bounds("site", "d")[1] == (3, 3)
    model.forget_one({"site": "d"}, 1, w=3)
    assert (model.n_learnt, model.count_bounds("site", "d")[1]) == (80, (0, 0))
