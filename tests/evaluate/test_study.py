import json
import re
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, ttest_ind
from sklearn.metrics import brier_score_loss, log_loss

import streamcredal as sc
from streamcredal.evaluate.comparison import HeldOut, compare
from streamcredal.evaluate.statistics import Cases, Share, p_greater, separate_difference
from tests.samples import mixed_stream


def test_the_papers_table_5_yields_its_table_6_and_its_accuracy():
    table_5 = np.array([[318, 3, 1, 0], [0, 34, 0, 0], [0, 2, 25, 8], [4, 0, 7, 18]])
    actual, named = (np.repeat(index.ravel(), table_5.ravel()) for index in np.indices((4, 4)))
    run = sc.evaluate.Run(["AD", "CBS", "DLB", "VD"], np.eye(4, dtype=bool)[named], actual)
    found = compare(HeldOut(run, run, named, {}, Cases(actual, np.arange(420))))
    assert found.confusion == table_5.tolist()
    c1 = found.shares["C1"]
    assert (c1.value, c1.margin) == pytest.approx((0.9405, 0.0231), abs=5e-5)
    table_6 = [round(100 * share.value, 2) for _, _, share in found.differentiation]
    assert table_6 == [99.15, 99.71, 98.82, 96.72, 100.00, 74.14]


def test_the_t_test_is_the_papers_and_scipys():
    p = p_greater(Share.of(395, 420), Share.of(491, 547))  # C1 against N in its table 3
    assert p == pytest.approx(6.9e-3, abs=5e-5)
    samples = np.arange(420) < 395, np.arange(547) < 491
    assert p == pytest.approx(
        ttest_ind(
            *np.array(samples, object).tolist(), equal_var=False, alternative="greater"
        ).pvalue
    )
    assert p_greater(Share.of(5, 5), Share.of(0, 0)) is None


def test_the_study_equals_the_protocol_done_by_hand():
    X, y = mixed_stream(401, missing=0.1)
    found, (X, y) = sc.evaluate.study(X, y, seed=3), (pd.DataFrame(X), np.array(y))
    learn, test = np.array_split(np.random.default_rng(3).permutation(401), 2)
    classes, truth = sorted(set(y)), y[test]
    ncc, bayes, roc = (
        kind(classes=classes, warm_up=0)
        for kind in (
            partial(sc.NaiveCredalClassifier, guarded=False),
            sc.NaiveBayes,
            sc.RobustBayes,
        )
    )
    for model in (ncc, bayes, roc):
        model.learn_many(X.iloc[learn], y[learn])
        model.rediscretize()
    rows = X.iloc[test].to_dict("records")
    cases = [
        (ncc.predict_set_one(x), bayes.predict_one(x), c) for x, c in zip(rows, truth, strict=True)
    ]
    doubtful = [case for case in cases if len(case[0]) > 1]
    expected = {
        "C1": [c in s for s, _, c in cases if len(s) == 1],
        "Cs": [c in s for s, _, c in doubtful],
        "N": [guess == c for _, guess, c in cases],
        "Ns": [guess == c for _, guess, c in doubtful],
        "Rs": [1 / len(s) for s, _, c in doubtful if c in s],
        "S": [len(s) > 1 for s, _, _ in cases],
        "dumb": [c in s for s, _, _ in doubtful for _, _, c in doubtful],
    }
    comparison = found.comparison
    assert {k: s.value for k, s in comparison.shares.items()} == pytest.approx(
        {k: np.mean(v) for k, v in expected.items()}
    )
    singles = [(len(ncc.predict_set_one(x)) == 1, len(roc.predict_set_one(x)) == 1) for x in rows]
    assert all(
        c.cases == singles.count((c.ncc_determinate, c.roc_determinate))
        for c in comparison.partition
    )
    probabilities, plain = bayes.predict_proba_many(X.iloc[test]), comparison.calibration[0]
    assert plain.log_score == pytest.approx(log_loss(truth, probabilities))
    assert plain.brier_score == pytest.approx(brier_score_loss(truth, probabilities))
    assert found.missing_shares == pytest.approx(X.isna().mean().to_dict())


def test_repeats_do_not_narrow_the_intervals():
    X, y = mixed_stream(300)
    study = sc.evaluate.study(X, y, folds=5, repeats=4)
    found, calibrated = study.comparison, study.credal["calibrated"]
    assert found.shares["N"].n == calibrated.determinacy.n == study.tested == 300
    assert sum(cell.cases for cell in found.partition) == 300
    assert np.sum(found.confusion) == found.shares["C1"].n
    assert np.trace(found.confusion) == found.shares["C1"].hits
    assert {c.label: c.left_open.n for c in calibrated.by_class} == Counter(y)


