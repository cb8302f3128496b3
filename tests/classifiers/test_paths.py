"""Every way of feeding a model gives the same answers."""

import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streamcredal as sc
from tests.samples import TABLES, counts_by_name, mixed_stream, one_by_one, real_table

FRAMES = {
    "list": list,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "pandas object": lambda X: pd.DataFrame(X, dtype=object),
    "pandas category": lambda X: pd.DataFrame(X).astype({"site": "category"}),
    "polars": pl.DataFrame,
    "polars categorical": lambda X: pl.DataFrame(X).cast({"site": pl.Categorical}),
    "pyarrow": pa.Table.from_pylist,
    "pyarrow sliced": lambda X: pa.Table.from_pylist(X[:3] + X).slice(3),
}


@pytest.mark.parametrize("nominal", [None, ["age"]])
@pytest.mark.parametrize("frame", FRAMES)
def test_frames_equal_records(frame, nominal):
    X, y = mixed_stream(2500)
    y = [None if i % 7 == 3 else label for i, label in enumerate(y)]
    single, batch = (sc.NaiveCredalClassifier(nominal_attributes=nominal) for _ in range(2))
    run = sc.evaluate.sequential(batch, FRAMES[frame](X), y)
    assert run.label_sets() == one_by_one(single, X, y)
    assert counts_by_name(batch) == counts_by_name(single)


@pytest.mark.parametrize("name", TABLES)
def test_records_batches_and_resumed_runs_agree_on_real_tables(name, tmp_path):
    X, y = real_table(name)
    expected = one_by_one(sc.NaiveCredalClassifier(), X, y)
    model, resumed = sc.NaiveCredalClassifier(), []
    for start, stop in itertools.pairwise([0, 1, 2, 17, 100, 101, 200, len(y)]):
        resumed += sc.evaluate.sequential(model, X[start:stop], y[start:stop]).label_sets()
        model.save(tmp_path / "model")
        model = sc.load(tmp_path / "model")
    assert resumed == expected


@pytest.mark.parametrize("frame", ["pandas", "polars", "pyarrow"])
def test_predictions_of_frames_equal_those_of_records(frame):
    X, y = mixed_stream(400)
    model = sc.NaiveCredalClassifier()
    model.learn_many(FRAMES[frame](X[:300]), np.array(y[:300]))
    X = [*X[300:], {**X[0], "site": "never seen"}]
    table = FRAMES[frame](X)
    sets, best = model.predict_set_many(table), model.predict_many(table)
    assert type(sets) is type(table)
    probabilities = pl.DataFrame(model.predict_proba_many(table)).to_dicts()
    for i, (x, row) in enumerate(zip(X, pl.DataFrame(sets).to_dicts(), strict=True)):
        assert {c for c in row if row[c]} == model.predict_set_one(x)
        assert probabilities[i] == pytest.approx(model.predict_proba_one(x))
    assert pl.Series(best).to_list() == [model.predict_one(x) for x in X]


def test_merging_in_any_order_gives_the_counts_of_one_pass():
    X, y = mixed_stream(4000)
    for x in X[:900]:
        del x["tremor"]
    parts, whole = [], sc.NaiveCredalClassifier()
    for start, stop in itertools.pairwise([0, 2, 900, 4000]):
        parts.append(sc.NaiveCredalClassifier())
        parts[-1].learn_many(X[start:stop], y[start:stop])
    whole.learn_many(X, y)
    whole.rediscretize()
    for first, *others in itertools.permutations(parts):
        merged = copy.deepcopy(first)
        for other in others:
            merged.merge(other)
        assert counts_by_name(merged) == counts_by_name(whole)
        assert merged.count_bounds("tremor", "yes") == whole.count_bounds("tremor", "yes")
        assert one_by_one(merged, X[:50], [None] * 50) == one_by_one(whole, X[:50], [None] * 50)


def test_a_merge_of_conflicting_kinds_changes_nothing():
    numeric, nominal = sc.NaiveCredalClassifier(), sc.NaiveCredalClassifier()
    numeric.learn_one({"grade": 1}, "A")
    nominal.learn_one({"other": "u", "grade": "low"}, "B")
    before = pickle.dumps(numeric)
    with pytest.raises(sc.InputError, match="'grade' was learnt as nominal"):
        numeric.merge(nominal)
    assert pickle.dumps(numeric) == before


def test_a_clone_with_attributes_shares_nothing():
    model = sc.NaiveCredalClassifier()
    model.learn_many(*mixed_stream(50))
    twin, before = model.clone(include_attributes=True), pickle.dumps(model)
    twin.learn_one({"site": "new"}, "AD")
    assert twin.count_bounds("site", "new")["AD"][0] == 1
    assert pickle.dumps(model) == before
