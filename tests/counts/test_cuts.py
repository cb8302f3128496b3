import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamcredal as sc
from streamcredal.errors import CrowdedCellWarning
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


def test_cells_are_bounded_as_fine_as_possible_and_independent_of_order():
    random = np.random.default_rng(0)
    values, labels = random.lognormal(size=20_000), random.integers(2, size=20_000)
    order = np.argsort(values)
    shift, cells, _ = counts_by_name(learnt(values, labels))["v"]
    assert set(cells) == set((values.view(np.int64) >> shift).tolist())
    assert len(cells) <= 1024 < len(np.unique(values.view(np.int64) >> (shift - 1)))
    assert counts_by_name(learnt(values[order], labels[order]))["v"][:2] == (shift, cells)


def test_a_cluster_lost_among_outliers_is_named_but_a_common_value_is_not():
    random = np.random.default_rng(0)
    outliers, labels = 10 ** random.uniform(-100, 100, 2000), [0, 1] * 2000
    with pytest.warns(CrowdedCellWarning, match="'v'"):
        learnt([*random.normal(7.4, 0.01, 2000), *outliers], labels)
    with warnings.catch_warnings(action="error"):
        learnt([*[0.0] * 2000, *outliers], labels)


def test_sets_do_not_grow_with_the_stream():
    random = np.random.default_rng(0)
    y = random.integers(4, size=100_000)
    X = random.normal(size=(len(y), 18)) + 0.5 * random.normal(size=(4, 18))[y]
    X[random.random(X.shape) < 0.05] = np.nan
    sizes = sc.evaluate.sequential(sc.NaiveCredalClassifier(), pd.DataFrame(X), y).sizes
    assert sizes[-10_000:].mean() < sizes[3000:6000].mean() + 0.15
