import pickle

import pytest
from river import (
    active,
    bandit,
    compose,
    drift,
    ensemble,
    evaluate,
    imblearn,
    metrics,
    model_selection,
    multiclass,
    multioutput,
    naive_bayes,
    preprocessing,
)

import streamcredal as sc
from tests.samples import mixed_stream, one_by_one

both_kinds = pytest.mark.parametrize(
    "new", [sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier]
)
X, y = mixed_stream(120, missing=0)
EVEN = dict.fromkeys(sorted(set(y)), 1 / 3)
RENAMED = {"site": "clinic"}


def renamed(x):
    return {RENAMED.get(name, name): value for name, value in x.items()}


def rivals(model):
    return [compose.Select("tremor") | sc.NaiveCredalClassifier(), model]


# Each wrapper that answers with one model, and how to reach that model.
WRAPPERS = [
    (drift.DriftRetrainingClassifier, "model"),
    (lambda m: imblearn.RandomOverSampler(m, EVEN, seed=0), "classifier"),
    (lambda m: imblearn.RandomUnderSampler(m, EVEN, seed=0), "classifier"),
    (lambda m: imblearn.RandomSampler(m, EVEN, seed=0), "classifier"),
    (lambda m: imblearn.HardSamplingClassifier(m, size=10, p=0.2, seed=0), "classifier"),
    (lambda m: active.EntropySampler(m, seed=0), "classifier"),
    (lambda m: model_selection.HoeffdingRaceClassifier(rivals(m)), "best_model"),
    (
        lambda m: model_selection.SuccessiveHalvingClassifier(rivals(m), metrics.Accuracy(), 200),
        "best_model",
    ),
    (
        lambda m: model_selection.BanditClassifier(
            rivals(m), metrics.Accuracy(), bandit.EpsilonGreedy(0.2, burn_in=100, seed=0)
        ),
        "best_model",
    ),
]
POOLS = [
    lambda m: ensemble.BaggingClassifier(m, 3, seed=0),
    lambda m: ensemble.ADWINBaggingClassifier(m, 3, seed=0),
    lambda m: ensemble.LeveragingBaggingClassifier(m, 3, w=2, seed=0),
    lambda m: ensemble.VotingClassifier(rivals(m)),
]


@both_kinds
def test_a_wrapper_gives_its_models_answers_and_is_not_changed_by_being_asked(new):
    for wrap, attribute in WRAPPERS:
        wrapper = wrap(compose.Renamer(RENAMED) | new())
        pipe = compose.Discard("age") | wrapper
        assert one_by_one(sc.SetPredictor(pipe), X, y)[0] == frozenset()
        classifier, before = getattr(wrapper, attribute)[-1], pickle.dumps(pipe)
        assert set(classifier.features) == {"score", "clinic", "tremor"}
        restored = pickle.loads(before)
        for x in X[:10]:
            assert sc.predict_set_one(pipe, x) == classifier.predict_set_one(renamed(x))
            assert sc.predict_set_one(restored, x) == classifier.predict_set_one(renamed(x))
        assert sc.explain_one(pipe, X[0]) == classifier.explain_one(renamed(X[0]))
        few, costs = {"site": "s2"}, {"score": 50}
        assert sc.next_tests(pipe, few, costs) == classifier.next_tests(renamed(few), costs) != []
        assert pickle.dumps(pipe) == before


@both_kinds
def test_an_ensemble_rules_out_only_what_all_its_members_do(new):
    for wrap in POOLS:
        pool = wrap(compose.Discard("age") | new())
        one_by_one(sc.SetPredictor(pool), X, y)
        before = pickle.dumps(pool)
        theirs = [[sc.predict_set_one(member, x) for member in pool] for x in X]
        assert any(len(set(sets)) > 1 for sets in theirs)
        assert [sc.predict_set_one(pool, x) for x in X] == [set().union(*sets) for sets in theirs]
        assert pickle.dumps(pool) == before
        assert sc.SetPredictor(pool).predict_proba_one(X[0]) == pool.predict_proba_one(X[0])
        with pytest.raises(sc.InputError, match="pass one member"):
            sc.explain_one(pool, X[0])
        pool[0] = pool[0].clone()  # as after a drift
        assert {sc.predict_set_one(pool, x) for x in X} == {frozenset(y)}


