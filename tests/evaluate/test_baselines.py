"""The user's own classifiers in the study."""

import json
import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import compose, ensemble, linear_model, naive_bayes, preprocessing, stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import streamcredal as sc
from streamcredal.errors import InputError
from streamcredal.evaluate import study
from tests.samples import mixed_stream

NUMBERS, TEXTS = ["age", "score"], ["site", "tremor"]


def table(n=300, **options):
    X, y = mixed_stream(n, **options)
    return pd.DataFrame(X), np.array(y)


def by_hand():
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMBERS),
        (MissingIndicator(), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore"), TEXTS),
    )
    return make_pipeline(columns, LogisticRegression())


def test_a_bare_classifier_equals_the_comparison_done_by_hand():
    X, y = table(missing=0.1)
    bare, pipeline = LogisticRegression(), by_hand()
    before = pickle.dumps([bare, pipeline])
    found = study(X, y, baselines={"bare": bare, "own": pipeline}, folds=3, seed=2)
    assert pickle.dumps([bare, pipeline]) == before

    parts, outcomes = np.array_split(np.random.default_rng(2).permutation(300), 3), []
    for k, test in enumerate(parts):
        learn = np.concatenate(parts[:k] + parts[k + 1 :])
        ours = sc.CalibratedCredalClassifier(classes=list(dict.fromkeys(y.tolist())))
        ours.learn_many(X.iloc[learn], y[learn])
        sets = [ours.predict_set_one(x) for x in X.iloc[test].to_dict("records")]
        theirs = by_hand().fit(X.iloc[learn], y[learn])
        part = pd.DataFrame({"y": y[test], "guess": theirs.predict(X.iloc[test])})
        part["single"] = [len(s) == 1 for s in sets]
        part["ours"] = [s == {c} for s, c in zip(sets, y[test], strict=True)]
        confidence = pd.Series(theirs.predict_proba(X.iloc[test]).max(axis=1))
        part["answered"] = confidence.rank(ascending=False, method="first") <= part.single.sum()
        outcomes.append(part)
    all_ = pd.concat(outcomes)
    right, answered = all_.y == all_.guess, all_.single.sum()
    assert 0 < answered < 300

    ours = found.credal["calibrated"]
    assert (ours.single_accuracy.hits, ours.single_accuracy.n) == (all_.ours.sum(), answered)
    for match in ours.against["bare"], ours.against["own"]:
        assert (match.accuracy.hits, match.accuracy.n) == (right[all_.answered].sum(), answered)
        assert match.where_open.hits == right[~all_.single].sum()
        assert match.difference.value == pytest.approx(
            all_.ours.sum() / answered - right[all_.answered].mean()
        )
        assert {c.label: c.named_wrongly.hits for c in match.by_class} == (
            (all_.answered & ~right).groupby(all_.y).sum().to_dict()
        )
    assert found.credal["ncc"].against["bare"].accuracy.n == found.comparison.shares["C1"].n
    assert ["one-hot" in b.preparation for b in found.baselines] == [True, False, False]
    assert found.baselines[0].calibration.log_score == pytest.approx(
        found.baselines[1].calibration.log_score, abs=1e-4
    )


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        Spy.seen, self.classes_ = X, np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


def test_what_a_classifier_is_given():
    X, y = table(missing=0)
    X["grade"] = np.arange(300) % 3
    study(pl.from_pandas(X), y, baselines=make_pipeline(Spy()), groups="site")
    assert isinstance(Spy.seen, pl.DataFrame)
    assert Spy.seen.columns == ["age", "score", "tremor", "grade"]
    study(X, y, baselines=Spy())
    assert list(Spy.seen) == list(X)
    study(X[["age", "grade"]], y, baselines=Spy(), nominal_attributes=["grade"])
    assert Spy.seen.shape == (150, 4)  # codes are not taken for measurements
    assert (Spy.seen[:, -1].mean(), Spy.seen[:, -1].std()) == pytest.approx((0, 1))
    marked = X[["age"]].mask(X.grade == 0, -999)
    study(marked, y, baselines=Spy(), reading=sc.ReadingRules(missing=[-999]))
    assert Spy.seen[:, 1].mean() == pytest.approx(1 / 3, abs=0.1)


