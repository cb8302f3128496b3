"""Small files with the habits of pandas, SAS, R, Weka, MOA and REDCap."""

import json

import pytest

from streamcredal.errors import InputError
from tests.samples import shared


@pytest.fixture
def case(read):
    return lambda name, **rules: read(name, shared(f"cases/{name}").read_bytes(), **rules)


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("float_labels.csv", ["pulse"]),
        ("sas_dot.csv", ["pulse", "grade"]),
        ("inline_comment.arff", ["pulse", "ward"]),
        ("moa_trailing_comma.arff", ["pulse", "ward"]),
        ("spaces.arff", ["pulse", "ward"]),
        ("sparse.arff", ["pulse", "ward"]),
        ("r_write_table.txt", ["pulse"]),
        ("big_ids20.jsonl", ["pulse"]),
        ("redcap_sorted.csv", ["noise"]),
        ("redcap_export.json", ["pulse"]),
    ],
)
def test_two_classes_and_distinct_ids(case, name, features):
    found = case(name)
    assert (found.table.features, len(found.table.classes)) == (features, 2)
    assert len(set(found.ids())) == len(found.labels) >= 200


def test_a_dot_is_missing(case, cli):
    assert case("sas_dot.csv").table.nominal == {}
    printed = cli("run", shared("cases/sas_dot.csv"), "--target", "dx", "--json")
    assert json.loads(printed)["scored"] == 195


def test_declared_case(case):
    assert case("declared_case.arff", target="geno").table.classes == ["AA", "Aa", "aa"]


def test_an_absent_attribute_has_its_first_value(case):
    assert case("sparse.arff").columns["ward"] == ["north"] * 200


def test_weights(case):
    with pytest.raises(InputError, match="instance weights"):
        case("weights.arff")


def test_row_names_and_counters(case):
    assert case("r_write_table.txt").ids()[:2] == ["1", "2"]
    assert "'record_id' only counts the rows" in case("redcap_sorted.csv").notices


def test_repeated_headers(case):
    found = case("redcap_labels.csv", target="Diagnosis", ignore=["Complete?"])
    assert found.table.features == ["Pulse"]
