"""Describing what a model has learnt, in Python, in a notebook and from the command line."""

import html
import json
import random
import re
from collections import Counter

import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.classifiers.recipes import class_of
from streamcredal.classifiers.settings import KINDS
from tests.samples import mixed_stream

X, Y = mixed_stream(600, missing=0.2)


def holds(band, value):
    if isinstance(value, str):
        return value == band.text
    return (band.low is None or value > band.low) and (band.high is None or value <= band.high)


def all_forms(model):
    description = model.describe()
    return f"{description}{model._repr_html_()}{json.dumps(description.to_dict())}"


@pytest.mark.parametrize("kind", KINDS)
def test_the_counts_are_those_of_the_records(kind):
    model = class_of(kind)()
    assert "has learnt nothing yet" in str(model.describe())
    model.learn_many(X, Y)
    before, description = model.to_bytes(), model.describe()
    assert [(c.label, c.records) for c in description.classes] == Counter(Y).most_common()
    labels = [c.label for c in description.classes]
    assert len(description.features) >= 3
    for feature in description.features:
        values = [(x.get(feature.name), y) for x, y in zip(X, Y, strict=True)]
        gaps = Counter(y for value, y in values if value is None)
        assert feature.missing == [gaps[label] for label in labels]
        for band in feature.bands:
            found = Counter(y for value, y in values if value is not None and holds(band, value))
            assert band.counts == [found[label] for label in labels]
            assert band.text in str(description)
        assert (feature.weight is not None) == (kind == "calibrated")
    assert model.to_bytes() == before


@pytest.mark.parametrize("kind", ["calibrated", "ncc"])
def test_the_strongest_come_first_and_an_id_says_nothing(kind):
    rng, model = random.Random(0), class_of(kind)(guarded=False)
    for i in range(1000):
        y = "ab"[i % 2]
        noisy = {name: y if rng.random() < p else "c" for name, p in (("some", 0.3), ("most", 0.8))}
        model.learn_one({"code": f"p{i}", "noise": f"v{rng.randrange(60)}", **noisy}, y)
    found = {feature.name: feature.information for feature in model.describe().features}
    assert list(found)[:2] == ["most", "some"]
    assert found == pytest.approx({"most": 0.8, "some": 0.3, "noise": 0, "code": 0}, abs=0.03)


def test_each_unused_feature_has_its_cause():
    model = sc.NaiveCredalClassifier(max_features=2, nominal_attributes=["never"], warm_up=0)
    rows = [{"best": y, "old": y, "weak": "w", "flat": 1.0} for y in "ab" * 50]
    model.learn_many(rows, list("ab" * 50))
    model.reading = sc.ReadingRules(ignore=["old"], missing=[-999])
    description = model.describe()
    assert {unused.name: unused.cause for unused in description.unused} == {
        "old": "ignored",
        "never": "never_measured",
        "flat": "no_cut",
        "weak": "not_selected",
    }
    for text in ("keeps: weak.", "max_features=2", "also read as missing: -999"):
        assert text in str(description)


def test_a_feature_that_has_drifted_is_unused():
    model = sc.NaiveCredalClassifier()
    model.learn_many([{"sign": y} for y in "ab" * 500], list("ab" * 500))
    model.learn_many([{"sign": y} for y in "ba" * 20], list("ab" * 20))
    assert model.explain_one({"sign": "a"}).drifted == ["sign"]
    assert "contradicting them: sign." in str(model.describe())


def test_what_few_patients_had_is_withheld_unless_it_is_asked_for():
    rows = [{"job": "nurse", "dose": 1.0}] * 40 + [{"job": "clerk", "dose": 2.0}] * 40
    rare = [{"job": "SECRET", "dose": dose, "SECRET word": "yes"} for dose in (7770.0, 7770.0)]
    model = sc.NaiveCredalClassifier(nominal_attributes={"job": ["nurse", "clerk", "SECRET"]})
    model.learn_many(rows + rare, ["a"] * 40 + ["b"] * 40 + ["c"] * 2)
    model.rediscretize()
    assert not re.search(r"SECRET|388\d", all_forms(model))
    assert "1 feature and 1 rare value" in str(model.describe())
    for feature in model.describe().features:
        assert sum(sum(band.counts) for band in feature.bands) + sum(feature.rare) == 82
    whole = str(model.describe(min_count=1))
    assert (whole.count("SECRET") >= 2, "over 388" in whole) == (True, True)
    for x in rare:
        model.forget_one(x, "c")
    assert "SECRET" not in all_forms(model)
    with pytest.raises(sc.InputError, match="min_count"):
        model.describe(min_count=0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [bool, int, float])
