import json
import math

import pytest

import streamcredal as sc
from tests.samples import mixed_stream


def learnt(rows, **settings):
    model = sc.NaiveCredalClassifier(**settings)
    for x, y, times in rows:
        model.learn_many([x] * times, [y] * times)
    return model


CLEAR = [
    ({"a": "u", "b": "u"}, "A", 30),
    ({"a": "v", "b": "u"}, "B", 30),
    ({"a": "u", "b": "u"}, "B", 2),
]


@pytest.mark.kernel
def test_a_worked_margin():
    explanation = learnt(CLEAR, costs={"B": 2}).explain_one({"a": "u"})
    (left,) = explanation.excluded
    assert (explanation.set, explanation.reasons, left.label, left.beaten_by) == (
        ["A"],
        [],
        "B",
        "A",
    )
    assert left.margin == pytest.approx(math.log(30 / 3 / 2))
    assert left.shares == pytest.approx({"a": math.log(33 / 3)})
    assert left.prior == pytest.approx(math.log(30 / 33 / 2))
    assert "B left out: beaten by A at 5 to 1, mainly on a" in str(explanation)


@pytest.mark.parametrize(
    ("rows", "settings", "x", "expected"),
    [
        (CLEAR[:1], {}, {}, ("too_few_classes", [], [])),
        (CLEAR, {}, {"a": "u", "b": "new"}, ("never_seen_value", ["B"], ["b"])),
        (CLEAR, {"worst_case_missing": True}, {"b": "u"}, ("missing_now", ["A"], ["a"])),
        (
            [*CLEAR, ({"b": "u"}, "B", 40)],
            {},
            {"a": "u", "b": "u"},
            ("missing_values", ["B"], ["a"]),
        ),
        (
            [*CLEAR[:2], ({"a": "u", "b": "u"}, "B", 29)],
            {},
            {"a": "u"},
            ("too_few_records", ["B"], []),
        ),
        (
            [({"a": "u"}, "A", 20), ({"a": "u"}, "B", 1)],
            {"s": 30},
            {"a": "u"},
            ("rare_class", ["B"], []),
        ),
        (CLEAR, {"coverage": 0.999}, {"a": "u"}, ("coverage", ["B"], [])),
    ],
)
@pytest.mark.kernel
def test_the_reason_for_an_indeterminate_answer(rows, settings, x, expected):
    (reason,) = learnt(rows, **settings).explain_one(x).reasons
    assert (reason.cause, reason.classes, reason.features) == expected


@pytest.mark.parametrize("settings", [{}, {"criterion": "interval"}, {"worst_case_missing": True}])
@pytest.mark.kernel
def test_every_answer_is_explained_without_its_values(settings):
    model = sc.NaiveCredalClassifier(classes=["AD", "DLB", "VD"], **settings)
    for x, y in zip(*mixed_stream(300), strict=True):
        explanation, answer = model.explain_one(x, findings=False), model.predict_set_one(x)
        assert set(explanation.set) == answer
        assert {left.label for left in explanation.excluded} == set(model.classes) - answer
        assert all(left.margin > 0 and left.beaten_by in answer for left in explanation.excluded)
        assert bool(explanation.reasons) == (len(answer) > 1)
        assert f'"{x["site"]}"' not in json.dumps(explanation.to_dict(), allow_nan=False)
        model.learn_one(x, y)
