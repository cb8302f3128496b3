"""The saved report, against figures worked out from the table and the classifier alone."""

import json
import re

import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.monitor import Tracker
from streamcredal.monitor.view import saved_page
from tests.browsing import assert_readable_everywhere, rows_of
from tests.monitor.reading import bins_of, bins_shown
from tests.samples import mixed_stream, shared

LABS = ["TSH", "T3", "TT4", "T4U", "FTI"]


@pytest.fixture
def report(cli, page, tmp_path):
    """Open a table's report, and give its predictions."""

    def run(table):
        table.to_csv(tmp_path / "table.csv", index=False)
        outputs = "--report", tmp_path / "r.html", "--predictions", tmp_path / "p.jsonl"
        cli("run", tmp_path / "table.csv", "--target", "class", "--save", tmp_path / "m", *outputs)
        page.goto((tmp_path / "r.html").as_uri())
        return [json.loads(line) for line in (tmp_path / "p.jsonl").read_text().splitlines()]

    return run


def test_hypothyroid_whose_labs_and_labels_stop(report, page, tmp_path):
    table = pd.read_csv(shared("data/hypothyroid.csv"))
    table.loc[2000:, [*LABS, "class"]] = None
    replies = report(table)
    assert "records 3,273 to 3,772" in page.inner_text("#scope")
    assert "No label came during the last 500 records" in page.inner_text("#scope")
    assert "The last label came at record 2,000" in page.inner_text("#scope")
    for tile in ("single_accuracy", "set_accuracy", "coverage", "u65"):
        assert page.inner_text(f"#{tile} b") == "–"
    size = sum(len(reply["set"]) for reply in replies[-500:]) / 500
    assert page.inner_text("#mean_set_size b") == f"{size:.2f}"
    assert f"It was {size:.2f} over the last 500 records" in page.inner_text("#alerts")
    line = page.get_attribute("#quality .line.second", "d")
    assert float(re.findall(r"L([\d.]+),", line)[-1]) == pytest.approx(100 * 2500 / 3772, abs=0.5)

    moved = {row[0].split(":")[0]: row[1:] for row in rows_of(page, "features")}
    for lab in LABS:
        assert moved[lab] == ["100.0%", f"{table[lab].isna().mean():.1%}"]
        assert f"{lab} was missing in 100.0% of the last 500" in page.inner_text("#alerts")
    guesses = [(r["probability"], r["best"] == r["label"]) for r in replies[:2000] if r["set"]]
    assert bins_shown(page) == bins_of(guesses)

    model, records = sc.load(tmp_path / "m"), table.drop(columns="class")[-500:].to_dict("records")
    offers = [
        test for x in records if len(model.predict_set_one(x)) > 1 for test in model.next_tests(x)
    ]
    chances = [test.chance_of_single for test in offers if test.feature == "TSH"]
    assert ["TSH", str(len(chances)), f"{sum(chances):.1f}"] in rows_of(page, "tests")
    assert "as it stood at the end" in page.inner_text("#test-scope")

    text = page.inner_text("body")
    assert not re.search(r"Live|Waiting|active|is missing| now\b", text)
    facts = page.inner_text("#provenance")
    assert all(fact in facts for fact in ("table.csv", "class", "calibrated", sc.__version__))
    assert_readable_everywhere(page)


def test_a_reply_has_the_probability_of_its_best_guess_before_it_is_learnt(report):
    X, y = mixed_stream(120)
    replies = report(pd.DataFrame(X).assign(**{"class": y}))
    sites = sorted({x["site"] for x in X} - {None})
    nominal = {"site": sites, "tremor": ["no", "yes"]}
    model = sc.CalibratedCredalClassifier(classes=sorted(set(y)), nominal_attributes=nominal)
    model.learn_many(X[:-1], y[:-1])
    stated = model.predict_proba_one(X[-1])[replies[-1]["best"]]
    assert replies[-1]["probability"] == pytest.approx(stated, abs=0.02)


def test_130_features_that_moved_and_24_classes_can_all_be_read(page):
    names = [f"Alpha_{n}_Antichymotrypsin_Adrenocorticotropic_Hormone" for n in range(130)]
    classes = [f"cochlear_age_plus_poss_menieres_{n}" for n in range(24)]
    tracker = Tracker()
    tracker.update({"set": [c], "label": c, "learnt": 9000} for c in classes * 40)
    gone = {"set": classes, "missing": names, "learnt": 9000}
    tracker.update(gone | {"unseen": ["site"] if n % 25 == 0 else []} for n in range(300))
    page.set_content(saved_page("x" * 200, tracker.snapshot(), []))
    shown = {row[0].split(":")[0] for row in rows_of(page, "features")}
    assert shown == {*names, "site"}  # the last moved too little for an alert
    assert len(rows_of(page, "classes")) == 24
    assert_readable_everywhere(page)
    page.emulate_media(media="print")
    seen = page.locator("#alerts li").evaluate_all("all => all.map(li => li.checkVisibility())")
    assert seen == [True] * 131
