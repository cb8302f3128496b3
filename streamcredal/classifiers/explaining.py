"""Putting names to what the kernels find out about an answer."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import compress
from operator import itemgetter, or_
from typing import Any

import numpy as np

from streamcredal.classifiers.bands import band_around
from streamcredal.classifiers.explanation import Exclusion, Explanation, Finding, Reason
from streamcredal.counts.counts import Counts
from streamcredal.kernels import slots
from streamcredal.kernels.inspection import inspect_record
from streamcredal.kernels.reasons import CAUSES, FIRST_RANK
from streamcredal.schema.arrays import Floats
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.values import Record
from streamcredal.schema.vocabulary import Vocabulary

NO_ANSWER = Reason("too_few_classes", [], [])


def explain(counts: Counts, x: Record, with_findings: bool) -> Explanation:
    packed = counts.pack(x)
    best, answer, causes, fates, contest, figures = inspect_record(counts.whole_handle(), packed)
    classes, names, fates = counts.classes, list(counts.positions), fates.tolist()
    kept = list(compress(classes, answer.tolist()))
    if not kept:
        return Explanation([], [], [Reason(NO_ANSWER.cause, [], [])])
    return Explanation(
        kept,
        _exclusions(classes, names, *(array.tolist() for array in contest)),
        reasons_of(classes, causes[0].tolist(), names, causes[1].tolist()) if len(kept) > 1 else [],
        _named(names, fates, slots.OUT_OF_RANGE),
        _named(names, fates, slots.DRIFTED),
        classes[best],
        _findings(counts, x, memoryview(packed).cast("d"), figures) if with_findings else [],
    )


def reasons_of(
    classes: Sequence[Any], by_class: list[int], names: Sequence[Any], by_feature: list[int]
) -> list[Reason]:
    """Read the flags of the causes that keep each class in, and that each feature is behind."""
    present = reduce(or_, by_class)
    blamed = compress(zip(names, by_feature, strict=True), by_feature)
    ranked = sorted(blamed, key=lambda pair: -(pair[1] // FIRST_RANK))
    return [
        Reason(
            cause,
            [label for label, flags in zip(classes, by_class, strict=True) if flags >> bit & 1],
            [name for name, flags in ranked if flags >> bit & 1],
        )
        for bit, cause in enumerate(CAUSES)
        if present >> bit & 1
    ]


def _named(names: list[Any], fates: list[int], fate: int) -> list[Any]:
    return [names[f] for f, its in enumerate(fates) if its == fate] if fate in fates else []


def _exclusions(
    classes: list[Any],
    names: list[Any],
    victors: list[int],
    margins: list[float],
    shares: list[list[float]],
) -> list[Exclusion]:
    exclusions = []
    for label, victor, margin, row in zip(classes, victors, margins, shares, strict=True):
        if victor != NO_LABEL:
            parts = [part for part in zip(names, row, strict=True) if not math.isnan(part[1])]
            ranked = dict(sorted(parts, key=itemgetter(1), reverse=True))
            prior = margin - math.fsum(ranked.values())
            exclusions.append(Exclusion(label, classes[victor], margin, prior, ranked))
    return exclusions


def _findings(counts: Counts, x: Record, coded: Sequence[float], figures: Floats) -> list[Finding]:
    findings = []
    for name, vocabulary, number, (strength, low, high, *counted) in zip(
        counts.positions, counts.vocabularies, coded, figures.tolist(), strict=True
    ):
        if not math.isnan(strength):
            value = number if vocabulary is None else _as_given(vocabulary, x.get(name))
            band = band_around(number, low, high) if vocabulary is None else None
            in_class, of_class, in_others, of_others = map(int, counted)
            findings.append(
                Finding(name, value, band, in_class, of_class, in_others, of_others, strength)
            )
    return sorted(findings, key=lambda finding: -abs(finding.strength))


def _as_given(vocabulary: Vocabulary, value: Any) -> Any:
    """Return a nominal value as the patient's record has it, in a form that JSON can hold."""
    if isinstance(value, str):
        return str(value).strip()
    return bool(value) if isinstance(value, bool | np.bool_) else vocabulary.text_of(value)