def test_a_one_hot_column_that_few_patients_had_is_withheld(kind, dtype):
    surnames = ["Smith"] + ["Lee"] * 5 + ["Jones"] * 54 + ["Tested"]
    table = pd.get_dummies(pd.DataFrame({"surname": surnames}), dtype=dtype)
    table = table.assign(age=range(61), same=1, smoker=["yes"] + ["no"] * 60)[:60]
    model = class_of(kind)(**{"missing_at_random": list(table)} if kind == "ncc" else {})
    model.learn_many(table, ["a"] * 30 + ["b"] * 30)
    description = model.describe()
    named = {feature.name for feature in (*description.features, *description.unused)}
    assert named == {"surname_Lee", "surname_Jones", "age", "same", "smoker"}
    assert (description.rare_features, re.search("Smith|Tested", all_forms(model))) == (2, None)
    assert model.describe(min_count=1).rare_features == 0
    model.forget_one(table[:1].to_dict("records")[0], "a")
    assert "Smith" not in all_forms(model)


@pytest.mark.parametrize("settings", [{}, {"window": 200}, {"absent": "zero"}])
def test_a_one_hot_column_stays_withheld_between_recuts(settings):
    model, twin = (sc.CalibratedCredalClassifier(**settings) for _ in range(2))
    assert not model.describe().features
    for i in range(600):
        for each in (model, twin):
            each.learn_one({"Smith": float(i % 300 == 3), "Lee": i % 2}, "ab"[i % 2])
        if i % 37 == 36:
            text = all_forms(model)
            assert ("Smith" in text, "Lee" in text) == (False, True)
    assert model.to_bytes() == twin.to_bytes()


def test_names_stay_text():
    names = ["<img src=x onerror=alert(1)>", "[bold]x[/]", ":smile:", "{code}", "\x1b[2J\n\u202e"]
    model = sc.CalibratedCredalClassifier(
        costs={names[1]: 2}, reading=sc.ReadingRules(ignore=[f"{name}." for name in names])
    )
    model.learn_many([dict.fromkeys(names, name) for name in names] * 6, names * 6)
    text, page = str(model.describe()), model._repr_html_()
    assert set(re.findall(r"<(\w+)", page)) == {"pre", "span"}
    assert text.replace("\n", "").isprintable()
    for name in [*names[:-1], r"\x1b[2J\n\u202e"]:
        assert name in text
        assert name in html.unescape(page)


def test_a_large_model_says_what_is_left_out():
    labels = [f"class {i % 40}" for i in range(400)]
    rows = [
        {"word": f"w{i % 40}", "number": float(i % 40), **{f"f{j}": "x" for j in range(1000)}}
        for i in range(400)
    ]
    model = sc.NaiveCredalClassifier()
    model.learn_many(rows, labels)
    text = str(model.describe())
    for said in ("10 rarer classes", "982 weaker features", "(30 more values)", "room in number"):
        assert said in text
    assert len(text.splitlines()) < 160
    assert len(model.describe().to_dict()["features"]) == 1002


def test_the_command_prints_the_same_description(cli, tmp_path):
    model, path = sc.CalibratedCredalClassifier(), tmp_path / "clinic.model"
    model.learn_many(X, Y)
    model.save(path)
    assert cli("describe", path, "--all").split() == str(model.describe(top=None)).split()
    assert "Left out: 3 weaker features" in cli("describe", path, "--top", 1)
    printed = json.loads(cli("describe", path, "--json", "--min-count", 200))
    assert printed == json.loads(json.dumps(model.describe(min_count=200).to_dict()))
    path.write_text("age,diagnosis\n")
    assert "model file" in cli("describe", path, fails=True)
