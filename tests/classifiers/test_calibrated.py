import itertools
import json
import random

import numpy as np
import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.classifiers.recipes import from_bytes
from tests.naive_calibrated import Calibrated
from tests.samples import counts_by_name, mixed_stream, one_by_one

CCC, NCC = sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier
CLASSES = ["AD", "DLB", "VD"]


def learnt(X, y, kind=CCC, **settings):
    model = kind(**settings)
    model.learn_many(X, y)
    return model


def log_loss(model, X, y):
    return -np.mean([np.log(model.predict_proba_one(x)[c]) for x, c in zip(X, y, strict=True)])


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(12))
def test_it_equals_its_slow_twin(seed):
    chance = random.Random(seed)
    settings = {
        "s": chance.choice([0.5, 2]),
        "odds": chance.choice([1.5, 3]),
        "costs": chance.choice([None, {"VD": 3}]),
        "pairs": seed % 3 == 0,
    }
    X, y = mixed_stream(90, seed, missing=chance.choice([0, 0.2]))
    model, twin = CCC(classes=CLASSES, **settings), Calibrated(CLASSES, **settings)
    for i, (record, label) in enumerate(zip(X, y, strict=True)):
        x = {k: v for k, v in record.items() if v is not None}
        if settings["pairs"]:  # the twin pairs only nominal features
            x = {k: v if isinstance(v, str) else f"band {v // 9:.0f}" for k, v in x.items()}
        if i > 40:
            x["late"] = chance.choice("uv")
        assert list(model.predict_proba_one(x).values()) == pytest.approx(twin.weigh(x), abs=1e-7)
        assert model.predict_set_one(x) == twin.predict_set(x)
        model.learn_one(x, label)
        twin.learn(x, label)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"pairs": True, "costs": {"VD": 4}},
        {"coverage": {"AD": 0.9}, "guarded": False},
        {"classes": ["AD", "CBS", "DLB", "VD", "never seen"]},
        {"window": 3, "pairs": True},
        {"window": 200, "pairs": True, "coverage": 0.9},
    ],
    ids=str,
)
def test_records_batches_and_resumed_runs_agree(settings):
    X, y = mixed_stream(1500)
    X = [
        x | {"late": i % 3, "age": 1000 * (x["age"] or 70)} if i > 700 else x
        for i, x in enumerate(X)
    ]
    y = ["CBS" if i > 900 and i % 9 == 0 else label for i, label in enumerate(y)]
    single, model, resumed = CCC(**settings), CCC(**settings), []
    for start, stop in itertools.pairwise([0, 3, 400, 401, 720, 1100, 1500]):
        resumed += sc.evaluate.sequential(model, X[start:stop], y[start:stop]).label_sets()
        model = from_bytes(model.to_bytes())
    assert resumed == one_by_one(single, X, y)
    batch = learnt(X, y, **settings)
    for other in (model, batch):
        assert other.predict_proba_one(X[-1]) == pytest.approx(single.predict_proba_one(X[-1]))


def test_a_single_answer_is_three_times_as_probable_and_intervals_hold_the_probabilities():
    model, singles = CCC(classes=CLASSES), 0
    for i, (x, y) in enumerate(zip(*mixed_stream(500), strict=True)):
        answer, p = model.predict_set_one(x), model.predict_proba_one(x)
        assert model.predict_one(x) in answer
        assert len(answer) == 3 or i > 6
        if len(answer) == 1:
            singles += 1
            assert sorted(p.values())[-1] > 3 * sorted(p.values())[-2]
        for c, (low, high) in model.predict_interval_one(x).items():
            assert low <= p[c] <= high
            assert high - low == pytest.approx(2 / (i + 2))
        model.learn_one(x, y)
    assert singles > 200


def test_copies_of_a_feature_do_not_make_it_overconfident():
    X, y = mixed_stream(4000, missing=0)
    copies = [dict.fromkeys(range(20), x["site"]) for x in X]
    once = [{0: x["site"]} for x in X]
    honest = log_loss(learnt(once[:3000], y[:3000], NCC), once[3000:], y[3000:])
    assert log_loss(learnt(copies[:3000], y[:3000]), copies[3000:], y[3000:]) < honest + 0.01
    assert log_loss(learnt(copies[:3000], y[:3000], NCC), copies[3000:], y[3000:]) > honest + 1


