import math
import random

import pytest

import streamcredal as sc
from tests import naive
from tests.samples import mixed_stream, real_table, shared


def jncc2_cases(name, mode, small, **settings):
    X, y = real_table(name)
    expected = shared(f"expected/{name}.{mode}{'.n30' if small else ''}.txt").read_text()
    values = {k: sorted({x[k] for x in X} - {None}) for k in X[0]}
    model = sc.NaiveCredalClassifier(
        classes=sorted(set(y)), nominal_attributes=values, guarded=False, **settings
    )
    half = len(X) // 2
    learnt = 30 if small else half
    model.learn_many(X[:learnt], y[:learnt])
    return model, list(zip(X[half:], expected.splitlines(), strict=True))


@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize("name", ["vote", "soybean"])
@pytest.mark.parametrize(
    ("mode", "settings"),
    [
        ("paper", {}),
        ("mar", {"missing_at_random": True}),
        ("conservative", {"worst_case_missing": True}),
    ],
)
def test_sets_equal_jncc2s(mode, settings, name, small):
    model, cases = jncc2_cases(name, mode, small, **settings)
    answered = [(x, line) for x, line in cases if line != "?"]
    assert len(answered) > len(cases) / 2
    assert ["|".join(sorted(model.predict_set_one(x))) for x, _ in answered] == [
        line for _, line in answered
    ]


def tiny_problem(chance):
    """A sample so small that ties and empty counts are common."""
    classes = "ABCD"[: chance.randint(2, 4)]
    values = {f"f{i}": list("uvw"[: chance.randint(1, 3)]) for i in range(chance.randint(0, 4))}
    gaps = chance.choice([0, 0.1, 0.4])

    def record():
        c = chance.randrange(len(classes))
        typical = {
            k: v[c % len(v)] if chance.random() < 0.6 else chance.choice(v)
            for k, v in values.items()
        }
        return {k: None if chance.random() < gaps else v for k, v in typical.items()}, classes[c]

    declared = {k: v for k, v in values.items() if chance.random() < 0.4}
    known = list(classes) if chance.random() < 0.5 else None
    return known, declared, list(values), [record() for _ in range(chance.randint(5, 25))]


def assert_agrees(model, reference, records):
    for x, y in records:
        answer = model.predict_set_one(x)
        assert answer == reference.predict_set(x)
        if answer:
            assert model.predict_one(x) in answer
            probabilities = model.predict_proba_one(x)
            assert probabilities == pytest.approx(reference.predict_proba(x))
            for c, (low, high) in model.predict_interval_one(x).items():
                assert low - 1e-12 <= probabilities[c] <= high + 1e-12
        model.learn_one(x, y)
        reference.learn(x, y)


@pytest.mark.parametrize("seed", range(80))
@pytest.mark.kernel
def test_sets_equal_the_slow_reference(seed):
    chance = random.Random(seed)
    classes, declared, _, records = tiny_problem(chance)
    s = chance.choice([0.25, 1, 1, 2])
    model = sc.NaiveCredalClassifier(s, classes, declared, guarded=False)
    assert_agrees(model, naive.CredalClassifier(s, classes, declared), records)


def test_a_tie_is_not_dominance():
    model = sc.NaiveCredalClassifier(classes=["A", "B"], guarded=False)
    model.learn_many([{}] * 3, ["A", "A", "B"])
    assert model.predict_set_one({}) == {"A", "B"}  # 2 / (1 + s) is exactly 1
    model.learn_one({}, "A")
    assert model.predict_set_one({}) == {"A"}


@pytest.mark.kernel
def test_posterior_bounds_of_a_worked_example():
    model = sc.NaiveCredalClassifier()
    model.learn_many([{"a": v} for v in ["u", "u", "u", "v", "u", "v", None]], list("AAAABBB"))
    # With one feature the joints are L and U + s: 3 to 4 for A, and 1 to 3 for B.
    bounds = model.predict_interval_one({"a": "u"})
    assert bounds["A"] == pytest.approx((3 / 6, 4 / 5))
    assert bounds["B"] == pytest.approx((1 / 5, 3 / 6))


@pytest.mark.parametrize("s", [0.01, 1])
def test_thousands_of_features_stay_finite(s):
    chance = random.Random(0)

    def record(c):
        return {i: "u" if chance.random() < 0.2 + 0.6 * c else "v" for i in range(3000)}

    labels = [0, 1] * 100
    model = sc.NaiveCredalClassifier(s)
    model.learn_many([record(c) for c in labels], labels)
    for c in (0, 1):
        x = record(c)
        assert model.predict_set_one(x) == {c}
        assert model.predict_proba_one(x)[c] == pytest.approx(1)
        assert all(map(math.isfinite, sum(model.predict_interval_one(x).values(), ())))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.kernel
def test_long_products_equal_the_reference(seed):
    chance = random.Random(seed)
    model, reference = sc.NaiveCredalClassifier(s=0.05), naive.CredalClassifier(s=0.05)

    def record(lean):
        return {i: "u" if chance.random() < 0.5 + lean else "v" for i in range(130)}

    for c in [0, 1, 2] * 25:
        x = record(0.03 * c)
        model.learn_one(x, c)
        reference.learn(x, c)
    for x in (record(0.03) for _ in range(4)):
        assert model.predict_set_one(x) == reference.predict_set(x)


def test_one_known_class_is_no_answer_and_a_new_value_is_all():
    model = sc.NaiveCredalClassifier()
    assert (model.predict_one({}), model.predict_proba_one({})) == (None, {})
    model.learn_one({"a": "u"}, "A")
    assert model.predict_set_one({"a": "u"}) == frozenset()
    assert model.predict_proba_one({"a": "u"}) == {"A": 1}
    model.learn_many(*mixed_stream(300))
    assert model.predict_set_one({"site": "new", "score": -5}) == {"A", "AD", "DLB", "VD"}
