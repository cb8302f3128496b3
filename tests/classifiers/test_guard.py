"""The guard, in both credal classifiers. All data but the real tables is synthetic."""

import math

import numpy as np
import pandas as pd
import pytest

import streamcredal as sc
from benchmarks.real_tables import CODED, load, orders
from streamcredal.classifiers.interface import Wanted
from streamcredal.classifiers.recipes import class_of, from_bytes
from streamcredal.cli import main
from tests.samples import CREDAL_KINDS, mixed_stream, one_by_one, shared

LABS = ["TSH", "T3", "TT4", "T4U", "FTI"]


@pytest.fixture(params=CREDAL_KINDS)
def make(request):
    return class_of(request.param)


def diabetes(n, seed=0):
    random = np.random.default_rng(seed)
    sick = random.random(n) < 0.33
    glucose = np.clip(random.normal(110 + 35 * sick, 24), 56, 199).round()
    return pd.DataFrame({"glu": glucose, "bmi": random.normal(31 + 3 * sick, 6)}), sick


@pytest.mark.parametrize("learning", [True, False])
def test_the_sick_are_not_called_healthy_for_want_of_their_labs(make, learning):
    X, y, _ = load("hypothyroid", shared("data"))
    X.loc[2000:, LABS] = np.nan
    labels = [*y[:2000], *(y[2000:] if learning else [None] * len(y[2000:]))]

    def called_healthy(model):
        sets = sc.evaluate.sequential(model, X, labels).label_sets()
        return sum(s == {"negative"} != {c} for s, c in zip(sets[2000:], y[2000:], strict=True))

    assert called_healthy(make()) <= 2 < 50 < called_healthy(make(guarded=False))


@pytest.mark.kernel
@pytest.mark.parametrize("x", [{}, {"Glucose": 180}, {"glu": None}, {"glu": 1e9}, {"ward": "new"}])
def test_a_record_with_no_usable_feature_gets_all_classes(make, x):
    X, sick = diabetes(200)
    model = make()
    model.learn_many(X.assign(ward="old"), sick & (X.glu > 150))
    assert model.predict_set_one(x) == {False, True}
    assert model.explain_one(x).reasons[0].cause == "no_usable_feature"


def test_the_nccs_guard_is_the_divergence_of_the_missing_test():
    def answer(unrelated):
        model = sc.NaiveCredalClassifier()
        model.learn_many([{"sign": "u", "test": "low"}] * 300, ["well"] * 300)
        tests = ["low"] * unrelated + ["high"] * (30 - unrelated)
        model.learn_many([{"sign": "u", "test": test} for test in tests], ["sick"] * 30)
        model.rediscretize()
        high = (30 - unrelated + 0.5) / 331
        sick, well = (30 - unrelated + high) / 31, high / 301
        stake = sick * math.log(sick / well) + (1 - sick) * math.log((1 - sick) / (1 - well))
        return model.predict_set_one({"sign": "u"}), stake >= math.log(300 / 31)

    kept = [("sick" in labels, expected) for labels, expected in map(answer, range(30))]
    assert set(kept) == {(True, True), (False, False)}


def test_a_number_in_another_unit_counts_as_missing_and_is_named(make):
    model = make()
    model.learn_many(*diabetes(200))
    X, _ = diabetes(300, seed=1)
    wrong = X.assign(glu=X.glu / 18)
    assert model.predict_set_many(wrong).equals(model.predict_set_many(X[["bmi"]]))
    assert model.run(model.encode(wrong), Wanted.REPLIES).out_of_range.sum(axis=0).tolist() == [
        300,
        0,
    ]
    why = from_bytes(model.to_bytes()).explain_one({"glu": 9.5, "bmi": 30})
    assert why.out_of_range == ["glu"]
    assert "far outside those learnt, which counts as missing (glu)" in str(why)
    assert make(guarded=False).explain_one({"glu": 9.5}).out_of_range == []


def test_a_new_unit_stays_out_of_range_until_there_is_enough_of_it_to_learn(make):
    (X, sick), model = diabetes(1500), make()
    X.loc[200:, "glu"] /= 18
    flagged = model.run(model.encode(X, sick), Wanted.REPLIES).out_of_range[:, 0]
    assert flagged[200:400].all()
    assert not flagged[600:].any()
    assert model.predict_set_one({"glu": 10.5, "bmi": 36}) == {True}


