"""Keeping a patient's visits on one side of a split, and intervals that know of them."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from streamcredal import load
from streamcredal.errors import InputError
from streamcredal.evaluate import study
from streamcredal.evaluate.splits import draw_splits
from streamcredal.evaluate.statistics import Cases, Share


def visits(patients=60, each=5):
    """Synthetic visits whose features identify the patient and say nothing of the class."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(patients, 3)), columns=list("abc"))
    X["patient"] = 10**17 + np.arange(patients)  # these would be merged as floats
    X["label"] = np.resize(["ill", "well"], patients)
    X = X.loc[X.index.repeat(each)]
    return X, X.pop("label").to_numpy()


def test_groups_stop_a_leak_and_widen_the_intervals():
    X, y = visits()
    options = {"baselines": KNeighborsClassifier(1), "folds": 5}
    assert study(X[["a", "b", "c"]], y, **options).baselines[0].accuracy.value > 0.95
    found = study(X, y, groups="patient", **options)
    accuracy = found.baselines[0].accuracy
    assert accuracy.value < 0.75
    assert (found.groups, accuracy.n, list(found.missing_shares)) == (60, 300, ["a", "b", "c"])
    by_patient = Share.of(accuracy.hits / 5, 60)
    assert (accuracy.low, accuracy.high) == pytest.approx((by_patient.low, by_patient.high))
    assert study(X, y, groups=X.patient, **options).to_dict() == found.to_dict()
    for name in ("patient", "Subject No.", "id"):  # these need not be named
        unasked = study(X.rename(columns={"patient": name}), y, **options)
        assert (unasked.groups, unasked.baselines[0].accuracy) == (60, accuracy)
    assert study(X.assign(patient=y == "ill"), y).groups is None


def test_every_group_is_tested_once_and_a_rare_class_is_spread():
    groups = np.random.default_rng(0).integers(30, size=400)
    labels = np.where(groups < 3, 2, groups % 2)
    splits = list(draw_splits(np.arange(400), labels, groups, 3, 2, seed=0))
    for learn, test in splits:
        assert not set(groups[learn]) & set(groups[test])
        assert (len(learn) + len(test), set(labels[test])) == (400, {0, 1, 2})
    assert sorted(np.concatenate([test for _, test in splits[:3]])) == list(range(400))
    assert set(splits[0].test) != set(splits[3].test)


@pytest.mark.parametrize(("each", "repeats"), [(1, 1), (1, 4), (6, 1)])
def test_the_paired_interval_holds_the_true_difference_95_times_in_100(each, repeats):
    random, held = np.random.default_rng(0), []
    units = np.tile(np.repeat(np.arange(300), each), repeats)
    rows = np.tile(np.arange(300 * each), repeats)
    cases = Cases(units, rows, units if each > 1 else None, repeats)
    for _ in range(400):
        ease = random.random(300)
        first, second = ease < 0.8, np.where(random.random(300) < 0.5, ease, random.random(300))
        answered = (random.random(300) < 0.7)[units]
        found = cases.difference((first[units], answered), ((second < 0.7)[units], answered))
        held.append(found.low < 0.1 < found.high)
    assert 0.93 <= np.mean(held) <= 0.985


def test_agreeing_on_a_few_cases_does_not_prove_two_classifiers_equal():
    everyone = np.ones(10, np.bool_), np.ones(10, np.bool_)
    found = Cases(np.zeros(10, int), np.arange(10)).difference(everyone, everyone)
    assert (found.value, found.high > 0.25) == (0, True)


def test_awkward_groups():
    X, y = visits()
    X, sites = X.drop(columns="patient"), np.arange(300) // 100
    found = study(X, y, groups=[None, "NA", np.nan, *sites[3:]], folds=3)
    assert (found.records, found.groups) == (297, 3)
    assert "left out (3 of 300)" in found.notes[0]
    assert "Only 3 groups" in found.notes[1]

    rare = np.where(np.arange(300) < 20, "rare", y)
    found = study(X, rare, groups=sites, folds=3, baselines="logistic")
    assert "one group, or in few: rare." in found.notes[0]
    outcomes = found.credal["calibrated"].against["logistic"].by_class[0]
    assert (outcomes.label, outcomes.named_rightly.hits, outcomes.left_open.n) == ("rare", 0, 20)

    for groups, cause in [
        (sites, "use 3 folds"),
        ([None] * 300, "no labelled row has a group"),
        (sites[1:], "groups has 299"),
        ("ward", "not a column"),
        (np.where(y == "ill", -1, np.arange(300)), "only one class to learn"),
    ]:
        with pytest.raises(InputError, match=cause):
            study(X, y, groups=groups, folds=5)


def test_the_command_groups_by_a_column_or_by_ids_that_repeat(cli, tmp_path):
    X, y = visits()
    X = X.assign(patient="P" + X.patient.astype(str), ID=[f"v{n}" for n in range(300)])
    X.assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    command = ["study", tmp_path / "t.csv", "--target", "label", "--json"]
    expected = study(X.drop(columns="ID"), y, groups="patient").to_dict()
    for flags in "--group Patient", "--group patient --id ID", "--id patient --ignore ID", "":
        printed = cli(*command, *flags.split())
        found = json.loads(printed)
        assert (found["groups"], list(found["missing_shares"])) == (60, ["a", "b", "c"])
        assert found["shares"] == expected["shares"]
        assert "P1000" not in printed
    assert "Ids repeat" in found["notes"][0]
    assert json.loads(cli(*command, "--ignore", "patient"))["groups"] is None
    cli("run", tmp_path / "t.csv", "--target", "label", "--save", tmp_path / "model")
    assert list(load(tmp_path / "model").features) == ["a", "b", "c"]
    assert load(tmp_path / "model").rules.id == "ID"
    assert "--group 'ward' is not a column" in cli(*command, "--group", "ward", fails=True)
    assert "the target" in cli(*command, "--group", "label", fails=True)
