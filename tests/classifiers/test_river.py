import pytest
from river import checks, compose, datasets, evaluate, metrics, preprocessing, utils

import streamcredal as sc
from tests.samples import mixed_stream, one_by_one


@pytest.mark.parametrize(
    "model",
    [
        sc.NaiveCredalClassifier(),
        sc.NaiveCredalClassifier(coverage=0.9, window=150, alpha=1),
        sc.CalibratedCredalClassifier(),
        sc.CalibratedCredalClassifier(coverage=0.9, window=150, pairs=True),
        sc.NaiveBayes(),
        sc.RobustBayes(max_features=4),
    ],
    ids=str,
)
def test_rivers_checks_pass_with_none_skipped(model):
    assert not model._unit_test_skips()
    names = {check.__name__ for check in checks.yield_checks(model)}
    assert "check_learn_many_matches_learn_one" in names
    checks.check_estimator(model)


def test_sets_come_through_nested_pipelines():
    X, y = mixed_stream(300)
    pipe = compose.Pipeline(
        compose.Discard("id"), compose.Pipeline(compose.Discard("name"), sc.NaiveCredalClassifier())
    )
    named = [{**x, "id": f"p{i}", "name": f"n{i}"} for i, x in enumerate(X)]
    assert one_by_one(sc.SetPredictor(pipe), named, y) == one_by_one(
        sc.NaiveCredalClassifier(), X, y
    )


def test_progressive_validation_equals_a_sequential_run():
    X, y = mixed_stream(500)
    names = ["SetSize", "Determinacy", "SingleAccuracy", "SetAccuracy", "Coverage", "U65", "U80"]
    first, *others = (getattr(sc.metrics, name)() for name in names)
    model = sc.SetPredictor(sc.NaiveCredalClassifier())
    scores = evaluate.progressive_val_score(zip(X, y, strict=True), model, sum(others, first))
    summary = sc.evaluate.sequential(sc.NaiveCredalClassifier(), X, y).tally().summary()
    assert scores.get() == pytest.approx(list(summary.values())[1:8])


def test_delayed_labels_widen_the_sets():
    def mean_size(**timing):
        model = sc.SetPredictor(
            preprocessing.StandardScaler() | sc.NaiveCredalClassifier(classes=[False, True])
        )
        stream = datasets.Phishing().take(400)
        return evaluate.progressive_val_score(stream, model, sc.metrics.SetSize(), **timing).get()

    assert mean_size(delay=100) > mean_size() + 0.1


def test_a_rolling_metric_sees_only_its_window():
    X, y = mixed_stream(400)
    rolling = utils.Rolling(sc.metrics.SetSize, window_size=50)
    model = sc.SetPredictor(sc.NaiveCredalClassifier())
    evaluate.progressive_val_score(zip(X, y, strict=True), model, rolling)
    run = sc.evaluate.sequential(sc.NaiveCredalClassifier(), X, y)
    assert rolling.get() == pytest.approx(run.sizes[-50:].mean())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SetSize", 7 / 4),
        ("Determinacy", 1 / 2),
        ("SingleAccuracy", 1 / 2),
        ("SetAccuracy", 1 / 2),
        ("Coverage", 1 / 2),
        ("DiscountedAccuracy", 1.5 / 4),
        ("U65", 1.65 / 4),
        ("U80", 1.8 / 4),
    ],
)
def test_metrics_of_a_worked_example(name, expected):
    metric = getattr(sc.metrics, name)()
    metric.update("A", frozenset())
    assert (metric.get(), str(metric)) == (None, f"{name}: n/a")
    for answer in ["A", "B", "AB", "BCD"]:
        metric.update("A", frozenset(answer))
    assert metric.get() == pytest.approx(expected)


def test_mixing_up_labels_and_sets_is_refused():
    model = sc.NaiveCredalClassifier()
    with pytest.raises(TypeError, match="SetPredictor"):
        evaluate.progressive_val_score(datasets.Phishing(), model, sc.metrics.U65())
    with pytest.raises(ValueError, match=r"Accuracy\(\) \+ SetSize\(\)"):
        evaluate.progressive_val_score(
            datasets.Phishing(), sc.SetPredictor(model), metrics.Accuracy()
        )
