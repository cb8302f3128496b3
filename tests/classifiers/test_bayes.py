import itertools
import random

import numpy as np
import pandas as pd
import pytest
from river import ensemble, evaluate, metrics
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB

import streamcredal as sc
from streamcredal.classifiers.recipes import from_bytes
from streamcredal.counts.selection import information
from tests.classifiers.test_dominance import tiny_problem
from tests.samples import mixed_stream, one_by_one, real_table

RANDOM = np.random.default_rng(0)
Y = RANDOM.choice(3, 200, p=[0.5, 0.3, 0.2])
X = pd.DataFrame((Y[:, None] * [0, 1, 1, 2] + RANDOM.binomial(3, 0.3, (200, 4))) % 4).add_prefix(
    "f"
)
NOMINAL = {name: range(4) for name in X}


@pytest.mark.parametrize(
    ("prior", "cell", "each_class"),
    [
        ("laplace", 1, 1),
        ("jeffreys", 0.5, 0.5),
        ("haldane", 1e-30, 0),
        ("perks", 1 / 12, 1 / 3),
        ("titterington", 1 / 4, 0),
    ],
)
@pytest.mark.kernel
def test_naive_bayes_equals_scikit_learns(prior, cell, each_class):
    weights = np.bincount(Y) + each_class
    theirs = CategoricalNB(alpha=cell, class_prior=weights / weights.sum(), min_categories=4).fit(
        X, Y
    )
    ours = sc.NaiveBayes(prior, classes=range(3), nominal_attributes=NOMINAL)
    ours.learn_many(X, Y)
    assert ours.predict_proba_many(X).to_numpy() == pytest.approx(theirs.predict_proba(X))
    assert ours.predict_set_many(X).to_numpy().argmax(axis=1).tolist() == theirs.predict(X).tolist()


@pytest.mark.kernel
def test_missing_as_a_value_equals_one_more_category():
    gappy = X.mask(np.random.default_rng(1).random(X.shape) < [0, 0.1, 0.3, 0.1])
    weights, filled = np.bincount(Y) + 1, gappy.fillna(4).astype(int)
    theirs = CategoricalNB(class_prior=weights / weights.sum()).fit(filled, Y)
    ours = sc.NaiveBayes(missing="value", classes=range(3), nominal_attributes=NOMINAL)
    ours.learn_many(gappy, Y)
    assert ours.predict_proba_many(gappy).to_numpy() == pytest.approx(theirs.predict_proba(filled))


def test_the_exponent_tempers_the_likelihood_but_not_the_prior():
    model = sc.NaiveBayes(exponent=0.5)
    model.learn_many([{"a": "u"}, {"a": "u"}, {"a": "v"}, {}], list("AABB"))
    probabilities = model.predict_proba_one({"a": "u"})
    assert probabilities["A"] / probabilities["B"] == pytest.approx(((3 / 4) / (1 / 3)) ** 0.5)


@pytest.mark.kernel
def test_haldanes_prior_falls_back_on_the_class_counts_when_no_class_fits():
    model = sc.NaiveBayes("haldane", classes=["A", "B", "C"])
    assert model.predict_proba_one({}) == pytest.approx(dict.fromkeys("ABC", 1 / 3))
    model.learn_many([{"a": "u"}, {"a": "u"}, {"a": "v"}], list("AAB"))
    assert model.predict_proba_one({"a": "w"}) == pytest.approx({"A": 2 / 3, "B": 1 / 3, "C": 0})


@pytest.mark.parametrize("wrapper", [ensemble.BaggingClassifier, ensemble.AdaBoostClassifier])
def test_naive_bayes_in_rivers_ensembles(wrapper):
    stream = zip(*mixed_stream(600), strict=True)
    model = wrapper(sc.NaiveBayes(), n_models=3, seed=1)
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.6


