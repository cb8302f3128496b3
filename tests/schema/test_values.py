import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import streamcredal as sc
from tests.samples import mixed_stream

MISSING = [None, math.nan, np.float32("nan"), pd.NA, "", "  ", "?", "NA", "N/A", "NaN", " null "]
MISSING += [".", ".b", "._", "<NA>", "#VALUE!", pd.NaT]


@pytest.fixture
def model():
    model = sc.NaiveCredalClassifier(
        classes=["AD", "DLB", "VD"], nominal_attributes={"tremor": ["yes", "no"]}
    )
    model.learn_many(*mixed_stream(60))
    return model


@pytest.mark.parametrize("missing", MISSING, ids=repr)
def test_a_missing_value_raises_only_the_upper_count(missing):
    model = sc.NaiveCredalClassifier()
    model.learn_one({"site": missing, "age": missing}, "A")
    model.learn_one({"site": "none", "age": 70}, "A")
    model.learn_one({"site": missing, "age": missing}, "A")
    model.learn_one({}, "A")
    assert model.count_bounds("site", "none") == model.count_bounds("age", 70) == {"A": (1, 4)}


def test_a_declared_value_is_never_missing():
    model = sc.NaiveCredalClassifier(nominal_attributes={"region": ["NA", "EU"]})
    model.learn_one({"region": "NA"}, "A")
    model.learn_many(pd.DataFrame({"region": ["NA", "?"]}), ["A", "A"])
    assert model.count_bounds("region", "NA") == {"A": (2, 3)}


def test_spellings_of_one_nominal_value():
    model = sc.NaiveCredalClassifier(nominal_attributes=["grade"])
    for value in [1, 1.0, "1", " 1 ", np.int8(1), Decimal("1.0"), "001", "é", "e\u0301"]:
        model.learn_one({"grade": value}, "A")
    lower = [model.count_bounds("grade", value)["A"][0] for value in (1, "001", "é", "other")]
    assert lower == [6, 1, 2, 0]


@pytest.mark.parametrize(
    ("bad", "label", "cause"),
    [
        ({"age": "low"}, "AD", "'age' is numeric"),
        ({"age": True}, "AD", "'age' is numeric"),
        ({"age": "1_000"}, "AD", "'age' is numeric"),
        ({"age": math.inf}, "AD", "'age' has an infinite"),
        ({"age": "-inf"}, "AD", "'age' has an infinite"),
        ({"age": 10**400}, "AD", "'age' has an infinite"),
        ({"age": [70]}, "AD", "'age'.* list"),
        ({"site": ["s1"]}, "AD", "'site'.* list"),
        ({"site": 7}, "AD", "'site' has both text and numbers"),
        ({"tremor": "maybe"}, "AD", "'tremor'.* declared"),
        ({"another": math.inf}, "AD", "'another' has an infinite"),
        ({}, "CBS", "'CBS' is not one of the declared classes"),
        ({}, None, "label is missing"),
        ({}, math.nan, "label is missing"),
        ({}, ["AD"], "list"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named_and_changes_nothing(model, bad, label, cause):
    before = pickle.dumps(model)
    good = {"fresh": "text", "site": "s9", "score": 0.5}
    with pytest.raises(sc.InputError, match=cause):
        model.learn_one(good | bad, label)
    with pytest.raises(sc.InputError, match=cause):
        model.learn_many([good, good | bad], ["AD", label])
    assert pickle.dumps(model) == before
    model.learn_one({"fresh": 1.5}, "AD")  # nor was the new feature's kind fixed


def test_predicting_changes_nothing(model):
    before = pickle.dumps(model)
    x = {"site": "never seen", "fresh": 1, "age": 1e9}
    model.predict_set_one(x), model.predict_proba_one(x), model.predict_interval_one(x)
    model.predict_set_many(pd.DataFrame([x]))
    sc.evaluate.sequential(model, [x], [None])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"s": 0}, "s must be"),
        ({"s": math.nan}, "s must be"),
        ({"s": "1"}, "s must be"),
        ({"classes": "AB"}, "classes must be a list"),
        ({"classes": ["A"]}, "at least two"),
        ({"nominal_attributes": "site"}, "nominal_attributes must be a list"),
        ({"warm_up": -1}, "warm_up must be"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(sc.InputError, match=cause):
        sc.NaiveCredalClassifier(**settings)


def test_lengths_must_match(model):
    with pytest.raises(sc.InputError, match="2 rows, but y has 1"):
        model.learn_many(pd.DataFrame({"age": [1, 2]}), ["AD"])


def test_a_gap_at_random_does_not_raise_the_upper_count():
    model = sc.NaiveCredalClassifier(missing_at_random=["site", "never"])
    model.learn_many([{"site": "a", "ward": "a"}, {}], ["A", "A"])
    bounds = [model.count_bounds(name, "a")["A"] for name in ("site", "ward", "never")]
    assert bounds == [(1, 1), (1, 2), (0, 0)]
