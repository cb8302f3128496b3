"""Priors, missing-value policies, costs and promised coverage."""

import itertools
import random
from collections import deque

import numpy as np
import pandas as pd
import pytest
from river import compose, evaluate

import streamcredal as sc
from streamcredal.classifiers.recipes import from_bytes
from tests import naive
from tests.classifiers.test_dominance import assert_agrees, jncc2_cases, tiny_problem
from tests.samples import mixed_stream, one_by_one, real_table, shared

NCC = sc.NaiveCredalClassifier


@pytest.mark.parametrize("seed", range(120))
@pytest.mark.kernel
def test_mixed_settings_equal_the_slow_reference(seed):
    chance = random.Random(seed)
    classes, declared, features, records = tiny_problem(chance)
    s, alpha = chance.choice([0.5, 1, 2, 5]), chance.choice([0, 0, 0.25, 1])
    at_random, worst = ([f for f in features if chance.random() < 0.5] for _ in range(2))
    costs = {"A": chance.choice([1, 0.5, 2, 5]), "B": chance.choice([1, 3])}
    settings = {"missing_at_random": at_random, "worst_case_missing": worst, "costs": costs}
    model = NCC(s, classes, declared, alpha=alpha, guarded=False, **settings)
    reference = naive.CredalClassifier(s, classes, declared, alpha, at_random, worst, costs)
    assert_agrees(model, reference, records)
    for left in model.explain_one({}).excluded:
        infima = [
            reference.infimum(z, left.beaten_by, left.label) for z in reference.completions({})
        ]
        assert left.margin == pytest.approx(np.log(float(min(infima))))


@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize("name", ["vote", "soybean"])
def test_rows_that_jncc2_cannot_answer_equal_the_slow_reference(name, small):
    X, y = real_table(name)
    for mode, policy in (("mar", "missing_at_random"), ("conservative", "worst_case_missing")):
        model, cases = jncc2_cases(name, mode, small, **{policy: True})
        reference = naive.CredalClassifier(
            classes=model.classes,
            values=model.nominal_attributes,
            **{"at_random" if mode == "mar" else "worst": list(X[0])},
        )
        for x, label in itertools.islice(zip(X, y, strict=True), model.n_learnt):
            reference.learn(x, label)
        for x in [x for x, line in cases if line == "?"]:
            assert model.predict_set_one(x) == reference.predict_set(x)


def test_worst_case_missing_does_not_call_the_sick_healthy():
    X = pd.read_csv(shared("data/hypothyroid.csv"))
    y = X.pop("class")
    later = X[2000:][y[2000:] != "negative"].drop(columns=["TSH", "T3", "TT4", "T4U", "FTI"])
    called_healthy = []
    for model in (NCC(guarded=False), NCC(guarded=False, worst_case_missing=True)):
        model.learn_many(X[:2000], y[:2000])
        called_healthy.append(
            sum(model.predict_set_one(x) == {"negative"} for x in later.to_dict("records"))
        )
    assert called_healthy[0] > 0.9 * len(later)
    assert called_healthy[1] == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 1, "missing_at_random": ["age"], "worst_case_missing": ["score", "site"]},
        {"costs": {"VD": 4}, "criterion": "interval"},
        {"coverage": 0.9},
        {"window": 60},
        {"window": 1},
        {"window": 300, "coverage": 0.9, "max_features": 3},
    ],
    ids=str,
)
def test_records_batches_and_resumed_runs_agree(settings):
    X, y = mixed_stream(1500)
    X, y = (
        [x | {"late": i % 3} if i > 700 else x for i, x in enumerate(X)],
        [*y[:50], None, *y[51:]],
    )
    expected, resumed, model = one_by_one(NCC(**settings), X, y), [], NCC(**settings)
    for start, stop in itertools.pairwise([0, 3, 400, 401, 1100, 1500]):
        resumed += sc.evaluate.sequential(model, X[start:stop], y[start:stop]).label_sets()
        model = from_bytes(model.to_bytes())
    assert resumed == expected
    batch = NCC(**settings)
    batch.learn_many(X[:50] + X[51:], y[:50] + y[51:])
    assert one_by_one(batch, X[:99], [None] * 99) == one_by_one(model, X[:99], [None] * 99)


def test_coverage_only_widens_and_survives_swapped_labels():
    X, y = mixed_stream(4000)
    y[2000:] = [{"AD": "VD", "VD": "AD"}.get(label, label) for label in y[2000:]]
    plain, covered = (
        sc.evaluate.sequential(NCC(classes=y, coverage=c, guarded=False), X, y)
        for c in (None, 0.95)
    )
    assert (covered.sets >= plain.sets).all()
    assert plain.tally(slice(2000, None)).coverage < 0.6
    assert covered.tally(slice(2000, None)).coverage >= 0.945
    assert covered.sizes[1000:2000].mean() < 2.2


def test_a_late_label_is_judged_against_the_set_first_issued():
    X, y = mixed_stream(3000)
    model, pending, hits = NCC(classes=y, coverage=0.95), deque(), []
    for x, label in zip(X, y, strict=True):
        pending.append((x, label, model.predict_set_one(x)))
        if len(pending) > 100:
            record, truth, issued = pending.popleft()
            model.learn_one(record, truth, issued=issued)
            hits.append(truth in issued)
    assert np.mean(hits) > 0.945
    predictor = sc.SetPredictor(compose.Discard("id") | NCC(classes=y, coverage=0.95))
    metric = evaluate.progressive_val_score(
        zip(X, y, strict=True), predictor, sc.metrics.Coverage(), delay=100
    )
    assert metric.get() > 0.94
    before = model.account[""]
    model.learn_one(X[0], "AD", issued={"VD"})
    assert model.account[""] == pytest.approx(before - 0.95)
    model.forget_one(X[0], "AD")
    model.merge(predictor.model[-1])
    assert model.account[""] == pytest.approx(before - 0.95)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"alpha": -1}, "alpha"),
        ({"coverage": 95}, "coverage"),
        ({"coverage": 1}, "coverage"),
        ({"window": 0}, "window"),
        ({"costs": {"A": 0}}, "cost of 'A'"),
        ({"costs": {"C": 2}, "classes": ["A", "B"]}, "'C'"),
        ({"missing_at_random": "age"}, "missing_at_random must be"),
        ({"criterion": "strong"}, "criterion"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(sc.InputError, match=cause):
        NCC(**settings)


def test_set_predictor_keeps_the_bound_when_identical_records_never_get_a_label():
    chance, misses, labels = random.Random(0), 0, 0
    predictor = sc.SetPredictor(NCC(classes=["A", "B"], coverage=0.95, window=30))
    for i in range(20_000):
        x, y = {"f": "u"}, "AB"[i // 400 % 2 ^ (chance.random() < 0.1)]
        answer = predictor.predict_one(x)
        if chance.random() < 0.5:
            predictor.learn_one(x, y)
            labels, misses = labels + 1, misses + (y not in answer)
            assert misses <= 0.05 * labels + 1
    assert misses > 100  # it has not simply answered both classes throughout


def test_set_predictor_judges_late_labels_of_identical_records_by_their_own_sets():
    stream = [({"f": "u"}, "AB"[i // 100 % 2]) for i in range(20_000)]
    predictor = sc.SetPredictor(NCC(classes=["A", "B"], coverage=0.9, window=10))
    metric = evaluate.progressive_val_score(stream, predictor, sc.metrics.Coverage(), delay=100)
    assert metric.get() >= 0.9 - 101 / 20_000
