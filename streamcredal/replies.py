"""The objects on the predictions topic, which `run --predictions` writes too."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import compress, repeat
from typing import Any

import msgspec
import numpy as np

from streamcredal.classifiers.explanation import Explanation
from streamcredal.classifiers.interface import Answers
from streamcredal.classifiers.next_tests import NextTest
from streamcredal.schema.arrays import Bools, Ints
from streamcredal.schema.labels import NO_LABEL

_ODD_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_PROBABILITY_DIGITS = 4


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
    time: str | None = None  # a file's replies have none, so that a run can be repeated exactly
    model: str | None = None
    censored: list[str] = []  # sent as a bound, such as "<5"
    unreadable: list[str] = []  # sent as other text in place of a number, and counted as missing
    probability: float | None = None  # of the best guess
    next_tests: list[NextTest] | None = None  # on request, if the set has several classes


class Revision(Prediction, tag="revision"):
    """A learnt case that has changed: it was taken out, answered afresh and learnt again."""


class Notice(Reply, kw_only=True):
    """A reply that gives no new answer."""

    time: str | None = None
    model: str | None = None


class Outcome(Notice, tag="outcome"):
    set: list[Any]  # as issued when the case's results last changed
    label: Any
    partition: int
    offset: int
    waiting: int
    config: str
    # Of that same answer. An earlier release did not store the first two.
    best: Any = None
    probability: float | None = None
    answered: str | None = None  # its time


class EarlyLabel(Notice, tag="early_label"):
    label: Any
    partition: int
    offset: int
    waiting: int
    config: str


class Retraction(Notice, tag="retraction"):
    was: str  # "learnt" or "waiting"
    partition: int
    offset: int
    waiting: int
    config: str


class Expiry(Notice, tag="expired"):
    reason: str  # "age" or "capacity"
    partition: int
    waiting: int
    label: Any = None  # if it was a label that waited


class Forgetting(Notice, tag="forgotten"):
    reason: str  # "age" or "capacity"
    partition: int
    waiting: int


@dataclass
class ModelVersion:
    """Names each state of a model by how many changes led to it.

    No id, value or label goes into a digest, so it cannot confirm a guess at who was learnt.
    """

    lineage: str  # tells this model's history from another's
    forgotten: int = 0  # records taken out of the counts so far
    window: float = math.inf  # the most that it holds; those that it pushes out go on being counted

    def digests(self, learnt: Ints) -> list[str]:
        """Return the digest for each number of records held."""
        changes = (learnt + 2 * self.forgotten).astype(np.uint64)
        # An odd factor maps 64-bit words one to one, so no two states share a digest.
        words = (changes + np.uint64(int(digest_of(self.lineage), 16))) * _ODD_FACTOR
        return words.astype(">u8").tobytes().hex(" ", 8).split()

    def digest(self, learnt: int) -> str:
        return self.digests(np.array([learnt]))[0]


@lru_cache(maxsize=1024)  # the cases of one batch share their time
def time_text(seconds: float) -> str:
    """Write a time as replies do.

    >>> time_text(1.5)
    '1970-01-01T00:00:01.500Z'
    """
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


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


def _best_probabilities(answers: Answers) -> list[float | None]:
    if not answers.classes:
        return [None] * len(answers.best)
    rows = np.arange(len(answers.best))
    chosen = answers.probabilities[rows, answers.best]
    stated: list[float | None] = chosen.round(_PROBABILITY_DIGITS).tolist()
    for row in rows[answers.best == NO_LABEL].tolist():
        stated[row] = None
    return stated


def predictions(
    answers: Answers,
    ids: Sequence[Any],
    partition: int,
    offsets: Sequence[int],
    waiting: Sequence[int],
    config: str,
    version: ModelVersion,
    time: str | None = None,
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
            np.minimum(learnt, version.window).astype(np.int64).tolist(),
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
            repeat(time),
            version.digests(learnt),
            repeat([]),
            repeat([]),
            _best_probabilities(answers),
        )
    )