def test_robust_bayes_equals_naive_bayes_on_complete_data():
    robust, naive = sc.RobustBayes(), sc.NaiveBayes()
    X, y = mixed_stream(400, missing=0)
    for model in (robust, naive):
        model.learn_many(X[:300], y[:300])
    for x in X[300:]:
        assert robust.predict_set_one(x) == {naive.predict_one(x)}
        for c, bounds in robust.predict_interval_one(x).items():
            assert bounds == pytest.approx(naive.predict_interval_one(x)[c])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.kernel
def test_robust_intervals_are_the_extremes_over_every_completion(seed):
    chance, values = random.Random(seed), {"a": ["u", "v"], "b": ["u", "v", "w"], "c": ["u"]}
    rows = [{k: chance.choice(v) for k, v in values.items()} for _ in range(8)]
    labels, query = chance.choices("ABC", k=8), rows[0].copy()
    gaps = chance.sample(list(itertools.product(range(8), values)), 4)

    def learnt(kind, filling):
        for (row, name), value in zip(gaps, filling, strict=True):
            rows[row][name] = value
        model = kind(classes=list("ABC"), nominal_attributes=values)
        model.learn_many(rows, labels)
        return model

    fillings = itertools.product(*(values[name] for _, name in gaps))
    posteriors = pd.DataFrame([learnt(sc.NaiveBayes, f).predict_proba_one(query) for f in fillings])
    robust = learnt(sc.RobustBayes, [None] * 4)
    for c, bounds in robust.predict_interval_one(query).items():
        assert bounds == pytest.approx((posteriors[c].min(), posteriors[c].max()))
    winners = {
        c for c in "ABC" if posteriors[c].min() > posteriors.drop(columns=c).max().max() + 1e-9
    }
    assert robust.predict_set_one(query) == (winners or set("ABC"))


def test_the_interval_set_contains_the_credal_set():
    streams = [
        tuple(zip(*tiny_problem(random.Random(seed))[3], strict=True)) for seed in range(100)
    ]
    wider = 0
    for X, y in [*streams, mixed_stream(1500)]:
        credal, interval = (
            one_by_one(sc.NaiveCredalClassifier(criterion=c), X, y) for c in ("credal", "interval")
        )
        assert all(narrow <= wide for narrow, wide in zip(credal, interval, strict=True))
        wider += sum(narrow < wide for narrow, wide in zip(credal, interval, strict=True))
    assert wider > 50


@pytest.mark.parametrize("kind", [sc.NaiveCredalClassifier, sc.NaiveBayes, sc.RobustBayes])
def test_max_features_keeps_those_of_highest_mutual_information(kind):
    model = kind(classes=range(3), nominal_attributes=NOMINAL, max_features=2)
    model.learn_many(X.assign(rare=["u", "v"] + [None] * 198), Y)
    model.rediscretize()
    scores = {name: mutual_info_score(X[name], Y) for name in X}
    assert information(model._counts.table)[:4] == pytest.approx(list(scores.values()))
    best = sorted(scores, key=scores.get)[-2:]
    reduced = kind(classes=range(3), nominal_attributes={name: range(4) for name in best})
    reduced.learn_many(X[best], Y)
    assert model.predict_proba_many(X).to_numpy() == pytest.approx(
        reduced.predict_proba_many(X).to_numpy()
    )
    assert model.predict_set_many(X).equals(reduced.predict_set_many(X))


@pytest.mark.parametrize(
    "model",
    [
        sc.NaiveBayes("perks", 0.8, "value", max_features=5),
        sc.RobustBayes(max_features=5),
        sc.NaiveCredalClassifier(criterion="interval", max_features=5),
    ],
    ids=str,
)
def test_records_batches_and_resumed_runs_agree(model):
    X, y = real_table("heart-disease")
    expected, resumed = one_by_one(model.clone(), X, y), []
    for start in range(0, len(y), 70):
        resumed += sc.evaluate.sequential(
            model, X[start : start + 70], y[start : start + 70]
        ).label_sets()
        model = from_bytes(model.to_bytes())
    assert resumed == expected
