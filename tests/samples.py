"""Synthetic streams and the real tables, for tests."""

import csv
from pathlib import Path

import numpy as np
import pytest

from streamcredal.counts.state import NumericState

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
CREDAL_KINDS = ["calibrated", "ncc"]
TABLES = [
    "alzheimer-csf",
    "audiology",
    "breast-cancer",
    "dermatology",
    "heart-disease",
    "hypothyroid",
    "kidney-disease",
    "primary-tumor",
    "soybean",
    "vote",
]


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"the reference file {path} is not beside this checkout")
    return SHARED / path


def real_table(name):
    with shared(f"data/{name}.csv").open(encoding="utf-8") as file:
        rows = [{k: v or None for k, v in row.items()} for row in csv.DictReader(file)]
    return rows, [row.pop("class") for row in rows]


def mixed_stream(n, seed=0, missing=0.05, classes=("AD", "DLB", "VD")):
    """Records with two numeric and two nominal features that depend on the class."""
    random = np.random.default_rng(seed)
    X, y = [], []
    for c in random.integers(len(classes), size=n).tolist():
        x = {
            "age": round(random.normal(70 + 4 * c, 6)),
            "score": random.normal(c - 1, 1),
            "site": f"s{random.binomial(4, 0.2 + 0.6 * c / len(classes))}",
            "tremor": "yes" if random.random() < 0.2 + 0.6 * (c % 2) else "no",
        }
        X.append({k: None if random.random() < missing else v for k, v in x.items()})
        y.append(classes[c])
    return X, y


def one_by_one(model, X, y):
    sets = []
    for x, label in zip(X, y, strict=True):
        sets.append(model.predict_set_one(x))
        if label is not None:
            model.learn_one(x, label)
    return sets


def counts_by_name(model, bins=True):
    """Everything that a model has counted, in a form that ignores the order of arrival."""
    state = model.state()

    def by_class(row):
        return {c: n for c, n in zip(state.classes, row.tolist(), strict=True) if n}

    counted = {None: by_class(state.class_counts)}
    for f in state.counted:
        if isinstance(f, NumericState):
            cells = dict(zip(f.cell_keys.tolist(), map(by_class, f.cell_counts), strict=True))
            binned = (f.cuts.tolist(), [by_class(row) for row in f.counts]) if bins else None
            counted[f.name] = f.cell_shifts.tolist(), cells, binned
        else:
            counted[f.name] = dict(zip(f.values, map(by_class, f.counts), strict=True))
    return counted
