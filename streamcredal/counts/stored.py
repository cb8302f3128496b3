"""Matching what another model stored, by name, to this model's codes.

Stored classes and values are exact, so the reading rules do not apply to them again. Nor does the
limit on a feature's values: models that each kept to it must still add up.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from streamcredal.counts.counts import Counts
from streamcredal.counts.declarations import Growth
from streamcredal.errors import InputError
from streamcredal.schema.arrays import Ints
from streamcredal.schema.labels import label_key, undeclared_class
from streamcredal.schema.vocabulary import Vocabulary


def plan_stored(
    counts: Counts, classes: Sequence[Any], features: Mapping[Hashable, Sequence[str] | None]
) -> Growth:
    """Say what is new among some classes, and features with their values or None if numeric."""
    found = _found_classes(counts, classes)
    growth = Growth([label for label, code in zip(classes, found, strict=True) if code is None])
    if growth.classes and counts.labels.declared:
        raise undeclared_class(growth.classes[0])
    for name, values in features.items():
        if name in counts.positions and (values is None or not counts.may_be_text(name)):
            vocabulary = counts.vocabularies[counts.positions[name]]
        else:
            vocabulary = None if values is None else counts.new_vocabulary(name)
            growth.features[name] = vocabulary
        if (values is None) != (vocabulary is None):
            was, now = ("numeric", "nominal") if values is None else ("nominal", "numeric")
            raise InputError(f"feature {name!r} was learnt as {was}, but here it is {now}")
        if vocabulary is None or values is None:
            continue
        if new := [text for text in values if vocabulary.find(text) is None]:
            if vocabulary.declared:
                raise InputError(f"feature {name!r} has learnt a value that is not declared for it")
            growth.values[name] = new
    return growth


def _found_classes(counts: Counts, classes: Sequence[Any]) -> list[int | None]:
    """Find each class itself or else, unless two would then be one, another spelling of it."""
    codes = [counts.labels.codes.get(label) for label in classes]
    if None in codes:
        free = {label_key(k, keep_case=True): c for k, c in counts.labels.codes.items()}
        for i, label in enumerate(classes):
            if codes[i] is None and (code := free.get(label_key(label, True))) not in codes:
                codes[i] = code
    return codes


def class_codes(counts: Counts, classes: Sequence[Any]) -> Ints:
    """Return the codes of stored classes, once the counts have grown to hold them."""
    return np.array(_found_classes(counts, classes), np.int64)


def value_codes(vocabulary: Vocabulary, texts: Sequence[str]) -> Ints:
    return np.array([vocabulary.codes[vocabulary.find(text) or text] for text in texts], np.int64)
