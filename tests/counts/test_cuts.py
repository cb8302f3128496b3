import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamcredal as sc
from tests import naive
from tests.samples import counts_by_name


def learnt(values, labels, **settings):
    model = sc.NaiveCredalClassifier(**settings)
    model.learn_many(pd.DataFrame({"v": values}), labels)
    model.rediscretize()
    return model


def cuts(model):
    return counts_by_name(model)["v"][2][0]


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.kernel
def test_cuts_equal_fayyad_and_iranis(seed):
    random = np.random.default_rng(seed)
    n, gaps = random.integers(20, 250), random.integers(0, 3) * 4
    labels = random.integers(random.integers(2, 6), size=n)
    values = random.normal(2 * labels - 3, random.uniform(0.3, 2)).round(random.integers(3))
    model = learnt([*values, *[np.nan] * gaps], [*labels, *[0] * gaps], warm_up=0)
    assert cuts(model) == naive.mdl_cuts(list(zip(values, labels, strict=True)), 5 * gaps)


def test_an_uninformative_feature_is_cut_at_its_median_only_while_warming_up():
    values, labels = np.arange(10.0), [0, 1] * 5
    assert cuts(learnt(values, labels)) == [4.5]
    assert cuts(learnt(values, labels, warm_up=5)) == []


def test_a_value_equal_to_a_cut_goes_below():
    model = learnt([1.0] * 9 + [3.0] * 9, ["low"] * 9 + ["high"] * 9)
    assert [model.predict_one({"v": v}) for v in (2.0, np.nextafter(2, 3))] == ["low", "high"]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=30))
@pytest.mark.kernel
def test_each_learnt_value_is_in_the_bin_that_counted_it(values):
    middle = sorted(values)[len(values) // 2]
    model = learnt(values, [value < middle for value in values])
    assert all(model.count_bounds("v", value)[value < middle][0] for value in values)


SPREADS = {
    "lognormal": lambda random, n: random.lognormal(size=n),
    "both signs": lambda random, n: random.normal(size=n),
    "narrow": lambda random, n: random.normal(140, 3, n),
    "rounded": lambda random, n: random.lognormal(size=n).round(3),
    "every magnitude": lambda random, n: 10 ** random.uniform(-30, 30, n),
}


@pytest.mark.parametrize("n", [pytest.param(1500, marks=pytest.mark.kernel), 20_000])
@pytest.mark.parametrize("spread", SPREADS)
def test_cells_equal_the_slow_reference_in_any_order_and_after_a_merge(spread, n):
    random = np.random.default_rng(0)
    values, labels = SPREADS[spread](random, n), random.integers(2, size=n)
    order = np.argsort(values)
    whole = counts_by_name(learnt(values, labels))
    assert list(whole["v"][1]) == naive.cell_keys(values.tolist())
    assert counts_by_name(learnt(values[order], labels[order])) == whole
    merged = learnt(values[: n // 3], labels[: n // 3])
    merged.merge(learnt(values[n // 3 :], labels[n // 3 :]))
    assert counts_by_name(merged) == whole


def test_a_narrow_cluster_is_told_apart_among_far_outliers():
    random = np.random.default_rng(0)
    outliers, labels = 10 ** random.uniform(-100, 100, 4000), np.arange(8000) % 2
    model = learnt([*outliers, *random.normal(7.36 + 0.06 * labels[4000:], 0.01)], labels)
    assert [model.predict_set_one({"v": ph}) for ph in (7.37, 7.41)] == [{0}, {1}]


def test_sets_do_not_grow_with_the_stream():
    random = np.random.default_rng(0)
    y = random.integers(4, size=100_000)
    X = random.normal(size=(len(y), 18)) + 0.5 * random.normal(size=(4, 18))[y]
    X[random.random(X.shape) < 0.05] = np.nan
    sizes = sc.evaluate.sequential(sc.NaiveCredalClassifier(), pd.DataFrame(X), y).sizes
    assert sizes[-10_000:].mean() < sizes[3000:6000].mean() + 0.15
