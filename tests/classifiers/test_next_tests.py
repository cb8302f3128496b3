import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import entropy

import streamcredal as sc
from streamcredal.classifiers.interface import NO_TEST
from streamcredal.classifiers.recipes import class_of
from streamcredal.classifiers.settings import KINDS
from tests.samples import CREDAL_KINDS, mixed_stream, real_table

LABS = ("TSH", "T3", "TT4", "T4U", "FTI")


def learnt(kind, n=200, **settings):
    model = class_of(kind)(**settings)
    model.learn_many(*mixed_stream(n))
    return model


@pytest.mark.parametrize("kind", CREDAL_KINDS)
@pytest.mark.parametrize("settings", [{}, {"coverage": 0.8}, {"costs": {"VD": 4}}])
@pytest.mark.kernel
def test_gain_and_chance_are_those_of_trying_each_result(kind, settings):
    X, y = mixed_stream(200)
    model, x = learnt(kind, **settings), {"age": 66, "score": -1.2, "tremor": "no"}
    pairs = Counter((row["site"], c) for row, c in zip(X, y, strict=True) if row["site"])
    sites, p = sorted({site for site, _ in pairs}), model.predict_proba_one(x)
    counts = np.array([[pairs[site, c] for site in sites] for c in p])
    smoothed = counts + len(sites) * counts.sum(axis=0) / counts.sum()
    joint = np.array([*p.values()])[:, None] * smoothed / smoothed.sum(axis=1, keepdims=True)
    information = entropy(joint.sum(0)) + entropy(joint.sum(1)) - entropy(joint.ravel())
    single = [len(model.predict_set_one(x | {"site": site})) == 1 for site in sites]

    (test,) = model.next_tests(x)
    assert test.feature == "site"
    assert test.gain == pytest.approx(information / math.log(2))
    assert test.chance_of_single == pytest.approx(joint.sum(0)[single].sum())
    assert any(single)


@pytest.mark.parametrize("kind", CREDAL_KINDS)
@pytest.mark.parametrize("window", [None, 150])
@pytest.mark.kernel
def test_the_next_test_depends_on_the_patient(kind, window):
    random, model = np.random.default_rng(0), class_of(kind)(window=window)
    y = random.integers(4, size=400).tolist()
    noise = random.normal(size=(400, 3)).tolist()
    X = [
        {"organ": "ab"[c // 2], "for a": a + 9 * (c == 1), "for b": b + 9 * (c == 3), "noise": n}
        for c, (a, b, n) in zip(y, noise, strict=True)
    ]
    model.learn_many(X, y)
    before = model.to_bytes()
    for organ in "ab":
        first, *others = model.next_tests({"organ": organ, "noise": None})
        assert (first.feature, len(others)) == (f"for {organ}", 2)
        assert first.gain > 0.6 > 0.2 > others[0].gain
        assert first.chance_of_single > 0.4
    assert model.next_tests(X[0]) == []
    assert model.to_bytes() == before


@pytest.mark.parametrize("kind", CREDAL_KINDS)
def test_costs_rank_by_gain_for_the_money(kind):
    model = learnt(kind)
    plain = [test.feature for test in model.next_tests({})]
    costs = {plain[0]: 1000, plain[1]: math.inf, plain[3]: 0}
    tests = model.next_tests({}, costs)
    assert [(t.feature, t.cost) for t in tests] == [(plain[3], 0), (plain[2], 1), (plain[0], 1000)]
    assert model.features.keys() == set(plain)
    advice = model.advise(model.encode([{}]), costs)
    assert advice.answers.features[advice.next_test[0]] == plain[3]


@pytest.mark.parametrize("kind", ["calibrated", "ncc"])
def test_a_number_out_of_range_is_not_asked_for_without_end(kind):
    model, record = learnt(kind), {"score": -9999}
    assert model.explain_one(record).out_of_range == ["score"]
    assert {test.feature for test in model.next_tests(record)} == model.features.keys() - {"score"}


def test_a_test_that_came_back_as_a_bound_is_not_asked_for_again():
    tests = learnt("calibrated").next_tests({"score": "<0.1", "age": "?", "site": "s1"})
    assert {test.feature for test in tests} == {"age", "tremor"}


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"AD": 2}, "'AD', which is not one of the features"),
        ({"age": -1}, "'age' must be a number, 0 or more"),
        ({"age": math.nan}, "'age' must be a number"),
        ({"age": "dear"}, "'age' must be a number"),
        (["age"], "must be a dictionary"),
    ],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(sc.InputError, match=message):
        learnt("calibrated").next_tests({}, costs)


@pytest.mark.parametrize("kind", CREDAL_KINDS)
@pytest.mark.kernel
def test_a_model_that_cannot_answer_names_no_test(kind):
    model = class_of(kind)()
    for _ in range(2):
        advice = model.advise(model.encode([{"a": None}]))
        assert model.next_tests({}) == []
        assert advice.next_test.tolist() == [NO_TEST]
        assert advice.reasons.values == ["fewer than two classes are known"]
        model.learn_one({"a": 1.5}, "A")


@pytest.mark.parametrize("kind", CREDAL_KINDS)
def test_a_thyroid_patient_without_labs_is_sent_for_tsh(kind):
    X, y = real_table("hypothyroid")
    model = class_of(kind)()
    model.learn_many(X, y)
    patient = X[y.index("primary_hypothyroid")] | dict.fromkeys(LABS)
    assert len(model.predict_set_one(patient)) > 1
    assert model.next_tests(patient)[0].feature == "TSH"
    assert {*model.explain_one(patient).reasons[0].features[:2]} <= {"TSH", "FTI", "TT4"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.kernel
def test_a_batch_gets_the_advice_that_each_of_its_records_would(kind):
    model, (X, _) = learnt(kind), mixed_stream(60, seed=1, missing=0.3)
    X += [{"site": "new", "age": 7e9}, {"site": "new", "score": 0.1}]
    advice = model.advise(model.encode(X))
    answers, sentences = advice.answers, [*advice.reasons.values, ""]
    for i, x in enumerate(X):
        answer = {c for c, kept in zip(answers.classes, answers.sets[i], strict=True) if kept}
        assert answer == model.predict_set_one(x)
        assert answers.classes[answers.best[i]] == model.predict_one(x)
        assert answers.probabilities[i].tolist() == [*model.predict_proba_one(x).values()]
        bounds = zip(advice.lower[i], advice.upper[i], strict=True)
        assert [*bounds] == [*model.predict_interval_one(x).values()]
        sentence = sentences[advice.reasons.indices[i]]
        assert bool(sentence) == (len(answer) > 1)
        if model.explains:
            assert sentence == "; ".join(map(str, model.explain_one(x).reasons))
        if advice.next_test[i] != NO_TEST:
            first = model.next_tests(x)[0]
            assert answers.features[advice.next_test[i]] == first.feature
            assert (len(answer) > 1, advice.chance[i]) == (True, first.chance_of_single)
    assert (advice.next_test != NO_TEST).any() == (kind != "naive-bayes")
