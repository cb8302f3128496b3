import json
import math

import numpy as np
import pytest

from streamcredal.classifiers.recipes import class_of
from tests.samples import CREDAL_KINDS, real_table

pytestmark = pytest.mark.parametrize("kind", CREDAL_KINDS)


def edges(band):
    low, _, high = band.replace("over ", "").replace("up to", "-inf to").partition(" to ")
    return float(low), float(high or math.inf)


@pytest.mark.kernel
def test_a_finding_gives_the_value_its_band_and_the_counts(kind):
    rows = [({"TSH": 41, "goitre": True}, "sick")] * 94 + [({"TSH": 2, "goitre": False}, "sick")]
    rows += [({"TSH": 10, "goitre": True}, "well")] * 19 + [({"goitre": False}, "well")] * 7
    rows += [({"TSH": 2, "goitre": goitre}, "well") for goitre in (True, False)] * 200
    X, y = zip(*(rows[i] for i in np.random.default_rng(0).permutation(len(rows))), strict=True)
    model = class_of(kind)()
    model.learn_many(list(X), y)
    model.rediscretize()
    explanation = model.explain_one({"goitre": False, "TSH": "41"})
    assert [str(finding) for finding in explanation.findings] == [
        "TSH 41 (over 25.5): 94 of 95 patients of this class, 0 of 419 others",
        "goitre False: 1 of 95 patients of this class, 207 of 426 others",
    ]
    assert explanation.best == "sick"
    assert "+ TSH 41 (over 25.5)" in str(explanation)
    assert "- goitre False" in model.debug_one({"goitre": False, "TSH": 41})


def test_the_counts_are_those_of_the_table(kind):
    X, y = real_table("hypothyroid")
    model = class_of(kind)()
    model.learn_many(X, y)
    model.rediscretize()
    for x in X[::400]:
        explanation = model.explain_one(x)
        strengths = [abs(finding.strength) for finding in explanation.findings]
        assert strengths == sorted(strengths, reverse=True)
        assert len(strengths) > 20
        json.dumps(explanation.to_dict(), allow_nan=False)
        for found in explanation.findings:
            values = [row[found.feature] for row in X]
            measured = np.array([value is not None for value in values])
            alike = np.array([value == x[found.feature] for value in values])
            if found.band:
                (low, high), numbers = edges(found.band), np.array(values, float)
                alike = (numbers > low) & (numbers <= high)
                assert low < found.value == float(x[found.feature]) <= high
            own = np.array(y) == explanation.best
            counted = [(among & side).sum() for side in (own, ~own) for among in (alike, measured)]
            assert [found.in_class, found.of_class, found.in_others, found.of_others] == counted


@pytest.mark.kernel
def test_a_new_value_is_shown_and_a_missing_one_is_not(kind):
    model = class_of(kind)()
    model.learn_many([{"site": "a", "sex": "F"}, {"site": "b", "sex": "M"}] * 20, ["A", "B"] * 20)
    known, new = model.explain_one({"site": " c ", "sex": "F"}).findings
    assert (known.value, new.value, new.in_class, new.in_others, new.strength) == (
        "F",
        "c",
        0,
        0,
        0,
    )
    assert model.explain_one({"site": "?", "sex": None}).findings == []
