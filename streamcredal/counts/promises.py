"""Making, storing and merging the promises of coverage."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from streamcredal.kernels.coverage import score_bin, set_thresholds
from streamcredal.kernels.table import PROMISE, SCORE_BINS, CountTable, Structs
from streamcredal.schema.arrays import Floats
from streamcredal.schema.labels import label_key

Coverage = float | Mapping[Any, float] | None
ALL_CLASSES = ""  # the key of a promise that is not made for one class

_FORMAT_1_RECORDS = 200


def promised(coverage: Coverage) -> dict[str, float]:
    """Return each promised coverage, under the key by which it is stored."""
    if isinstance(coverage, Mapping):
        return {promise_key(label): share for label, share in coverage.items()}
    return {} if coverage is None else {ALL_CLASSES: coverage}


def promise_key(label: Any) -> str:
    return f"class {label_key(label, keep_case=True)}"


def new_promises(coverage: Coverage) -> Structs:
    shares = list(promised(coverage).values())
    promises = np.zeros(len(shares), PROMISE)
    promises["miss_rate"], promises["threshold"] = 1 - np.array(shares), math.inf
    return promises


def add_scores(table: CountTable, keys: list[str], scores: Mapping[str, Floats]) -> None:
    for promise, key in zip(table.promises, keys, strict=True):
        promise["scores"] += scores.get(key, 0.0)
    if keys:
        set_thresholds(table.promises)


def format_1_scores(balance: float, features: int) -> dict[str, Floats]:
    """Make scores that give the threshold which format 1 worked out from the balance alone."""
    if balance <= 0:
        return {}
    margin = 0.4 * math.sqrt(features + 1) * (6 / balance - 1)
    scores = np.zeros(SCORE_BINS)
    scores[score_bin(math.exp(min(margin, 700)))] = _FORMAT_1_RECORDS
    return {ALL_CLASSES: scores}
