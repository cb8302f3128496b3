"""The objects on the predictions topic, which `run --predictions` writes too."""

import hashlib
from collections.abc import Sequence
from itertools import compress, repeat
from typing import Any

import msgspec
import numpy as np

from streamcredal.classifiers.explanation import Explanation
from streamcredal.classifiers.interface import Answers
from streamcredal.schema.arrays import Bools
from streamcredal.schema.labels import NO_LABEL


class Reply(msgspec.Struct, tag_field="event", omit_defaults=True, gc=False):
    id: Any


class Prediction(Reply, tag="prediction"):
    set: list[Any]
    best: Any
    learnt: int
    missing: list[str]
    unseen: list[str]
    partition: int
    offset: int
    waiting: int  # records of this partition that wait for a label
    config: str
    label: Any = None
    explanation: Explanation | None = None
    out_of_range: list[str] = []  # numbers so far from those learnt that they counted as missing
    drifted: list[str] = []  # features set aside, as recent labels keep contradicting them


class Outcome(Reply, tag="outcome"):
    set: list[Any]  # as first issued
    label: Any
    partition: int
    offset: int
    waiting: int
    config: str


class Retraction(Reply, tag="retraction"):
    was: str  # "learnt" or "waiting"
    partition: int
    offset: int
    waiting: int
    config: str


class Expiry(Reply, tag="expired"):
    reason: str  # "age" or "capacity"
    partition: int
    waiting: int


def digest_of(settings: object) -> str:
    """Return the short hash by which a reply names the settings behind it."""
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:12]


def _names_by_row(names: Sequence[Any], marks: Bools) -> list[list[Any]]:
    """List the marked names of each row, working out each distinct row once."""
    if not marks.any():
        return [[]] * len(marks)
    packed = np.ascontiguousarray(np.packbits(marks, axis=1))
    patterns = packed.view(f"V{packed.shape[1]}").ravel().tolist()
    rows = dict(zip(patterns, range(len(patterns)), strict=True))
    distinct = marks[list(rows.values())].tolist()
    lists = dict(zip(rows, (list(compress(names, row)) for row in distinct), strict=True))
    return [lists[pattern] for pattern in patterns]


def predictions(
    answers: Answers,
    ids: Sequence[Any],
    partition: int,
    offsets: Sequence[int],
    waiting: Sequence[int],
    config: str,
) -> list[Prediction]:
    """Describe the answers to a batch."""
    classes, labelled = [*answers.classes, None], answers.labels != NO_LABEL
    learnt = answers.learnt + np.cumsum(labelled) - labelled
    # By name, since the features' positions depend on the model's past.
    order = sorted(range(len(answers.features)), key=lambda f: str(answers.features[f]))
    names = [answers.features[f] for f in order]
    return list(
        map(
            Prediction,
            ids,
            _names_by_row(classes, answers.sets),
            map(classes.__getitem__, answers.best.tolist()),
            learnt.tolist(),
            _names_by_row(names, answers.missing[:, order]),
            _names_by_row(names, answers.unseen[:, order]),
            repeat(partition),
            offsets,
            waiting,
            repeat(config),
            map(classes.__getitem__, answers.labels.tolist()),
            repeat(None),
            _names_by_row(names, answers.out_of_range[:, order]),
            _names_by_row(names, answers.drifted[:, order]),
        )
    )
