"""Which values, labels and ids are one."""

import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.classifiers.recipes import from_bytes
from streamcredal.schema.ids import id_key

NCC = sc.NaiveCredalClassifier


def lower_counts(values, asked, **settings):
    """Learn the values one by one and as a frame, and give the counts that both then have."""
    single, batch = NCC(**settings), NCC(**settings)
    for value in values:
        single.learn_one({"f": value}, "A")
    batch.learn_many(pd.DataFrame({"f": values}, dtype=object), ["A"] * len(values))
    models = single, batch, from_bytes(single.to_bytes())
    (counts,) = {tuple(m.count_bounds("f", v)["A"][0] for v in asked) for m in models}
    return list(counts)


def test_whole_numbers_are_one_code_however_written():
    values = ["1.0", 1, "1.00", "1.10", "1.1", "01", "1.020", 1.02]
    asked = ["1", "1.10", "1.1", "01", "1.020"]
    assert lower_counts(values, asked, nominal_attributes=["f"]) == [3, 1, 1, 1, 2]


def test_declared_values_are_taken_as_written():
    values = ["No", "NO", "250.0", "250.00", ".", "-9"]
    rules = sc.ReadingRules(missing=[-9], ignore_case=["f"])
    settings = {"nominal_attributes": {"f": values}, "reading": rules}
    assert lower_counts([*values, "NO", -9.0], values, **settings) == [1, 2, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("values", "rules", "expected"),
    [
        (["north", "North", "NORTH."], {}, 1),
        (["north", "North", "NORTH."], {"ignore_case": ["f"]}, 3),
        (["y", "n", "Y", "unsure", "Y"], {}, 3),
        (["y", "n", "Y"], {"keep_case": ["f"]}, 1),
        (["t", "a", "T"], {"keep_case": ["f"]}, 1),
        (["a", "t", "T"], {}, 1),
    ],
)
def test_letter_case(values, rules, expected):
    assert lower_counts(values, values[:1], reading=sc.ReadingRules(**rules)) == [expected]


def test_labels():
    model = NCC()
    model.learn_many([{}] * 6, ["1", 1.0, "1.0", "AA", "Aa", "aa"])
    assert model.labels == ["1", "AA", "Aa", "aa"]
    declared = NCC(classes=["AD", "NA", 9, "AA", "Aa"], reading=sc.ReadingRules(missing=[9]))
    for label in ("ad", "NA", "9.0", "Aa"):
        declared.learn_one({"f": "u"}, label)
    assert [low for low, _ in declared.count_bounds("f", "u").values()] == [1, 1, 1, 0, 1]
    with pytest.raises(sc.InputError, match="'aA' is not one of"):
        declared.learn_one({}, "aA")


def test_fields_that_are_not_features_are_never_learnt():
    model = NCC(reading=sc.ReadingRules(target="dx", id="mrn", ignore=["notes"]))
    record = {"mrn": 7, "dx": "A", "notes": ["a", "list"], "age": 70}
    model.learn_one(record, "A")
    model.learn_many(pd.DataFrame([record]), ["A"])
    model.learn_many([record], ["A"])
    model.forget_one(record, "A")
    assert (model.features, model.n_learnt) == ({"age": None}, 2)


def test_a_numeric_column_with_a_missing_mark():
    model = NCC(reading=sc.ReadingRules(missing=["-999"]))
    model.learn_many(pd.DataFrame({"f": [-999, 5, 5], "empty": [-999.0] * 3}), ["A"] * 3)
    assert (model.count_bounds("f", 5), list(model.features)) == ({"A": (2, 3)}, ["f"])


def test_long_ids_stay_exact_or_are_refused():
    assert id_key(2**70) == id_key(f"{2**70}.0") != id_key(2**70 + 1)
    with pytest.raises(sc.InputError, match="lost its last digits"):
        id_key(float(2**70))
