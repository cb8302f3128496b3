"""A study's tables, laid out once for both the terminal and the HTML report."""

import io
from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from streamcredal.evaluate.curve_files import curves_figure
from streamcredal.evaluate.holdout import Study
from streamcredal.evaluate.statistics import DASH
from streamcredal.report.dashboard import page
from streamcredal.report.matches import match_sections
from streamcredal.report.sections import Section, count, number, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMED_COLUMNS = 5
_MEANINGS = {
    "C1": "the NCC's accuracy where it names one class",
    "Cs": "its other sets that hold the true class",
    "N": "naive Bayes's accuracy",
    "Ns": "the same, where the NCC names several",
    "Rs": "a random pick from those sets, if they hold it",
    "S": "cases in which the NCC names several",
    "dumb": "those sets dealt out at random, holding it",
}


def scope(study: Study) -> str:
    """Say which records the figures are of."""
    groups = "" if study.groups is None else f" in {study.groups:,} groups"
    sentences = [
        f"{study.records:,} labelled records{groups}; {study.protocol}; {study.tested:,} tested."
    ]
    if study.repeats > 1:
        sentences.append("Counts of cases are means over the repeats.")
    return " ".join(sentences + study.notes)


def sections(study: Study) -> Iterator[Section]:
    found, classes = study.comparison, list(study.class_shares)
    yield from match_sections(study)
    yield Section(
        "The NCC and naive Bayes (the paper's tables 1 and 3)",
        "Brackets hold Wilson's 95% intervals.",
        ["", "%", "cases"],
        [[f"{k}: {_MEANINGS[k]}", share, count(share.n)] for k, share in found.shares.items()],
    )
    verdicts = {
        k: DASH if p is None else "yes" if p < 0.05 else "no" for k, p in found.p_values.items()
    }
    yield Section(
        "One-tailed t-tests",
        "As in the paper, overlapping groups of cases are tested as if they were separate.",
        ["claim", "p", "at 5%"],
        [[claim, number(p, ".2g"), verdicts[claim]] for claim, p in found.p_values.items()],
    )
    words = {True: "one", False: "several"}
    yield Section(
        "The NCC and the RoC (tables 2 and 4)",
        "Mean set size: " + "; ".join(f"{k} {number(v)}" for k, v in found.set_size.items()) + ".",
        ["NCC / RoC name", "cases", "NCC right, %", "size", "RoC right, %", "size"],
        [
            [
                f"{words[cell.ncc_determinate]} / {words[cell.roc_determinate]}",
                count(cell.cases),
                *(cell.ncc_accuracy, number(cell.ncc_set_size)),
                *(cell.roc_accuracy, number(cell.roc_set_size)),
            ]
            for cell in found.partition
        ],
    )
    named = [c for c in range(len(classes)) if any(row[c] for row in found.confusion)]
    numbered = len(named) > _NAMED_COLUMNS  # names would not fit above the columns
    yield Section(
        "The NCC's single answers (table 5)",
        "A row for each true class, and a column for each class that was named.",
        ["true class", *(f"#{c + 1}" if numbered else classes[c] for c in named)],
        [
            [f"#{c + 1} {classes[c]}" if numbered else classes[c], *(count(row[j]) for j in named)]
            for c, row in enumerate(found.confusion)
            if any(row) or c in named
        ],
    )
    pairs = sorted(found.differentiation, key=lambda pair: (not pair[2].n, pair[2].value or 0))
    note, rows = shortened(pairs, "hardest pairs")
    rows = [[f"{a} / {b}", share, count(share.n)] for a, b, share in rows]
    yield Section("Telling two classes apart (table 6)", note, ["pair", "right, %", "cases"], rows)
    yield Section(
        "Naive Bayes's probabilities",
        "Lower is better. An exponent B below 1 tempers the overshoot of correlated features.",
        ["B", "Brier score", "log score"],
        [
            [f"{c.exponent:g}", f"{c.brier_score:.4f}", f"{c.log_score:.4f}"]
            for c in found.calibration
        ],
    )
    yield Section(
        "Reliability of naive Bayes",
        "It overshoots where it is right less often than it claims.",
        ["B", "claimed, %", "right, %", "cases"],
        [
            [f"{c.exponent:g}", f"{100 * claimed:.1f}", share, count(share.n)]
            for c in found.calibration
            for claimed, share in c.reliability
        ],
    )
    for title, shares in (
        ("Classes (figure 1)", study.class_shares),
        ("Missing values (figures 2 and 3)", study.missing_shares),
    ):
        ranked = sorted(shares.items(), key=lambda item: -item[1])
        note, rows = shortened([[name, f"{share:.1%}"] for name, share in ranked], "largest")
        yield Section(title, note, ["", "of records"], rows)


def _reliability_figure(study: Study) -> "Figure":
    from matplotlib.figure import Figure  # noqa: PLC0415 (slow to import)

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.4", linestyle=":", label="as often right as claimed")
    for calibration in study.comparison.calibration:
        points = [(claimed, s.value, s.low, s.high) for claimed, s in calibration.reliability]
        claims, rights, lows, highs = np.array(points).T
        margins = [rights - lows, highs - rights]
        axes.errorbar(
            claims, rights, margins, marker="o", capsize=3, label=f"B = {calibration.exponent:g}"
        )
    axes.set(xlabel="Probability claimed for the best class", ylabel="Share right", ylim=(0, 1.03))
    axes.legend(frameon=False)
    axes.grid(alpha=0.25)
    return figure


def _svg(figure: "Figure") -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return text.getvalue()[text.getvalue().index("<svg") :]


def html_report(study: Study, name: str) -> str:
    def row(cells: Sequence[Any], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    parts = [
        (
            s.title,
            s.note,
            f"<table>{row(s.header, 'th')}{''.join(row(r, 'td') for r in s.rows)}</table>",
        )
        for s in sections(study)
    ]
    parts += [
        ("Classes in an answer (figure 4)", "", _svg(curves_figure({"": study.curve}, ""))),
        (
            "Naive Bayes's overshoot",
            "Points under the line are overconfident.",
            _svg(_reliability_figure(study)),
        ),
    ]
    title = f"Study of {name}"
    body = "".join(
        f'<section><h2>{escape(h)}</h2><p class="hint">{escape(n)}</p>{content}</section>'
        for h, n, content in parts
    )
    hint = f'<p class="hint">{escape(scope(study))}</p>'
    return page(title, f"<h1>{escape(title)}</h1>{hint}<main>{body}</main>")
