"""A setting that is changed on a live model takes effect, or is refused."""

import inspect

import pytest
from river import compose

import streamcredal as sc
from streamcredal.classifiers.recipes import class_of
from streamcredal.classifiers.settings import KINDS, SETTINGS
from tests.samples import mixed_stream, one_by_one

NCC = sc.NaiveCredalClassifier
X, Y = mixed_stream(200)


def learnt(**settings):
    model = NCC(**settings)
    model.learn_many(X, Y)
    return model


def answers(model):
    return one_by_one(model, X, [None] * len(X))


def assigned(model):
    model.s = 50
    return model


def mutated(model):
    model.mutate({"s": 50})
    return model


def mutated_in_a_pipeline(model):
    (compose.Discard("id") | model).mutate({"NaiveCredalClassifier": {"s": 50}})
    return model


def cloned(model):
    return model.clone({"s": 50}, include_attributes=True)


@pytest.mark.parametrize("change", [assigned, mutated, mutated_in_a_pipeline, cloned])
def test_a_changed_setting_changes_the_answers(change):
    changed = change(learnt())
    assert (changed.s, changed.n_learnt) == (50, 200)
    assert answers(changed) == answers(learnt(s=50)) != answers(learnt())


@pytest.mark.parametrize(
    "change",
    [
        lambda model: setattr(model, "s", -1),
        lambda model: setattr(model, "window", 10),
        lambda model: setattr(model, "classes", ["AD", "VD"]),
        lambda model: model.mutate({"s": 5, "odd": 1}),
        lambda model: model.costs.update(AD=5),
        lambda model: model.classes.append("CBS"),
    ],
)
def test_a_change_that_cannot_take_effect_is_refused(change):
    model = learnt(classes=Y, costs={"VD": 2})
    before = model.to_bytes()
    with pytest.raises(sc.InputError):
        change(model)
    assert model.to_bytes() == before


def test_the_table_of_settings_is_that_of_the_constructors():
    taken = {name for kind in KINDS for name in inspect.signature(class_of(kind)).parameters}
    assert taken == set(SETTINGS)
