"""A study's tables of what became of each class."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from streamcredal.evaluate.abstention import ClassOutcomes, Credal
from streamcredal.evaluate.statistics import Share
from streamcredal.report.pages import Table
from streamcredal.report.sections import FEW_CASES, MOST_PAIRS, Row, Section, share_cell, shortened
from streamcredal.wording import DASH, count

_MATRIX_CLASSES, _MATRIX_NAME = 5, 9  # more classes, or longer names, would not fit side by side


class ClassResult(NamedTuple):
    label: Any
    outcomes: ClassOutcomes
    missed: Share  # its cases whose answer leaves it out

    @property
    def is_rare(self) -> bool:
        return self.missed.n < FEW_CASES


def class_results(credal: Credal) -> list[ClassResult]:
    """List the classes that were missed, most often first but the rare ones last; then the rest."""
    results = [
        ClassResult(outcomes.label, outcomes, coverage.complement)
        for outcomes, coverage in zip(credal.by_class, credal.coverage_by_class, strict=True)
    ]
    return sorted(
        results, key=lambda r: (not r.missed.hits, r.is_rare, -(r.missed.value or 0), -r.missed.n)
    )


def class_sections(ours: Credal) -> Iterator[Section]:
    results = class_results(ours)
    rows: list[Row] = [
        [str(r.label), count(r.missed.n), *_counts(r.outcomes), share_cell(r.missed)]
        for r in results
    ]
    head = ["true class", "cases", "right", "open", "wrong", "missed"]
    order = "The most missed classes come first"
    if any(r.is_rare and r.missed.hits for r in results):
        order += f", but of those that were missed, any with fewer than {FEW_CASES} cases come last"
    yield Section(
        "classes",
        "What became of each class's cases?",
        "A case gets the right class alone, is left open, or gets a wrong class alone. It is "
        "missed when its answer, of one class or of several, leaves the true class out. "
        f"{order}.",
        *shortened(head, rows, "classes"),
    )
    name, theirs = next((n, m.by_class) for n, m in ours.against.items() if m.by_class)
    by_label = {outcomes.label: outcomes for outcomes in theirs}
    yield Section(
        "baseline-classes",
        f"What did {name} make of the same cases?",
        "It leaves open just as many cases as ours does, but it chooses them itself.",
        *shortened(
            head[:-1],
            [[str(r.label), count(r.missed.n), *_counts(by_label[r.label])] for r in results],
            "classes",
        ),
    )
    labels = [outcomes.label for outcomes in ours.by_class]
    yield confusion_section("confusion", "Which classes does ours confuse?", labels, ours.confusion)


def _counts(outcomes: ClassOutcomes) -> list[str]:
    shares = outcomes.named_rightly, outcomes.left_open, outcomes.named_wrongly
    return [count(share.hits) if share.n else DASH for share in shares]


def confusion_section(
    id: str, title: str, labels: Sequence[Any], confusion: list[list[float]]
) -> Section:
    """Give the matrix where it fits, and otherwise the commonest mistakes."""
    empty = "No case was answered with one class."
    if len(labels) <= _MATRIX_CLASSES and all(len(str(c)) <= _MATRIX_NAME for c in labels):
        rows = [[str(c), *map(count, row)] for c, row in zip(labels, confusion, strict=True)]
        head = ["true class", *(f"named {label}" for label in labels)]
        table = Table(head, rows if any(map(any, confusion)) else [])
        return Section(id, title, "These are the cases that got one class.", table, empty=empty)
    mistakes = [
        (cases, f"“{labels[true]}” taken for “{labels[named]}”")
        for true, row in enumerate(confusion)
        for named, cases in enumerate(row)
        if cases and true != named
    ]
    rows = [[mistake, count(cases)] for cases, mistake in sorted(mistakes, key=lambda m: -m[0])]
    return Section(
        id,
        title,
        "These are the mistakes among the cases that got one class, the commonest first.",
        *shortened(["mistake", "cases"], rows, "kinds of mistake", MOST_PAIRS),
        empty="No answer of one class was wrong." if any(map(any, confusion)) else empty,
    )
