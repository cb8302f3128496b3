import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import streamcredal as sc
from streamcredal.classifiers.recipes import defaults_of
from streamcredal.sklearn import (
    CredalClassifier,
    coverage_scorer,
    model_of,
    predict_set,
    records_of,
    u65_scorer,
)
from tests.samples import CREDAL_KINDS, mixed_stream

both_kinds = pytest.mark.parametrize("kind", CREDAL_KINDS)
RECORDS, LABELS = mixed_stream(300)
X, y = pd.DataFrame(RECORDS), np.array(LABELS)


def answers(fitted, table=X):
    return fitted.predict_proba(table).tolist(), fitted.predict_set(table).tolist()


@both_kinds
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass_and_every_setting_is_offered(kind):
    estimator = CredalClassifier(kind)
    estimator_checks.check_estimator(estimator)
    estimator_checks.check_dataframe_column_names_consistency("CredalClassifier", estimator)
    # The labels give the classes, and a table has no absent keys.
    assert defaults_of(kind).keys() - estimator.get_params().keys() <= {"classes", "absent"}


@both_kinds
def test_fit_ignores_order_and_container_and_weights_are_repeats(kind):
    expected = answers(CredalClassifier(kind).fit(X, y))
    by_class = y.argsort()
    assert answers(CredalClassifier(kind).fit(X.iloc[by_class], y[by_class])) == expected
    for table in (
        pl.DataFrame(RECORDS),
        X.to_numpy(),
        X.to_numpy().tolist(),
        X.convert_dtypes(),
        X.set_axis([7, 5, 3, 1], axis=1),
        X.assign(tremor=X["tremor"].map({"yes": True, "no": False})),
    ):
        assert answers(CredalClassifier(kind).fit(table, pd.Series(y)), table) == expected

    categories = X.astype({"site": "category"})
    fitted = CredalClassifier(kind).fit(categories, y)
    assert fitted.predict_proba(categories) == pytest.approx(np.array(expected[0]))

    weights = np.arange(len(y)) % 4
    odd = X.assign(site=X["site"].mask(weights == 0, "only in rows of no weight"))
    weighted = CredalClassifier(kind).fit(odd, np.where(weights, y, "other"), weights)
    rows = np.arange(len(y)).repeat(weights)[::-1]
    assert answers(weighted) == answers(CredalClassifier(kind).fit(X.iloc[rows], y[rows]))


@both_kinds
def test_partial_fit_is_the_river_classifier_and_a_window_keeps_the_last_rows(kind):
    fitted = CredalClassifier(kind, s=3)
    fitted.partial_fit(X[:100], y[:100], classes=["VD", "AD", "DLB"])
    with pytest.raises(sc.InputError, match="not one of the classes"):
        fitted.partial_fit(X[:2], ["AD", "?"])
    fitted.partial_fit(X[100:], y[100:], sample_weight=2)
    model = type(fitted.model_)(s=3, classes=["AD", "DLB", "VD"])
    for row in [*range(100), *np.arange(100, 300).repeat(2)]:
        model.learn_one(RECORDS[row], LABELS[row])
    assert fitted.predict_proba(X) == pytest.approx(model.predict_proba_many(X).to_numpy())
    assert (fitted.predict_set(X) == model.predict_set_many(X).to_numpy()).all()
    assert fitted.predict(X).tolist() == model.predict_many(X).tolist()

    windowed = CredalClassifier(kind, window=50).fit(X, np.sort(y))
    assert set(windowed.predict(X)) == {"VD"}


@both_kinds
def test_settings_take_effect_and_survive_pickling(kind):
    noise = np.random.default_rng(0).permutation(y)
    for stop in range(30, 300, 30):  # some of these end with a debt of coverage
        fitted = CredalClassifier(kind, coverage=0.9).fit(X[:stop], noise[:stop])
        assert answers(pickle.loads(pickle.dumps(fitted))) == answers(fitted)
    plain, costly = (CredalClassifier(kind, costs=c).fit(X, y) for c in (None, {"DLB": 20}))
    assert (costly.predict(X) == "DLB").sum() > 1.3 * (plain.predict(X) == "DLB").sum()

    coded = X.assign(ward=pd.Categorical(np.arange(300) % 3), id=pd.Categorical(range(300)))
    reading = sc.ReadingRules(ignore=["id"])
    model = CredalClassifier(kind, nominal_attributes=["age"], reading=reading).fit(coded, y).model_
    assert [name for name, values in model.features.items() if values is None] == ["score"]
    assert "id" not in model.features


