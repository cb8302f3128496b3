"""The comparison of Zaffalon, Wesnes and Petrini (2003), with which a study ends."""

import math
from collections.abc import Iterator

from streamcredal.evaluate.comparison import Comparison
from streamcredal.evaluate.curve import Curve
from streamcredal.evaluate.holdout import Study
from streamcredal.report.by_class import confusion_section
from streamcredal.report.charts import Axis, Chart, Series, set_size_axis
from streamcredal.report.matches import RELIABILITY_CAPTION, at_equal_abstention, bins_of
from streamcredal.report.pages import Cell, Table
from streamcredal.report.reliability import reliability_chart
from streamcredal.report.sections import MOST_PAIRS, Row, Section, share_cell, shortened
from streamcredal.wording import DASH, count, decimal, percent, whole

INTRODUCTION = (
    "The rest repeats on this table the comparison that Zaffalon, Wesnes and Petrini (2003) made "
    "for dementia screening. It is about two older classifiers that also answer with sets, the "
    "naive credal classifier (NCC) and the robust Bayes classifier (RoC). The verdict does not "
    "rest on it. The numbers of tables and figures are the paper's."
)
_SYMBOLS = {
    "C1": "the NCC is right, where it names one class",
    "Cs": "the NCC's answer holds the true class, where it names several",
    "N": "naive Bayes is right, in all cases",
    "Ns": "naive Bayes is right, where the NCC names several",
    "Rs": "a random pick is right, from those of the NCC's sets that hold the true class",
    "S": "the NCC names several classes",
    "dumb": "those sets would hold the true class if dealt out at random",
}
_CLAIMS = {
    "C1 > N": "the NCC's single answers beat naive Bayes overall",
    "C1 > Ns": "they beat naive Bayes on the NCC's open cases",
    "N > Ns": "naive Bayes does worse on those cases than overall",
    "Ns > Rs": "there it still beats a random pick from the set",
    "Cs > dumb": "the NCC's sets beat sets dealt out at random",
}


def paper_sections(study: Study) -> Iterator[Section]:
    found = study.comparison
    rows: list[Row] = [
        [Cell(key, _SYMBOLS[key]), share_cell(share), count(share.n)]
        for key, share in found.shares.items()
    ]
    yield Section(
        "paper-shares",
        "The NCC and naive Bayes (tables 1 and 3)",
        "Each symbol stands for how often the thing beside it happens.",
        Table(["figure", "share", "of cases"], rows),
    )
    yield _tests(found)
    yield at_equal_abstention(
        "ncc-matches", "The NCC and the baselines", "NCC", study.credal["ncc"]
    )
    yield _partition(found)
    title = "The NCC's single answers (table 5)"
    yield confusion_section("ncc-confusion", title, list(study.class_shares), found.confusion)
    yield _pairs(found)
    yield _exponents(found)
    ranked = sorted(study.class_shares.items(), key=lambda item: -item[1])
    rows = [[str(label), Cell(percent(share), bar=share)] for label, share in ranked]
    yield Section(
        "class-shares",
        "The classes (figure 1)",
        f"The shares are of all {study.records:,} labelled records.",
        *shortened(["class", "share"], rows, "classes"),
    )
    yield Section(
        "curve",
        "Classes in the NCC's answer as it learns (figure 4)",
        "It answers each labelled record and then learns it, starting from nothing. The curve is "
        "the mean over random orders of the records.",
        None,
        charts=[_curve_chart(study.curve)],
    )


def _tests(found: Comparison) -> Section:
    rows: list[Row] = [
        [
            Cell(claim, _CLAIMS[claim]),
            DASH if p is None else "<0.001" if p < 0.001 else f"{p:.3f}",
            DASH if p is None else "yes" if p < 0.05 else "no",
        ]
        for claim, p in found.p_values.items()
    ]
    return Section(
        "paper-tests",
        "The paper's one-tailed t-tests",
        "A claim counts as shown if p is under 0.05. As in the paper, overlapping groups of cases "
        "are tested as if they were separate. The tests are rough with few cases.",
        Table(["claim", "p", "shown"], rows),
    )


def _partition(found: Comparison) -> Section:
    words = {True: "one", False: "several"}
    rows: list[Row] = [
        [
            f"NCC {words[quadrant.ncc_determinate]}, RoC {words[quadrant.roc_determinate]}",
            count(quadrant.cases),
            share_cell(quadrant.ncc_accuracy),
            decimal(quadrant.ncc_set_size),
            share_cell(quadrant.roc_accuracy),
            decimal(quadrant.roc_set_size),
        ]
        for quadrant in found.partition
    ]
    return Section(
        "partition",
        "The NCC and the RoC (tables 2 and 4)",
        "An answer is right if it holds the true class, and its size is its number of classes. "
        f"The mean size is {decimal(found.set_size['NCC'])} for the NCC and "
        f"{decimal(found.set_size['RoC'])} for the RoC.",
        Table(["classes named", "cases", "NCC right", "NCC size", "RoC right", "RoC size"], rows),
    )


def _pairs(found: Comparison) -> Section:
    pairs = sorted(found.differentiation, key=lambda p: (not p[2].n, p[2].value or 0, -p[2].n))
    measured, left_out = [pair for pair in pairs if pair[2].n], ""
    if len(pairs) > MOST_PAIRS and len(measured) < len(pairs):
        left_out = f" Of the {len(pairs):,} pairs, {len(pairs) - len(measured):,} lack them."
        pairs = measured
    rows: list[Row] = [[f"{a} / {b}", share_cell(share), count(share.n)] for a, b, share in pairs]
    return Section(
        "pairs",
        "Telling two classes apart (table 6)",
        "These are the NCC's single answers in which the true and the named class are both of the "
        f"pair, the hardest pair first. A pair needs such cases of both its classes.{left_out}",
        *shortened(["pair", "right", "cases"], rows, "pairs", MOST_PAIRS),
    )


def _exponents(found: Comparison) -> Section:
    by_name = {f"B = {c.exponent:g}": c for c in found.calibration}
    rows = [[name, f"{c.brier_score:.3f}", f"{c.log_score:.3f}"] for name, c in by_name.items()]
    return Section(
        "exponents",
        "Naive Bayes's probabilities",
        "Naive Bayes can be too sure when features repeat each other. Hand and Yu (2001) temper it "
        "with an exponent B below 1. The log score is the mean of minus the logarithm of the "
        "probability given to the true class. For both scores, lower is better.",
        Table(["exponent", "Brier score", "log score"], rows),
        charts=[reliability_chart(bins_of(by_name))],
        caption=RELIABILITY_CAPTION,
    )


def _curve_chart(curve: Curve) -> Chart:
    pooled, length = curve.pooled(), len(curve.records)
    numbers = (pooled.records + 1).tolist()
    labels = ("1", "10", "100", "1k", "10k", "100k", "1M", "10M")[: len(str(length))]
    ticks = {10.0**power: label for power, label in enumerate(labels)}
    series = Series(
        "NCC",
        list(zip(numbers, pooled.mean.tolist(), strict=True)),
        ranges=list(zip(numbers, pooled.low.tolist(), pooled.high.tolist(), strict=True)),
    )
    records = Axis("record number", 1, length, ticks, whole, math.log)
    return Chart(records, set_size_axis(curve.n_classes), [series])
