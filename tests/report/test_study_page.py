"""The study's page in a browser, against figures worked out here, record by record."""

import json
from collections import Counter, defaultdict
from datetime import datetime
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import streamcredal as sc
from tests.browsing import HOSTILE, assert_readable_everywhere, rows_of


@pytest.fixture
def report(cli, page, tmp_path):
    def show(frame, *flags):
        frame.to_csv(tmp_path / "t.csv", index=False)
        command = ["study", tmp_path / "t.csv", "--target", "label", "--orders", "2", *flags]
        found = json.loads(cli(*command, "--json", "--report", tmp_path / "r.html"))
        page.goto((tmp_path / "r.html").as_uri())
        return found

    return show


def wilson(hits, cases):
    low, high = binomtest(hits, cases).proportion_ci(method="wilson")
    return f"{hits / cases:.1%} {100 * low:.1f} to {100 * high:.1f}"


def synthetic_ward():
    """Two classes that two labs tell apart, three cases of a third, and a lab never taken."""
    random = np.random.default_rng(1)
    ill = random.random(400) < 0.4
    labs = {name: (10 + 1.5 * ill + random.normal(size=400)).round(2) for name in ("lab", "scan")}
    frame = pd.DataFrame(labs).assign(never=np.nan, label=np.where(ill, "ill", "well"))
    frame.loc[random.random(400) < 0.3, "scan"] = np.nan
    learn, test = np.array_split(np.random.default_rng(0).permutation(400), 2)
    frame.loc[test[:3], ["lab", "scan", "label"]] = 8.5, 8.5, "rare"
    frame.loc[test[3], "lab"] = 9999
    return frame, learn, test


def test_the_page_agrees_with_the_protocol_done_by_hand(report, page):
    frame, learn, test = synthetic_ward()
    found = report(frame, "--alpha", "1")
    X, y = frame[["lab", "scan"]], frame["label"]
    model = sc.CalibratedCredalClassifier(classes=["ill", "rare", "well"])
    model.learn_many(X.iloc[learn], y.iloc[learn])
    records, truth = X.iloc[test].to_dict("records"), y.iloc[test].tolist()
    answers = list(zip(map(model.predict_set_one, records), truth, strict=True))
    single = [c in s for s, c in answers if len(s) == 1]
    cases, missed = Counter(truth), Counter(c for s, c in answers if c not in s)

    verdict = page.locator("#verdict li").all_inner_texts()
    assert verdict == found["verdict"]
    assert page.locator("section").first.get_attribute("id") == "verdict"
    assert f"({len(single)} of 200), and is right in {np.mean(single):.1%} of those" in verdict[0]
    worst = max(["ill", "well"], key=lambda c: missed[c] / cases[c])
    assert f"is “{worst}”: it is left out" in " ".join(verdict)
    assert rows_of(page, "matches")[0][2] == wilson(sum(single), len(single))
    assert {row[0]: row[1:] for row in rows_of(page, "classes")} == {
        label: [
            str(cases[label]),
            str(sum(s == {c} for s, c in answers if c == label)),
            str(sum(len(s) > 1 for s, c in answers if c == label)),
            str(sum(len(s) == 1 and s != {c} for s, c in answers if c == label)),
            wilson(missed[label], cases[label]),  # which has a width even for three cases
        ]
        for label in cases
    }
    ncc = sc.NaiveCredalClassifier(classes=model.labels, warm_up=0, guarded=False, alpha=1)
    ncc.learn_many(X.iloc[learn], y.iloc[learn])
    ncc.rediscretize()
    sets = zip(map(ncc.predict_set_one, records), truth, strict=True)
    named = [(*s, c) for s, c in sets if len(s) == 1]
    pairs = {}
    for pair in combinations(model.labels, 2):
        within = [(guess, c) for guess, c in named if {guess, c} <= set(pair)]
        hits, of_both = sum(guess == c for guess, c in within), len({c for _, c in within}) == 2
        figures = [wilson(hits, len(within)), str(len(within))] if of_both else ["–", "0"]
        pairs[" / ".join(pair)] = figures
    assert {row[0]: row[1:] for row in rows_of(page, "pairs")} == pairs
    assert pairs["ill / rare"] == ["–", "0"] != pairs["ill / well"]
    gaps = [["never", "100.0%"], ["scan", f"{X['scan'].isna().mean():.1%}"]]
    assert rows_of(page, "missing") == gaps
    assert rows_of(page, "out-of-range") == [["lab", "1"]]

    chances = [
        model.next_tests(x)[0].chance_of_single
        for x, (s, _) in zip(records, answers, strict=True)
        if len(s) > 1 and np.isnan(x["scan"])
    ]
    assert rows_of(page, "next-tests") == [["scan", str(len(chances)), f"{sum(chances):.1f}"]]

    bands = defaultdict(list)
    for x, label in zip(records, truth, strict=True):
        guess, stated = max(model.predict_proba_one(x).items(), key=lambda item: item[1])
        bands[min(int(10 * stated), 9)].append((100 * stated, 100 * (guess != label)))
    path = page.get_attribute("#reliability-chart-1 path.dots.first", "d")
    dots = [dot.removesuffix("h0").split(",") for dot in path.split("M")[1:]]
    expected = [np.mean(bands[band], axis=0) for band in sorted(bands)]
    assert np.array(dots, float) == pytest.approx(np.array(expected), abs=0.01)

    facts = page.inner_text("#source")
    today = f"{datetime.now().astimezone():%Y}"
    for fact in "t.csv", "label", "calibrated credal", "odds = 3", sc.__version__, today:
        assert fact in facts
    before, paper = page.inner_text("main").split("The paper's comparison")
    assert not any(symbol in before for symbol in ("NCC", "RoC", "C1", "Ns"))
    assert paper.index("naive credal classifier (NCC)") < paper.index("NCC")
    assert paper.index("robust Bayes classifier (RoC)") < paper.index("RoC")
    assert_readable_everywhere(page)


def test_repeats_do_not_multiply_the_cases_on_the_page(report, page):
    frame, _, _ = synthetic_ward()
    report(frame, "--folds", "3", "--repeats", "5")
    cases = {row[0]: int(row[1]) for row in rows_of(page, "classes")}
    assert cases == Counter(frame["label"])
    assert sum(float(row[1]) for row in rows_of(page, "partition")) == pytest.approx(400, abs=0.2)
    assert rows_of(page, "paper-shares")[2][2] == "400"
    assert rows_of(page, "out-of-range") == [["lab", "1"]]


def test_many_classes_and_features_with_long_names_can_be_read(report, page):
    random = np.random.default_rng(2)
    names = [*HOSTILE, *(f"{'a_very_long_name_' * 6}{n}" for n in range(21))]
    codes = random.integers(24, size=300)
    values = codes[:, None] + random.normal(scale=20, size=(300, 130))
    values[random.random(values.shape) < 0.1] = np.nan
    columns = [f"{'long_lab_name_' * 8}{n}" for n in range(130)]
    found = report(pd.DataFrame(values, columns=columns).assign(label=np.array(names)[codes]))
    assert_readable_everywhere(page)
    assert page.locator("script, img").count() == 0
    assert [len(rows_of(page, table)) for table in ("classes", "missing")] == [24, 130]
    measured = sum(share["n"] > 0 for _, _, share in found["differentiation"])
    assert len(rows_of(page, "pairs")) == min(measured, 10)
    assert f"Of the 276 pairs, {276 - measured} lack them." in page.inner_text("main")