def test_scores_ties_and_no_confidence_on_a_table_sorted_by_class():
    X, y = table(600)
    X, y = X.iloc[np.argsort(y)], np.sort(y)
    baselines = [SVC(), RidgeClassifier(), MultinomialNB(), linear_model.LogisticRegression()]
    baselines += [DummyClassifier(), OutputCodeClassifier(RidgeClassifier())]
    found = study(X, y, baselines=baselines, groups=np.arange(600) // 5, folds=2)
    *matches, tied, mute, _ = found.credal["calibrated"].against.values()
    for match, baseline in zip(matches, found.baselines, strict=False):
        assert match.accuracy.value > baseline.accuracy.value + 0.05 > 0.65, baseline.name
    left_open = [c.left_open.value for c in tied.by_class]
    assert max(left_open) - min(left_open) < 0.15
    assert (mute.accuracy, mute.difference, mute.by_class) == (None, None, None)
    assert mute.where_single.value > mute.where_open.value


def test_river_classifiers_are_seeded_and_start_from_nothing():
    X, y = table(classes=("AD", "DLB"), missing=0.1)
    imputer = preprocessing.StatImputer(*((name, stats.Mean()) for name in NUMBERS))
    scaled = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    baselines = {
        "gaps as None": compose.Select(*NUMBERS) | imputer | scaled.clone(),
        "gaps left out": compose.Discard(*TEXTS) | scaled,
        "bagged": ensemble.BaggingClassifier(linear_model.LogisticRegression(), 2),
        "counts": naive_bayes.MultinomialNB(),
        "vote": ensemble.VotingClassifier([naive_bayes.BernoulliNB(), naive_bayes.MultinomialNB()]),
    }
    first = study(X, y, baselines=baselines)
    assert min(baseline.accuracy.value for baseline in first.baselines) > 0.7
    assert baselines["bagged"].seed is None
    assert not scaled["LogisticRegression"].weights
    assert imputer.stats["age"].n == 0
    for _ in range(500):
        baselines["vote"].learn_one({0: 1, 1: 1}, "AD")
    assert study(X, y, baselines=baselines).baselines == first.baselines


@pytest.mark.parametrize("labels", [(1, 0), (False, True), (0.5, 1.5), ("a", 2)])
def test_any_labels_will_do(labels):
    X, y = mixed_stream(200, classes=labels)
    baselines = [DecisionTreeClassifier(max_depth=2), linear_model.LogisticRegression()]
    assert min(b.accuracy.value for b in study(X, y, baselines=baselines).baselines) > 0.7


@pytest.mark.parametrize(
    ("baseline", "cause"),
    [
        (LinearRegression(), "not a scikit-learn or river classifier"),
        (LogisticRegression, r"LogisticRegression\(\)"),
        ("model.pkl", "never opened"),
        ("no_such_module:model", "cannot be loaded"),
        (make_pipeline(LogisticRegression()), "must deal with text and gaps"),
        (FrozenEstimator(DummyClassifier().fit([[0]], ["AD"])), "frozen"),
    ],
)
def test_a_baseline_that_cannot_serve_is_refused_without_quoting_a_value(baseline, cause):
    X, y = table(60)
    with pytest.raises(InputError, match=cause) as refusal:
        study(X.assign(site="Jones"), y, baselines=baseline)
    assert "Jones" not in str(refusal.value)


def test_scikit_learn_is_optional(monkeypatch):
    for name in [name for name in sys.modules if name.partition(".")[0] == "sklearn"]:
        monkeypatch.setitem(sys.modules, name, None)
    X, y = mixed_stream(60)
    assert len(study(X, y, baselines=linear_model.SoftmaxRegression()).baselines) == 2
    with pytest.raises(InputError, match="pip install scikit-learn"):
        study(X, y, baselines="logistic")


def test_the_command_takes_names_and_the_users_module(cli, tmp_path, monkeypatch):
    X, y = table()
    X.assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "ward_models.py").write_text(
        "from sklearn import linear_model, multiclass\n"
        "mute = multiclass.OutputCodeClassifier(linear_model.RidgeClassifier())\n"
        "from tests.evaluate.test_baselines import by_hand\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    command = ["study", "t.csv", "--target", "label", "--odds", "5", "--baseline", "logistic"]
    command += ["--baseline", "ward_models:by_hand", "--baseline", "ward_models:mute"]
    ours = json.loads(cli(*command, "--json"))["credal"]["calibrated"]
    expected = study(X, y, baselines=by_hand(), odds=5).credal["calibrated"]
    assert ours["determinacy"]["hits"] < study(X, y).credal["calibrated"].determinacy.hits
    accuracy = expected.against["LogisticRegression pipeline"].accuracy
    for name in "logistic", "ward_models:by_hand":
        assert ours["against"][name]["accuracy"]["value"] == accuracy.value
    printed = " ".join(cli(*command).split())
    assert printed.index("calibrated credal classifier") < printed.index("NCC")
    assert f"{accuracy.hits:.0f} of {accuracy.n:.0f}" in printed
    assert "ward_models:mute gives no probabilities or scores" in printed
    assert "logistic: gaps filled" in printed