def test_a_selector_chooses_by_a_set_metric():
    for select in (
        model_selection.HoeffdingRaceClassifier,
        lambda *given: model_selection.SuccessiveHalvingClassifier(*given, budget=200),
        lambda *given: model_selection.BanditClassifier(
            *given, bandit.EpsilonGreedy(0, burn_in=100)
        ),
    ):
        models = [sc.CalibratedCredalClassifier(s=s, classes=EVEN) for s in (1e6, 2)]
        selector = select([*map(sc.SetPredictor, models)], sc.metrics.U65())
        one_by_one(sc.SetPredictor(selector), X, y)
        assert sc.explain_one(selector, X[0]) == models[1].explain_one(X[0])


def test_a_wrapper_that_changes_what_the_sets_mean_is_refused():
    model, other = sc.NaiveCredalClassifier(), naive_bayes.GaussianNB()
    for wrapper in [
        ensemble.AdaBoostClassifier(model),
        ensemble.ADWINBoostingClassifier(model),
        ensemble.BOLEClassifier(model),
        ensemble.SRPClassifier(model),
        ensemble.StackingClassifier([model, model], model),
        multiclass.OneVsOneClassifier(model),
        multiclass.OneVsRestClassifier(model),
        multiclass.OutputCodeClassifier(model, 4),
        multioutput.ClassifierChain(model),
        multioutput.MultiClassEncoder(model),
        multioutput.PerOutputClassifier(model),
        preprocessing.StandardScaler(),
    ]:
        with pytest.raises(sc.InputError, match=f"{type(wrapper).__name__} does not predict sets"):
            sc.predict_set_one(compose.Discard("id") | wrapper, {})
    for mixed in (ensemble.VotingClassifier, model_selection.HoeffdingRaceClassifier):
        with pytest.raises(sc.InputError, match="GaussianNB does not predict sets"):
            sc.predict_set_one(mixed([model, other]), {})


@both_kinds
def test_a_pipeline_is_debugged_and_saving_it_says_what_to_do(new, tmp_path):
    model = new()
    pipe = compose.Renamer(RENAMED) | model
    one_by_one(sc.SetPredictor(pipe), X, y)
    explanation = str(model.explain_one(renamed(X[0])))
    assert explanation in pipe.debug_one(X[0])
    assert explanation == sc.SetPredictor(pipe).debug_one(X[0])
    with pytest.raises(sc.InputError, match=r"Pipeline around it.*pickle\.dump"):
        sc.save(pipe, tmp_path / "model")
    assert not list(tmp_path.iterdir())
    sc.save(model, tmp_path / "model")
    assert sc.load(tmp_path / "model").n_learnt == len(y)


@both_kinds
def test_point_and_set_metrics_together_are_what_they_are_apart(new):
    def scores(model, metric):
        with compose.learn_during_predict():
            stream = zip(X, y, strict=True)
            return evaluate.progressive_val_score(stream, model, metric, delay=5).get()

    def pipe():
        scaled = compose.Select("age", "score") | preprocessing.StandardScaler()
        return scaled | new(classes=EVEN, coverage=0.9)

    points = [metrics.Accuracy(), metrics.MacroF1(), metrics.CrossEntropy()]
    apart = [scores(pipe(), metric.clone()) for metric in points]
    apart.append(scores(sc.SetPredictor(pipe()), sc.metrics.SetSize()))
    together = points[0] + points[1] + points[2] + sc.metrics.SetSize()
    assert scores(sc.SetPredictor(pipe()), together) == pytest.approx(apart)


@both_kinds
def test_a_late_label_is_judged_by_its_set_through_a_wrapper(new):
    def accounts(wrap):
        model = new(classes=EVEN, coverage=0.9)
        stream, predictor = zip(X, y, strict=True), sc.SetPredictor(wrap(model))
        evaluate.progressive_val_score(stream, predictor, sc.metrics.SetSize(), delay=30)
        return model.account

    assert accounts(active.EntropySampler) == accounts(lambda model: model)
    assert accounts(lambda m: model_selection.HoeffdingRaceClassifier([m, m.clone()])) != accounts(
        lambda model: model
    )


@both_kinds
def test_a_weight_reaches_the_classifier_or_is_refused(new):
    model = new(classes=EVEN, coverage=0.9)
    predictor = sc.SetPredictor(compose.Discard("id") | drift.DriftRetrainingClassifier(model))
    stream = [(x, label, {"w": 3}) for x, label in zip(X[:10], y, strict=False)]
    evaluate.progressive_val_score(stream, predictor, sc.metrics.SetSize())
    predictor.learn_one(X[10], y[10], w=2)
    assert model.n_learnt == 32
    voting = sc.SetPredictor(compose.Discard("id") | ensemble.VotingClassifier(rivals(model)))
    with pytest.raises(sc.InputError, match="cannot pass on a weight"):
        voting.learn_one(X[0], y[0], w=2)
