"""The one layout of a description. All goes in as `Text`, which rich never reads as markup."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from streamcredal.classifiers.description_parts import Band, Feature, Summary
from streamcredal.classifiers.settings import KINDS
from streamcredal.wording import counted, listed, printable_line

_CAUSES = {
    "drifted": "Set aside, as recent labels keep contradicting them",
    "ignored": "Named by the reading rules as not being features",
    "never_measured": "No patient has had a value",
    "no_cut": "No cut has been found that tells the classes apart",
    "not_selected": "Not among the most informative, which max_features keeps",
}
_RULES = {
    "target": "target",
    "id": "id",
    "missing": "also read as missing",
    "ignore": "ignored fields",
    "ignore_case": "letter case ignored in",
    "keep_case": "letter case kept in",
}
_LISTED = 30  # classes, or names in a sentence
_BANDS = 10
_CLASS_COLUMNS = 5  # with more classes, a band names its commonest instead
_TITLES_LENGTH = 36  # of those columns together, before each is broken between its words
_COMMONEST = 3
_NAME_LENGTH = 60


def lay_out(summary: Summary, top: int | None) -> Group:
    """Lay out the `top` strongest features and say what is left out; or, given None, everything."""
    return Group(*_Layout(summary, top).parts())


class _Layout:
    def __init__(self, summary: Summary, top: int | None) -> None:
        self._summary, self._shown = summary, summary.features[:top]
        self._most_listed = None if top is None else _LISTED
        self._most_bands = None if top is None else _BANDS
        self._labels = [_name(known.label) for known in summary.classes]

    def parts(self) -> Iterator[RenderableType]:
        summary = self._summary
        features = len(summary.features) + len(summary.unused) + summary.rare_features
        patients = counted(summary.learnt, "patient")
        classes = counted(len(summary.classes), "class", "classes")
        learnt = f"has learnt {patients}, with {classes} and {counted(features, 'feature')}."
        title = (KINDS[summary.classifier].class_name, "bold")
        yield Text.assemble(title, " ", learnt if summary.learnt else "has learnt nothing yet.")
        sections = {
            "Classes": self._classes(),
            "Features, strongest first": self._ranking(),
            "Patients in each band": self._bands(),
            "Unused features": self._unused(),
            "Withheld": self._withheld(),
            "Settings": self._settings(),
            "Reading rules": self._rules(),
        }
        for heading, section in sections.items():
            if body := list(section):
                yield Text(f"\n{heading}", "bold")
                yield from body

    def _classes(self) -> Iterator[RenderableType]:
        classes, learnt = self._summary.classes, self._summary.learnt
        rows = [
            [label, f"{known.records:,}", _percent(known.records / learnt) if learnt else ""]
            for label, known in zip(self._labels, classes[: self._most_listed], strict=False)
        ]
        if rows:
            yield _table(["class", "patients", "share"], rows)
        if rest := classes[len(rows) :]:
            patients = counted(sum(known.records for known in rest), "patient")
            yield Text(
                f"Left out: {counted(len(rest), 'rarer class', 'rarer classes')}, {patients}."
            )

    def _ranking(self) -> Iterator[RenderableType]:
        if not self._shown:
            return
        learnt = self._summary.learnt
        rows = [
            [
                _name(feature.name),
                _percent(1 - sum(feature.missing) / learnt),
                _percent(feature.information),
                *([] if feature.weight is None else [f"{feature.weight:.2f}"]),
            ]
            for feature in self._shown
        ]
        has_weights = self._shown[0].weight is not None
        header = ["feature", "measured in", "information", *(["weight"] if has_weights else [])]
        yield _table(header, rows)
        if rest := [feature.name for feature in self._summary.features[len(rows) :]]:
            yield Text(f"Left out: {counted(len(rest), 'weaker feature')} ({self._listed(rest)}).")
        yield Text(
            "information: the share of the doubt about the class that it removes alone", "dim"
        )
        if has_weights:
            yield Text(
                "weight: how much its evidence counts beside the others'; it starts at 1", "dim"
            )

    def _bands(self) -> Iterator[RenderableType]:
        if not self._shown:
            return
        in_columns = len(self._labels) <= _CLASS_COLUMNS
        header = ["feature", "band", "all", *(self._class_titles() if in_columns else ["by class"])]
        rows: list[list[str]] = []
        for feature in self._shown:
            name = _name(feature.name)
            for text, counts in self._rows_of(feature):
                by_class = [f"{n:,}" for n in counts] if in_columns else [self._commonest(counts)]
                rows.append([name, text, f"{sum(counts):,}", *by_class])
                name = ""
        yield _table(header, rows, left=(0, 1) if in_columns else (0, 1, 3))
        if joined := [f.name for f in self._shown if f.numeric and self._has_too_many_bands(f)]:
            yield Text(f"Neighbouring bands are joined to save room in {self._listed(joined)}.")

    def _class_titles(self) -> list[str]:
        if sum(map(len, self._labels)) <= _TITLES_LENGTH:
            return self._labels
        return [re.sub(r"(?<=[_ -])(?=\w{3})", "\n", label) for label in self._labels]

    def _has_too_many_bands(self, feature: Feature) -> bool:
        return self._most_bands is not None and len(feature.bands) > self._most_bands

    def _rows_of(self, feature: Feature) -> Iterator[tuple[str, list[int]]]:
        """Give a feature's rows. Those that are not values are in brackets."""
        bands = feature.bands
        if feature.numeric and self._has_too_many_bands(feature):
            bands = _joined(bands, math.ceil(len(bands) / _BANDS))
        shown = bands[: self._most_bands]
        yield from ((_name(band.text), band.counts) for band in shown)
        if rest := bands[len(shown) :]:
            yield f"({counted(len(rest), 'more value')})", _summed(rest)
        if feature.rare_values:
            yield f"({counted(feature.rare_values, 'rare value')})", feature.rare
        if any(feature.missing):
            yield "(missing)", feature.missing

    def _commonest(self, counts: list[int]) -> str:
        present = sorted((c for c, n in enumerate(counts) if n), key=lambda c: -counts[c])
        named = present if self._most_listed is None else present[:_COMMONEST]
        parts = [f"{self._labels[c]} {counts[c]:,}" for c in named]
        if rest := present[len(named) :]:
            parts.append(f"others {sum(counts[c] for c in rest):,}")
        return ", ".join(parts)

    def _unused(self) -> Iterator[RenderableType]:
        for cause, why in _CAUSES.items():
            if names := [unused.name for unused in self._summary.unused if unused.cause == cause]:
                yield Text(f"{why}: {self._listed(names)}.")

    def _withheld(self) -> Iterator[RenderableType]:
        summary = self._summary
        values = sum(feature.rare_values for feature in summary.features)
        found = {"feature": summary.rare_features, "rare value": values}
        if withheld := [counted(number, noun) for noun, number in found.items() if number]:
            yield Text(
                f"Found in fewer than {summary.min_count:,} patients: {' and '.join(withheld)}. "
                "A minimum count of 1 shows all."
            )

    def _settings(self) -> Iterator[RenderableType]:
        settings = self._summary.settings.items()
        yield Text(", ".join(f"{name}={self._setting(value)}" for name, value in settings))

    def _setting(self, value: Any) -> str:
        if isinstance(value, Mapping):
            return f"{{{self._listed([f'{key}: {item:g}' for key, item in value.items()])}}}"
        if isinstance(value, list):
            return f"[{self._listed(value)}]"
        return f"{value:g}" if isinstance(value, float) else str(value)

    def _rules(self) -> Iterator[RenderableType]:
        given = {rule: value for rule, value in self._summary.reading.items() if value}
        for rule, value in given.items():
            names = [value] if isinstance(value, str) else value
            yield Text(f"{_RULES.get(rule, rule)}: {self._listed(names)}")
        if not given:
            yield Text("Only those that always hold.")

    def _listed(self, names: Sequence[Any]) -> str:
        return listed(names, self._most_listed, _name)


def _table(header: list[str], rows: list[list[str]], left: Sequence[int] = (0,)) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    columns = zip(header, *rows, strict=True)
    for i, (title, *cells) in enumerate(columns):
        if i in left:
            table.add_column(Text(title), overflow="fold")
        else:  # a long name folds, and the figures stay whole
            widest = max(map(len, cells))
            table.add_column(Text(title), justify="right", overflow="fold", min_width=widest)
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _name(name: object) -> str:
    """Keep users' text short and printable."""
    text = str(name)
    if len(text) > _NAME_LENGTH:  # long names often differ only at their ends
        text = f"{text[: _NAME_LENGTH // 2]}...{text[-_NAME_LENGTH // 2 + 3 :]}"
    return printable_line(text)


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _summed(bands: Sequence[Band]) -> list[int]:
    return [sum(column) for column in zip(*(band.counts for band in bands), strict=True)]


def _joined(bands: list[Band], size: int) -> list[Band]:
    runs = [bands[start : start + size] for start in range(0, len(bands), size)]
    return [Band.between(run[0].low, run[-1].high, _summed(run)) for run in runs]