def test_a_rare_class_with_extreme_values_is_not_out_of_range(make):
    y = np.arange(1000) % 50 == 7
    X, model = (
        pd.DataFrame({"tsh": np.random.default_rng(0).normal(2, 0.3, 1000) * (1 + 99 * y)}),
        make(),
    )
    model.learn_many(X, y)
    assert model.predict_set_one({"tsh": 210}) == {True}


def test_few_of_the_real_tables_own_records_are_flagged(make):
    flagged = records = 0
    for name in CODED:
        X, y, known = load(name, shared("data"))
        for position, order in enumerate([(X, y), *orders(X, y, range(2))]):
            model = make(**known)
            far = model.run(model.encode(*order), Wanted.REPLIES).out_of_range[200:].any(axis=1)
            assert position or far.mean() < 0.005
            flagged, records = flagged + far.sum(), records + len(far)
    assert flagged < 0.001 * records


def drifting(factor, offset):
    random, n = np.random.default_rng(0), 130_000
    y = random.integers(2, size=n)
    since = np.clip(np.arange(n) - 99_999, 0, None)
    return pd.DataFrame({"v": (random.normal(size=n) + 3 * y + offset) * factor(since)}), y


@pytest.mark.parametrize("offset", [0, 10, 100])
@pytest.mark.parametrize("jump", [1000, 0.001])
def test_coverage_holds_through_a_thousandfold_jump_and_single_answers_return(make, jump, offset):
    run = sc.evaluate.sequential(make(), *drifting(lambda since: np.where(since, jump, 1), offset))
    assert run.covered[100_000:].reshape(-1, 1000).mean(axis=1).min() >= 0.88
    assert run.covered[100_000:100_500].mean() >= 0.88
    assert run.tally(slice(101_000, 105_000)).determinacy > 0.8


@pytest.mark.parametrize("ramp", [lambda t: 1 + t / 30, lambda t: 1000 ** (t / 30_000)])
def test_coverage_holds_through_a_ramp(make, ramp):
    X, y = drifting(ramp, 10)
    guarded = sc.evaluate.sequential(make(), X, y)
    assert guarded.tally(slice(100_000, None)).coverage >= 0.88


def test_a_feature_that_starts_to_mislead_is_set_aside_until_it_stops(make):
    y = np.random.default_rng(0).random(9000) < 0.5
    swapped = (np.arange(9000) >= 8000) & (np.arange(9000) < 8300)
    X, model = pd.DataFrame({"test": np.where(y ^ swapped, "high", "low")}), make()
    answers = model.run(model.encode(X, y), Wanted.REPLIES)
    assert answers.drifted[8020:8300].mean() > 0.9
    assert not answers.drifted[:8000].any()
    assert not answers.drifted[8400:].any()


def test_after_a_recut_the_nccs_guard_depends_on_the_counts_alone():
    X, y = mixed_stream(3000, missing=0.3)
    X[2000:] = [x | {"age": 1000 * x["age"]} if x["age"] else x for x in X[2000:]]
    whole, merged = sc.NaiveCredalClassifier(), sc.NaiveCredalClassifier()
    whole.learn_many(X, y)
    whole.rediscretize()
    for worker in range(3):
        part = sc.NaiveCredalClassifier()
        part.learn_many(X[worker::3], y[worker::3])
        merged.merge(part)
    asked, unlabelled = [*X, {"score": 1e4, "site": "s0"}], [None] * 3001
    answers = one_by_one(whole, asked, unlabelled)
    assert one_by_one(merged, asked, unlabelled) == answers
    assert one_by_one(whole.with_settings(guarded=False), asked, unlabelled) != answers


def test_run_and_the_replies_name_what_is_out_of_range(tmp_path, capfd):
    X, sick = diabetes(260)
    X.loc[250:, "glu"] /= 18
    X.assign(dx=sick).to_csv(tmp_path / "t.csv", index=False)
    main(
        [
            "run",
            str(tmp_path / "t.csv"),
            "--target",
            "dx",
            "--predictions",
            str(tmp_path / "p.jsonl"),
        ]
    )
    assert "check their unit: 'glu' in 10." in capfd.readouterr().err
    assert (tmp_path / "p.jsonl").read_text().count('"out_of_range":["glu"]') == 10
