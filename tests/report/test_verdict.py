"""The verdict on synthetic tables whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace as changed

from streamcredal.evaluate import study
from streamcredal.evaluate.abstention import Match
from streamcredal.evaluate.statistics import Difference, Share
from streamcredal.report.provenance import Provenance
from streamcredal.report.study import html_report, print_report
from streamcredal.report.verdict import verdict

NOISE = np.random.default_rng(0).normal(size=400)
CASES = {
    "tiny": (
        ([1.0, 2, 3, 4], "abab", {}),
        ["too small to say much: it tested only 2 cases", "--folds", "never names one class"],
        ["large enough", "baseline", "doubt"],
    ),
    "no signal": (
        (NOISE, "aaaaaaaaab" * 40, {"folds": 5}),
        [
            "Always naming the commonest class, “a”, does at least as well",
            "right in 90.0% of the cases",
            "missed most often is “b”: it is left out of the answer in 100.0% of its cases (40 of",
            "No case of “b” is answered with its own class alone.",
        ],
        ["beats", "more often right"],
    ),
    "never one class": (
        (NOISE, "ab" * 200, {"folds": 5}),
        ["never names one class alone", "400 cases open, by naming both classes", "one of the"],
        ["baseline", "doubt", "No case of"],
    ),
    "separable": (
        (list("pq" * 200), "ab" * 200, {"folds": 5}),
        ["(400 of 400)", "no case open", "no clear difference", "No answer leaves out", "about 5 "],
        ["doubt", "too small", "missed", "allowed"],
    ),
    "tied": (
        (list("p" * 98 + "q" * 100 + "pp"), "a" * 100 + "b" * 100, {"folds": 5}),
        ["most often missed are “a” and “b”: each is left out of the answer in 2.0% of its cases"],
        ["fewer than"],
    ),
    "a class with one case": (
        (list("pq" * 100 + "p"), "ab" * 100 + "c", {"folds": 5, "repeats": 3}),
        ["(201 of 201)", "none is missed", "“c” has fewer than 10", "miss 1 of its 1 case."],
        ["603", "No answer leaves out"],
    ),
    "few groups": (
        (list("pq" * 200), "ab" * 200, {"folds": 4, "groups": np.arange(400) // 50}),
        ["too small to say much: its 400 cases come in groups, and are worth only about 8 "],
        ["large enough", "--folds"],
    ),
}


def studied(values, labels, options):
    return study(pd.DataFrame({"x": values}), list(labels), orders=1, **options)


@pytest.mark.parametrize(("table", "said", "unsaid"), CASES.values(), ids=CASES)
def test_the_verdict_says_what_is_so(table, said, unsaid, capsys):
    found = studied(*table)
    text = " ".join(verdict(found))
    assert [words for words in said if words not in text] == [], text
    assert [words for words in unsaid if words in text] == [], text
    source = Provenance("t.csv", "label", found.settings)
    print_report(found, source)
    for report in capsys.readouterr().out, html_report(found, source):
        assert not {"None", "nan", "nan%", "inf"} & set(report.split())


def test_a_difference_is_claimed_only_if_its_interval_leaves_out_zero():
    found = studied(*CASES["tied"][0])

    def said(lead, right_of_open):
        rival = Match(Share.of(162, 180), Share.of(right_of_open, 20), Share.of(162, 180), lead)
        ours = changed(
            found.credal["calibrated"], determinacy=Share.of(180, 200), against={"rival": rival}
        )
        return " ".join(verdict(replace(found, credal={"calibrated": ours})))

    ahead = said(Difference(0.08, 0.01, 0.15), 10)
    assert "is more often right than rival (98.0% against 90.0%)" in ahead
    assert "Its doubt picks out cases that are hard for rival (wrong in 50.0% of the open" in ahead
    assert "is less often right than rival" in said(Difference(-0.08, -0.15, -0.01), 10)
    for lead in Difference(0.08, -0.01, 0.17), Difference(0.08):
        level = said(lead, 16)
        assert "no clear difference between the classifier and rival" in level
        assert "It is not clear that its doubt" in level
