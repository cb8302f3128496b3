"""absent="zero", and what happens to such records without it. All the data is synthetic."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from river import feature_extraction, preprocessing

import streamcredal as sc
from streamcredal.classifiers import model_file
from streamcredal.classifiers.answers import Wanted
from streamcredal.classifiers.recipes import from_bytes
from tests.samples import one_by_one

CREDAL = [sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier]
TABLES = Path(__file__).parents[3] / "shared" / "data"


def notes(count, seed=0):
    """Return texts in which each class favours its own few words, and their labels."""
    random = np.random.default_rng(seed)
    y = random.choice(["AD", "VD"], count).tolist()
    return [
        " ".join(
            [
                *(f"w{k}" for k in random.zipf(1.2, 8)),
                *(f"{label}{k}" for k in random.integers(8, size=2)),
            ]
        )
        for label in y
    ], y


def mixed(count, seed=0):
    """Return words beside a number, a flag, a text, and gaps in each of them."""
    (texts, y), random = notes(count, seed), np.random.default_rng(seed)
    X = [dict(feature_extraction.BagOfWords().transform_one(text)) for text in texts]
    for i, (x, label) in enumerate(zip(X, y, strict=True)):
        x["age"] = random.normal(70 + 4 * (label == "AD"), 8)
        for name, value in (("site", "ab"[i % 2]), ("fell", True), ("change", -1.5), ("w9", 1)):
            if (draw := random.random()) < 0.3:
                x[name] = None if draw < 0.1 or i < 10 else value
    return X, y


def as_frame(X):
    zeros = {name: None if name == "site" else 0 for x in X for name in x}
    return pd.DataFrame([zeros | x for x in X], dtype=object)


def u65(sets, y):
    pairs = list(zip(sets, y, strict=True))[len(y) // 2 :]
    return np.mean([(label in s) * (1.6 / len(s) - 0.6 / len(s) ** 2) for s, label in pairs])


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (sc.CalibratedCredalClassifier, {}),
        (sc.CalibratedCredalClassifier, {"pairs": True, "coverage": 0.9}),
        (sc.NaiveCredalClassifier, {"max_features": 30, "missing_at_random": ["w9"]}),
    ],
)
def test_every_door_gives_the_same_answers(kind, settings):
    X, y = mixed(330)
    single, listed, framed, resumed = (kind(absent="zero", **settings) for _ in range(4))
    sets = one_by_one(single, X[:300], y[:300])
    listed.learn_many(X[:300], y[:300])
    framed.learn_many(as_frame(X[:200]), y[:200])
    framed.learn_many(as_frame(X[200:300]), y[200:300])
    for start in range(0, 300, 75):
        resumed = pickle.loads(pickle.dumps(from_bytes(resumed.to_bytes())))
        assert (
            one_by_one(resumed, X[start : start + 75], y[start : start + 75]) == sets[start:][:75]
        )
    assert u65(sets, y[:300]) > 0.75
    new = X[300:]
    expected = pd.DataFrame([single.predict_proba_one(x) for x in new])
    answers = [single.predict_set_one(x) for x in new]
    for model in (single, listed, framed, resumed):
        assert np.allclose(model.predict_proba_many(as_frame(new))[expected.columns], expected)
        marks = model.predict_set_many(as_frame(new))
        assert [set(marks.columns[row]) for row in marks.to_numpy()] == answers
        assert [set(model.explain_one(x).set) for x in new[:5]] == answers[:5]


@pytest.mark.parametrize("kind", CREDAL)
def test_merged_and_forgotten_counts_are_those_of_the_records(kind):
    X, y = mixed(240)
    whole, first, second, forgetful = (kind(absent="zero") for _ in range(4))
    whole.learn_many(X[:200], y[:200])
    first.learn_many(X[:8], y[:8])
    second.learn_many(X[8:200], y[8:200])
    second.merge(first)
    first.merge(kind(absent="zero"))
    first.learn_many(X[8:100], y[8:100])
    third = kind(absent="zero")
    third.learn_many(X[100:200], y[100:200])
    first.merge(third)
    forgetful.learn_many(X, y)
    for x, label in zip(X[200:], y[200:], strict=True):
        forgetful.forget_one(x, label)
    whole.rediscretize()
    forgetful.rediscretize()
    for model in (first, second, forgetful):
        assert model.state().features.keys() == whole.state().features.keys()
        for name in whole.features:
            for value in ("a", "b") if name == "site" else (0, 1):
                assert model.count_bounds(name, value) == whole.count_bounds(name, value)
    with pytest.raises(sc.InputError, match="cannot be forgotten"):
        whole.forget_one(X[0] | {"unheard": 1}, y[0])


def test_a_count_delta_carries_zeros_and_gaps():
    X, y = mixed(60)
    source, target = (sc.NaiveCredalClassifier(absent="zero") for _ in range(2))
    for part in (slice(0, 30), slice(30, 60)):
        batch = source.encode(X[part], y[part])
        target.apply(source.delta_of(batch))
        source.run(batch, Wanted.NOTHING)
    for name in source.features.keys() - {"site"}:
        assert target.count_bounds(name, 0) == source.count_bounds(name, 0)


def test_absent_is_zero_but_none_is_missing():
    model = sc.NaiveCredalClassifier(absent="zero")
    model.learn_one({"cough": None, "site": None}, "AD")
    model.learn_one({}, "AD", w=30)
    assert model.predict_set_one({"site": "a"}) == set()
    model.learn_one({"cough": True, "site": "a"}, "VD", w=30)
    model.rediscretize()
    assert model.count_bounds("cough", 0) == {"AD": (30, 31), "VD": (0, 0)}
    assert model.count_bounds("site", "a") == {"AD": (0, 31), "VD": (30, 30)}
    assert model.count_bounds("unheard", 0) == {"AD": (31, 31), "VD": (30, 30)}
    assert model.predict_set_one({}) == {"AD"}
    assert model.predict_set_one({"cough": float("nan")}) == {"AD", "VD"}


@pytest.mark.parametrize("kind", CREDAL)
def test_river_encoders(kind):
    random = np.random.default_rng(0)
    y = random.integers(3, size=600).tolist()
    X = [{f: str(c if random.random() < 0.6 else random.integers(6)) for f in "abcd"} for c in y]
    dense = u65(
        one_by_one(kind(), pd.get_dummies(pd.DataFrame(X), dtype=int).to_dict("records"), y), y
    )
    texts, labels = notes(400)
    for encoder, records, truth, least in (
        (preprocessing.OneHotEncoder(drop_zeros=True), X, y, dense - 0.02),
        (feature_extraction.BagOfWords(), texts, labels, 0.85),
        (feature_extraction.TFIDF(), texts, labels, 0.85),
    ):
        for absent in ("zero", "missing"):
            pipeline, sets = encoder.clone() | kind(absent=absent), []
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                for x, label in zip(records, truth, strict=True):
                    sets.append(sc.predict_set_one(pipeline, x))
                    pipeline.learn_one(x, label)
            assert ['absent="zero"' in str(w.message) for w in caught] == (
                [] if absent == "zero" else [True]
            )
            assert u65(sets, truth) >= least if absent == "zero" else sets[-1] == set(truth)
        with pytest.warns(UserWarning, match='absent="zero"'):
            loaded = from_bytes(pipeline[-1].to_bytes())
        x = pipeline[0].transform_one(records[0])
        assert loaded.predict_set_one(x) == set(loaded.explain_one(x).set) == set(truth)


@pytest.mark.parametrize("kind", CREDAL)
def test_a_common_key_speaks_by_its_absence_among_many_rare_ones(kind):
    model = kind(absent="zero")
    for i in range(1100):
        model.learn_one({f"{i}-{k}": 1 for k in range(10)} | ({"well": 1} if i % 2 else {}), i % 2)
    assert len(model.features) > 10_000
    assert (model.predict_set_one({"3-1": 1}), model.predict_set_one({"well": 1})) == ({0}, {1})


def test_a_new_word_is_evidence_before_the_next_recut():
    X, y = mixed(900)
    model = sc.CalibratedCredalClassifier(absent="zero")
    model.learn_many(X, y)
    due = model.state().next_recut
    model.learn_one({"age": 70, "lacunar": 1}, "VD", w=5)
    assert model.state().next_recut == due
    with_it, without = (model.predict_proba_one({"age": 70, "lacunar": n})["VD"] for n in (1, 0))
    assert with_it / (1 - with_it) > 1.5 * without / (1 - without)


def test_refusals_name_the_setting_and_change_nothing():
    for settings in ({"window": 50}, {"worst_case_missing": True}, {"absent": 0}):
        with pytest.raises(sc.InputError, match="absent"):
            sc.NaiveCredalClassifier(**{"absent": "zero"} | settings)
    sparse, dense = sc.NaiveCredalClassifier(absent="zero"), sc.NaiveCredalClassifier()
    for model in (sparse, dense):
        model.learn_one({"a": 1}, "AD")
    before = sparse.to_bytes()
    for refused, cause in (
        (lambda: sparse.merge(dense), "absent"),
        (lambda: dense.with_settings(absent="zero"), "absent"),
        (lambda: sparse.learn_one({"b": 1, "c": float("inf")}, "VD"), "infinite"),
        (lambda: sparse.learn_many([{"b": 1}, {"a": "text"}], ["AD", "VD"]), "numeric"),
    ):
        with pytest.raises(sc.InputError, match=cause):
            refused()
    assert (sparse.to_bytes(), list(sparse.features)) == (before, ["a"])
    assert "absent" not in model_file.decode(dense.to_bytes()).settings


@pytest.mark.skipif(not TABLES.is_dir(), reason="the public tables are not here")
@pytest.mark.filterwarnings("error")
def test_tests_that_were_not_taken_bring_no_notice():
    random = np.random.default_rng(0)
    for path in sorted(TABLES.glob("*.csv")):
        X = pd.read_csv(path).sample(frac=1, random_state=0).head(300)
        y = X.pop("class").tolist()
        for untaken in (0, 0.5, 0.85):
            rows = X.mask(random.random(X.shape) < untaken).to_dict("records")
            records = [{k: v for k, v in x.items() if not pd.isna(v)} for x in rows]
            sc.CalibratedCredalClassifier().learn_many(records, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("codes", [(0, 1), (1, 2), (1, 2, 3)])
def test_a_half_answered_questionnaire_brings_no_notice(codes):
    random = np.random.default_rng(0)
    for questions, answered in ((6, 0.5), (40, 0.15), (40, 0.4), (150, 0.1)):
        X = [
            {q: int(random.choice(codes)) for q in range(questions) if random.random() < answered}
            for _ in range(60)
        ]
        sc.NaiveCredalClassifier().learn_many(X, [0, 1] * 30)


def test_a_description_withholds_a_word_that_few_patients_had():
    X, y = mixed(100)
    model = sc.CalibratedCredalClassifier(absent="zero")
    model.learn_many([*X, {"smithson": 1}], [*y, "AD"])
    assert "smithson" not in str(model.describe(top=None))
    assert "ad3" in str(model.describe(top=None))