@pytest.mark.parametrize(("hits", "cases"), [(0, 1), (3, 3), (0, 7), (1, 4), (395, 420)])
def test_intervals_are_wilsons(hits, cases):
    share = Share.of(hits, cases)
    assert (share.low, share.high) == pytest.approx(
        binomtest(hits, cases).proportion_ci(method="wilson")
    )
    assert (share.hits, share.n) == (hits, cases)


def test_the_difference_of_separate_shares_is_newcombes():
    found = separate_difference(Share.of(56, 70), Share.of(48, 80))  # his example (a), of 1998
    assert (found.low, found.high) == pytest.approx((0.0524, 0.3339), abs=5e-5)


def test_what_cannot_be_measured_is_a_dash_and_an_empty_column_is_listed(cli, tmp_path):
    (tmp_path / "t.arff").write_text(
        "@relation t\n@attribute sign {p,q}\n@attribute lab numeric\n"
        "@attribute label {A,B,rare}\n@data\n" + "p,?,A\nq,?,B\n" * 40 + "?,?,rare\n"
    )
    command = ["study", tmp_path / "t.arff", "--target", "label", "--alpha", "1"]
    found, printed = json.loads(cli(*command, "--json")), cli(*command)
    pairs = {(a, b): share["value"] for a, b, share in found["differentiation"]}
    assert pairs == {("A", "B"): 1, ("A", "rare"): None, ("B", "rare"): None}
    assert found["missing_shares"] == {"sign": 1 / 81, "lab": 1}
    assert found["shares"]["C1"]["margin"] == 0  # the paper's
    assert re.search(r"A / B +100.0% \(91.\d to 100.0\) +(39|40)\b", printed)
    assert re.search(r"A / rare +– +0\b", printed)
    assert re.search(r"lab +100.0%", printed)


def test_copies_of_a_feature_overshoot_and_the_exponent_mends_it():
    X, y = mixed_stream(3000)
    copies = [dict.fromkeys("abcde", x["site"]) for x in X]
    plain, tempered = sc.evaluate.study(copies, y, exponent=0.2).comparison.calibration
    claimed, right = plain.reliability[-1]
    assert claimed > right.value + right.margin
    assert tempered.log_score < plain.log_score


def test_the_command_prints_text_json_and_a_page(cli, tmp_path):
    X, y = mixed_stream(300, classes=("<script>alert(1)</script>", "[red]B", "C"))
    pd.DataFrame(X).assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    command = ["study", tmp_path / "t.csv", "--target", "label"]
    printed = cli(*command, "--report", tmp_path / "r.html")
    expected = sc.evaluate.study(
        X, y, classes=sorted(set(y)), nominal_attributes=["site", "tremor"]
    )
    page = (tmp_path / "r.html").read_text()
    c1 = f"{expected.comparison.shares['C1'].value:.1%}"
    assert re.search(rf"C1\b.* {c1}", printed)
    assert "[red]B" in printed
    assert c1 in page
    assert (page.count("<svg"), page.count("<script"), page.count("<img")) == (3, 0, 0)
    found = json.loads(cli(*command, "--json"))
    opening = " ".join(["Study of “label” in t.csv", *found.pop("verdict")])
    assert " ".join(printed.split()).startswith(opening)
    assert found == json.loads(json.dumps(expected.to_dict()))


def test_a_test_that_gave_a_bound_is_not_counted_as_one_to_order(cli, tmp_path):
    random = np.random.default_rng(0)
    ill = random.random(400) < 0.5
    labs = {"crp": 9 + 3.0 * ill, "scan": 9 + 1.5 * ill, "age": 60.0 + 0 * ill}
    X = pd.DataFrame({k: (v + random.normal(size=400)).round(2) for k, v in labs.items()})
    X.loc[::3, ["crp", "scan"]] = np.nan
    y = np.where(ill, "ill", "well")
    lacking = sc.evaluate.study(X, y, orders=1).next_tests
    assert [test.feature for test in lacking] == ["crp"]

    X["crp"] = X["crp"].astype(object).where(X["crp"].notna(), "<5")
    X["never"] = "<1"  # and so no feature of the model
    found = sc.evaluate.study(X, y, orders=1).to_dict()["next_tests"]
    assert [(test["feature"], test["cases"]) for test in found] == [("scan", lacking[0].cases)]
    X.assign(dx=y).to_csv(tmp_path / "t.csv", index=False)
    printed = cli("study", tmp_path / "t.csv", "--target", "dx", "--orders", 1, "--json")
    assert json.loads(printed)["next_tests"] == found
