"""A study's report, laid out once for both the terminal and the page."""

from typing import NamedTuple

from streamcredal.evaluate.holdout import Study
from streamcredal.report import paper, terminal
from streamcredal.report.by_class import class_sections
from streamcredal.report.matches import match_sections
from streamcredal.report.pages import render
from streamcredal.report.provenance import Provenance
from streamcredal.report.sections import Section
from streamcredal.report.study_features import feature_sections
from streamcredal.report.verdict import verdict
from streamcredal.wording import counted

_KEY = (
    "“Ours” is the calibrated credal classifier, which the verdict is about. It names one class "
    "when the evidence is enough, and otherwise leaves the case open by naming several. A baseline "
    "is an ordinary classifier, tested on the same cases. The range that follows a figure is its "
    "95% interval, and a dash means that there is nothing to measure."
)


class Part(NamedTuple):
    title: str
    introduction: str
    sections: list[Section]


def _scope(study: Study) -> list[str]:
    """Say which records the figures are of."""
    groups = "" if study.groups is None else f" in {counted(study.groups, 'group')}"
    scope = (
        f"Of {study.records:,} labelled records{groups}, the study tested {study.tested:,}, each "
        f"with classifiers that had not learnt it ({study.protocol}; seed {study.seed})."
    )
    if study.repeats > 1:
        scope += " Counts of cases are means over the repeats, and so may be fractions."
    return [scope, *study.notes]


def _parts(study: Study) -> list[Part]:
    return [
        Part("Against the baselines", _KEY, list(match_sections(study))),
        Part("Class by class", "", list(class_sections(study.credal["calibrated"]))),
        Part("Tests and values", "", list(feature_sections(study))),
        Part("The paper's comparison", paper.INTRODUCTION, list(paper.paper_sections(study))),
    ]


def _title(source: Provenance) -> str:
    return f"Study of “{source.target}” in {source.file}"


def html_report(study: Study, source: Provenance) -> str:
    return render(
        "study.html",
        title=_title(source),
        verdict=verdict(study),
        scope=_scope(study),
        study_parts=_parts(study),
        facts=source.facts(),
    )


def print_report(study: Study, source: Provenance) -> None:
    console, printable = terminal.console(), terminal.printable
    console.print(printable(_title(source)), style="bold")
    for paragraph in verdict(study):
        console.print(printable(f"\n{paragraph}"))
    console.print(printable("\n" + " ".join(_scope(study))), style="dim")
    for part in _parts(study):
        console.print()
        console.rule(part.title, align="left", style="dim")
        if part.introduction:
            console.print(part.introduction, style="dim")
        for section in part.sections:
            terminal.print_section(console, section)
    console.print(terminal.curve_chart(study.curve, console.encoding))  # of the last section
    console.print()
    for name, value in source.facts():
        console.print(printable(f"{name}: {value}"), style="dim")