def test_pairs_see_an_interaction():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 6)))
    y = X[0] * X[1] > 0
    plain, paired = (
        sc.evaluate.sequential(CCC(pairs=p), X, y).tally(slice(2000, None)) for p in (False, True)
    )
    assert plain.u65 < 0.7 < 0.9 < paired.u65


@pytest.mark.kernel
@pytest.mark.parametrize("pairs", [False, True])
def test_a_retracted_record_leaves_the_counts_and_the_file(pairs):
    X, y = mixed_stream(100)
    odd = {"site": "only once", "marker": 123.456, "age": 71}, "rare"
    model, never = learnt([odd[0], *X], [odd[1], *y], pairs=pairs), learnt(X, y, pairs=pairs)
    model.forget_one(*odd)
    assert "only once" not in repr(model.state())
    assert ("marker" not in model.state().features, "rare" not in model.predict_proba_one({})) == (
        True,
        True,
    )
    model.rediscretize(), never.rediscretize()
    assert counts_by_name(model) == counts_by_name(never)


def test_merged_workers_have_the_counts_of_one_pass_in_any_order():
    X, y = mixed_stream(4000)
    parts, whole = [learnt(X[i:3000:4], y[i:3000:4]) for i in range(4)], learnt(X[:3000], y[:3000])
    whole.rediscretize()
    losses = []
    for order in (parts, parts[::-1]):
        merged = CCC()
        for part in order:
            merged.merge(part)
        assert counts_by_name(merged) == counts_by_name(whole)
        losses.append(log_loss(merged, X[3000:], y[3000:]))
    assert losses[0] == pytest.approx(losses[1])
    assert losses[0] < log_loss(whole, X[3000:], y[3000:]) + 0.01


def test_it_takes_the_counts_of_the_ncc_and_gives_them_back():
    X, y = mixed_stream(3000)
    ncc, model, back = learnt(X[:2000], y[:2000], NCC), CCC(), NCC()
    model.restore(ncc.state())
    assert log_loss(model, X[2000:], y[2000:]) < log_loss(ncc, X[2000:], y[2000:]) + 0.05
    back.restore(model.state())
    ncc.rediscretize()
    assert counts_by_name(back) == counts_by_name(ncc)


@pytest.mark.parametrize("settings", [{}, {"pairs": True, "costs": {"VD": 3}}, {"coverage": 0.95}])
def test_every_answer_is_explained_without_its_values(settings):
    model, causes = CCC(classes=CLASSES, **settings), set()
    for x, y in zip(*mixed_stream(300, missing=0.15), strict=True):
        why, p = model.explain_one(x, findings=False), model.predict_proba_one(x)
        worth = {c: p[c] * settings.get("costs", {}).get(c, 1) for c in p}
        assert set(why.set) == model.predict_set_one(x)
        assert bool(why.reasons) == (len(why.set) > 1)
        for left in why.excluded:
            assert left.margin == pytest.approx(np.log(worth[left.beaten_by] / worth[left.label]))
            assert left.shares.keys() <= {name for name in x if x[name] is not None}
        assert f'"{x["site"]}"' not in json.dumps(why.to_dict(), allow_nan=False) + str(why)
        causes |= {reason.cause for reason in why.reasons}
        model.learn_one(x, y)
    assert {"close_call", "too_few_records", "missing_now"} <= causes


@pytest.mark.parametrize("features", [1, 2000])
def test_separable_classes_keep_finite_probabilities(features):
    y = np.arange(60_000 // features + 100) % 2
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(len(y), features)) + 9 * y[:, None])
    model = CCC()
    assert sc.evaluate.sequential(model, X, y).tally(slice(50, None)).u65 > 0.99
    assert np.isfinite(model.predict_proba_many(X[:50]).to_numpy()).all()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"odds": 0.5}, "odds must be"),
        ({"pairs": "yes"}, "pairs must be"),
        ({"coverage": {"A": 2}}, "of 'A'"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(sc.InputError, match=cause):
        CCC(**settings)
