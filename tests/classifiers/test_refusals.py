"""A call that is refused leaves no trace."""

import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamcredal as sc
from streamcredal.classifiers.recipes import class_of
from tests.samples import CREDAL_KINDS, mixed_stream, one_by_one

X, Y = mixed_stream(40)
VALUES = st.sampled_from([None, 1, 2.5, "3", "s1", "new", "yes", True, math.inf, "<5", (1,), [1]])
RECORDS = st.dictionaries(st.sampled_from([*X[0], "fresh", "other"]), VALUES, max_size=3)
LABELS = st.sampled_from(["AD", "VD", "CBS", "AD", None, ["AD"]])
CALLS = {
    "learn_many": lambda model, X, y: model.learn_many(X, y),
    "a frame": lambda model, X, y: model.learn_many(pd.DataFrame(X), y),
    "sequential": sc.evaluate.sequential,
    "learn_one": lambda model, X, y: model.learn_one(X[0], y[0]),
    "issued": lambda model, X, y: model.learn_one(X[0], y[0], 3),
    "forget_one": lambda model, X, y: model.forget_one(X[0], y[0]),
    "mutate": lambda model, X, y: model.mutate({"s": 3, "nominal_attributes": list(X[0])}),
}
SETTINGS = [
    {},
    {"window": 10},
    {"coverage": 0.9, "classes": Y},
    {"nominal_attributes": {"tremor": ["yes", "no"]}},
]


@pytest.mark.parametrize("kind", CREDAL_KINDS)
@settings(max_examples=300)
@given(
    st.sampled_from(SETTINGS),
    st.sampled_from(sorted(CALLS)),
    st.lists(st.tuples(RECORDS, LABELS), min_size=1, max_size=3),
)
def test_a_refused_call_changes_nothing(kind, chosen, call, records):
    model = class_of(kind)(**chosen)
    model.learn_many(X[:30], Y[:30])
    untouched, before = model.copy(), model.to_bytes()
    try:
        CALLS[call](model, *map(list, zip(*records, strict=True)))
    except sc.InputError:
        assert model.to_bytes() == before
        assert (model.features, model.labels) == (untouched.features, untouched.labels)
        later = [x | {"other": "text", "fresh": 1.5} for x in X[30:]]
        assert one_by_one(model, later, Y[30:]) == one_by_one(untouched, later, Y[30:])
        assert model.to_bytes() == untouched.to_bytes()


@pytest.mark.parametrize("issued", [3, "AD", {"AD": 1}, [["AD"]]])
def test_issued_must_be_a_set_of_classes(issued):
    model = sc.NaiveCredalClassifier()
    with pytest.raises(sc.InputError, match="issued must be"):
        model.learn_one(X[0], "AD", issued)
    assert model.n_learnt == 0


@pytest.mark.parametrize("y", ["AB", 3, {"A": 1, "B": 2}])
def test_labels_must_be_a_column(y):
    with pytest.raises(sc.InputError, match="y must be a list"):
        sc.NaiveCredalClassifier().learn_many(X[:2], y)