@both_kinds
def test_sets_scores_and_the_model_come_through_a_search_of_a_pipeline(kind, tmp_path):
    scale = make_column_transformer((StandardScaler(), ["age"]), remainder="passthrough")
    inner = make_pipeline("passthrough", CredalClassifier(kind))
    pipe = make_pipeline(scale.set_output(transform="pandas"), inner)
    grid = {"pipeline__credalclassifier__s": [1e6, 1]}
    search = GridSearchCV(pipe, grid, scoring=u65_scorer, cv=2, error_score="raise").fit(X, y)
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(1.6 / 3 - 0.6 / 9)
    model, sets = model_of(search), predict_set(search, X)
    assert (model.s, sets.dtype, sets.shape) == (1, bool, (300, 3))

    model.save(tmp_path / "model")
    loaded, u65, coverage = sc.load(tmp_path / "model"), sc.metrics.U65(), sc.metrics.Coverage()
    weights = np.linspace(0, 1, 300)
    for x, label, row, w in zip(records_of(search, X), y, sets, weights, strict=True):
        assert loaded.predict_set_one(x) == set(search.classes_[row])
        (u65 + coverage).update(label, loaded.predict_set_one(x), w)
    assert u65_scorer(search, X, y, weights) == pytest.approx(u65.get())
    assert coverage_scorer(search, X, y, weights) == pytest.approx(coverage.get())
    assert coverage_scorer(search, X, ["unheard of"] * 300) == 0

    scoring = {"u65": u65_scorer, "coverage": coverage_scorer, "accuracy": "accuracy"}
    scores = cross_validate(pipe, X, y, scoring=scoring, cv=2, error_score="raise")
    assert (scores["test_coverage"] > scores["test_accuracy"]).all()
    weighted = GridSearchCV(CredalClassifier(kind), {"s": [1]}, scoring=scoring, refit="u65", cv=2)
    assert weighted.fit(X, y, sample_weight=np.arange(300) % 2 + 1).best_score_ > 0.6
    assert cross_val_score(CredalClassifier(kind), X, y, cv=2).min() > 0.6


@pytest.mark.parametrize(
    ("settings", "changes", "message"),
    [
        ({}, {"sample_weight": np.full(300, 0.5)}, "fractional.*costs="),
        ({}, {"sample_weight": np.full(300, -1)}, "negative"),
        ({}, {"sample_weight": np.full(300, np.inf)}, "the limit"),
        ({}, {"y": [np.nan, *y[1:]]}, "missing label"),
        ({}, {"y": y[1:]}, "X has 300 rows, but y has 299"),
        ({}, {"X": X["site"].to_numpy()}, "^X must be a table[^0-9]*$"),
        ({}, {"X": X.assign(age=np.inf)}, "'age' has an infinite value"),
        ({"classifier": "forest"}, {}, "'calibrated', 'ncc'"),
        ({"alpha": 1}, {}, "'calibrated' has no setting alpha"),
        ({"nominal_attributes": ["sight"]}, {}, "'sight', which is not one of the features"),
    ],
)
def test_a_refused_fit_names_its_cause_and_leaves_no_model(settings, changes, message):
    fitted = CredalClassifier().fit(X, y).set_params(**settings)
    with pytest.raises(sc.InputError, match=message):
        fitted.fit(**{"X": X, "y": y} | changes)
    with pytest.raises(NotFittedError):
        predict_set(fitted, X)


def test_another_classifier_has_no_sets():
    with pytest.raises(sc.InputError, match="LogisticRegression does not predict sets"):
        predict_set(make_pipeline(LogisticRegression()).fit([[0], [1]], [0, 1]), [[0]])


def test_scikit_learn_is_optional():
    code = (
        "import sys; sys.modules['sklearn'] = None\n"
        "from streamcredal import *\n"
        "print(predict_set_one(CalibratedCredalClassifier(), {}))\n"
        "import streamcredal.sklearn"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.stdout == "frozenset()\n"
    assert done.stderr.endswith("pip install 'streamcredal[sklearn]'\n")
