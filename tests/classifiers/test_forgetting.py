import pickle
import random

import pytest

import streamcredal as sc
from tests.samples import counts_by_name, mixed_stream

NCC = sc.NaiveCredalClassifier


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.kernel
def test_forgetting_leaves_the_counts_of_never_having_learnt(seed):
    chance = random.Random(seed)
    records = list(zip(*mixed_stream(chance.choice([20, 900]), seed), strict=True))
    records.append(({"site": "only once", "extra": 1.5}, "rare"))
    gone = {
        len(records) - 1,
        *chance.sample(range(len(records)), chance.randrange(len(records) - 5)),
    }
    model, never = NCC(alpha=1), NCC(alpha=1)
    for i, record in enumerate(records):
        model.learn_one(*record)
        if i not in gone:
            never.learn_one(*record)
    for i in chance.sample(sorted(gone), len(gone)):
        model.forget_one(*records[i])
    model.rediscretize(), never.rediscretize()
    assert counts_by_name(model) == counts_by_name(never)
    for x, _ in records[-10:]:
        assert model.predict_proba_one(x) == pytest.approx(never.predict_proba_one(x))
    assert b"only once" not in pickle.dumps(model)


def test_forgetting_on_a_coarser_grid():
    X, y = mixed_stream(5000)
    model, never = NCC(), NCC()
    model.learn_many(X, y)
    never.learn_many(X[:500], y[:500])
    for record in zip(X[500:], y[500:], strict=True):
        model.forget_one(*record)
    assert max(counts_by_name(model)["score"][0]) > max(counts_by_name(never)["score"][0]) == 0
    empty = NCC()
    empty.merge(model), empty.merge(never)
    model.merge(model)
    assert counts_by_name(model) == counts_by_name(empty)


@pytest.mark.parametrize("window", [None, 5])
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ({"site": "a", "age": 70}, "B"),
        ({"site": "a", "age": 70}, "C"),
        ({"site": "a", "age": 71}, "A"),
        ({"site": "new", "age": 70}, "A"),
        ({"site": "a"}, "A"),
        ({"site": "a", "age": 70, "extra": 1}, "A"),
    ],
)
@pytest.mark.kernel
def test_what_was_not_learnt_is_refused(x, y, window):
    model = NCC(window=window)
    model.learn_many([{"site": "a", "age": 70}, {"site": "b", "age": 80}], ["A", "B"])
    before = pickle.dumps(model)
    with pytest.raises(sc.InputError, match="cannot be forgotten"):
        model.forget_one(x, y)
    assert pickle.dumps(model) == before
    model.forget_one({"site": "a", "age": 70}, "A")
    assert counts_by_name(model)[None] == {"B": 1}


@pytest.mark.kernel
def test_a_window_holds_exactly_the_last_records():
    X, y = mixed_stream(4000)
    windowed, last = NCC(window=300), NCC()
    windowed.learn_many(X, y)
    last.learn_many(X[-300:], y[-300:])
    windowed.rediscretize(), last.rediscretize()
    assert counts_by_name(windowed) == counts_by_name(last)
    with pytest.raises(sc.InputError, match="window"):
        windowed.merge(last)
    with pytest.raises(sc.InputError, match="window"):
        last.with_settings(window=300)


def test_after_an_abrupt_drift_only_the_windowed_model_recovers():
    X, y = mixed_stream(6000, missing=0)
    y[4000:] = [{"AD": "VD", "VD": "AD"}.get(label, label) for label in y[4000:]]
    windowed, whole = (
        sc.evaluate.sequential(NCC(window=w, guarded=False), X, y) for w in (500, None)
    )
    before, after = slice(3000, 4000), slice(5000, None)
    assert windowed.tally(after).u65 > windowed.tally(before).u65 - 0.05
    assert whole.tally(after).u65 < whole.tally(before).u65 - 0.3
