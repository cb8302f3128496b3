"""The saved report, against figures worked out from the table and the classifier alone."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.evaluate.file_run import FileRun
from streamcredal.files.chunks import Chunk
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
    assert float(re.findall(r"L([\d.]+),", line)[-1]) == pytest.approx(100 * 2000 / 3772, abs=0.5)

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


@pytest.mark.parametrize("kind", [sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier])
def test_a_reply_has_the_probability_of_its_best_guess_before_it_is_learnt(kind):
    X, y = mixed_stream(120, missing=0)
    model, twin, replies = kind(classes=sorted(set(y))), kind(classes=sorted(set(y))), []
    FileRun(model, [replies.extend]).feed(Chunk(*model.split(X, y), None, np.arange(120)))
    twin.learn_many(X[:100], y[:100])
    for x, label, reply in zip(X[100:], y[100:], replies[100:], strict=True):
        assert reply.probability == round(twin.predict_proba_one(x)[reply.best], 4)
        twin.learn_one(x, label)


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
    page.emulate_media(media="print")
    seen = page.locator("#alerts li").evaluate_all("all => all.map(li => li.checkVisibility())")
    assert seen == [True] * 131
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    assert_readable_everywhere(page)
