"""Putting names to what the kernels find out about an answer."""

from collections.abc import Sequence
from functools import reduce
from itertools import compress
from operator import or_
from typing import Any

import numpy as np

from streamcredal.classifiers.bands import band_around, band_text
from streamcredal.classifiers.explanation import Exclusion, Explanation, Finding, Reason
from streamcredal.counts.counts import Counts
from streamcredal.kernels import slots
from streamcredal.kernels.inspection import inspect_record
from streamcredal.kernels.reasons import CAUSES, FIRST_RANK
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.censoring import is_censored
from streamcredal.schema.values import Record
from streamcredal.schema.vocabulary import Vocabulary

NO_ANSWER = Reason("too_few_classes", [], [])


def explain(counts: Counts, x: Record, with_findings: bool) -> Explanation:
    packed, classes, names = counts.pack(x), counts.classes, list(counts.positions)
    if len(counts.known_classes()) < 2:
        return Explanation([], [], [Reason(NO_ANSWER.cause, [], [])])
    best, answer, causes, fates, excluded, findings = counts.whole_handle()[inspect_record](packed)
    kept = list(compress(classes, answer.tolist()))
    is_open = len(kept) > 1
    return Explanation(
        kept,
        [_exclusion(classes, names, *exclusion) for exclusion in excluded],
        reasons_of(classes, causes[0].tolist(), names, causes[1].tolist()) if is_open else [],
        _named(names, fates, slots.OUT_OF_RANGE),
        _named(names, fates, slots.DRIFTED),
        classes[best],
        _findings(counts, names, x, *findings) if with_findings else [],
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
    (strengths, values, lows, highs), (features, *figures) = numbers.tolist(), counted.tolist()
    bands: list[str | None] = [None] * len(features)
    for k, f in enumerate(features):
        if (vocabulary := counts.vocabularies[f]) is None:
            bands[k] = band_around(values[k], lows[k], highs[k])
            if type(given := x.get(names[f])) is str and is_censored(given):
                values[k], bands[k] = given.strip(), band_text(lows[k], highs[k])
        else:
            values[k] = _as_given(vocabulary, x.get(names[f]))
    return list(map(Finding, map(names.__getitem__, features), values, bands, *figures, strengths))


def _as_given(vocabulary: Vocabulary, value: Any) -> Any:
    """Return a nominal value as the patient's record has it, in a form that JSON can hold."""
    if isinstance(value, str):
        return str(value).strip()
    return bool(value) if isinstance(value, bool | np.bool_) else vocabulary.text_of(value)
