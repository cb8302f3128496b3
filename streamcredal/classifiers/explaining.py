"""Putting names to what the kernels find out about an answer."""

from collections.abc import Sequence
from functools import reduce
from itertools import compress
from operator import or_
from typing import Any

import numpy as np

from streamcredal.classifiers.bands import band_text
from streamcredal.classifiers.explanation import Exclusion, Explanation, Finding, Reason
from streamcredal.counts.counts import Counts
from streamcredal.kernels.inspection import inspect_record
from streamcredal.kernels.reasons import CAUSES, FIRST_RANK
from streamcredal.kernels.slots import DRIFTED
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.censoring import is_censored
from streamcredal.schema.values import Record
from streamcredal.schema.vocabulary import Vocabulary

NO_ANSWER = Reason("too_few_classes", [], [])


def explain(counts: Counts, x: Record, with_findings: bool) -> Explanation:
    classes, names = counts.classes, list(counts.positions)
    packed = counts.pack(x)
    if len(counts.known_classes()) < 2:
        return Explanation([], [], [Reason(NO_ANSWER.cause, [], [])])
    inspect = counts.whole_handle()[inspect_record]
    best, kept, causes, set_aside, excluded, findings = inspect(packed, bool(with_findings))
    explanation = Explanation(
        list(map(classes.__getitem__, kept)),
        [_exclusion(classes, names, *exclusion) for exclusion in excluded],
        reasons_of(classes, causes[0].tolist(), names, causes[1].tolist()) if causes else [],
        best=classes[best],
        findings=_findings(counts, names, x, *findings) if findings else [],
    )
    for f, fate in set_aside:
        (explanation.drifted if fate == DRIFTED else explanation.out_of_range).append(names[f])
    return explanation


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


def _exclusion(
    classes: list[Any],
    names: list[Any],
    beaten: int,
    victor: int,
    margin: float,
    features: Ints,
    shares: Floats,
) -> Exclusion:
    parts = shares.tolist()
    named = dict(zip(map(names.__getitem__, features.tolist()), parts, strict=True))
    return Exclusion(classes[beaten], classes[victor], margin, margin - sum(parts), named)


def _findings(
    counts: Counts, names: list[Any], x: Record, numbers: Floats, counted: Ints
) -> list[Finding]:
    strengths, values, lows, highs = numbers.tolist()
    features, are_numbers, are_near_cuts, *figures = counted.tolist()
    bands: list[str | None] = list(map(band_text, lows, highs, are_near_cuts))
    for k, f in enumerate(() if all(are_numbers) else features):
        if (vocabulary := counts.vocabularies[f]) is not None:
            values[k], bands[k] = _as_given(vocabulary, x.get(names[f])), None
        elif is_censored(given := x.get(names[f])):
            values[k] = str(given).strip()
    return list(map(Finding, map(names.__getitem__, features), values, bands, *figures, strengths))


def _as_given(vocabulary: Vocabulary, value: Any) -> Any:
    """Return a nominal value as the patient's record has it, in a form that JSON can hold."""
    if isinstance(value, str):
        return str(value).strip()
    return bool(value) if isinstance(value, bool | np.bool_) else vocabulary.text_of(value)
