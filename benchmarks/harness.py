"""Synthetic streams, timing and tables."""

import gc
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def numeric_table(
    rows: int, features: int = 18, classes: int = 4, missing: float = 0.05
) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    y = random.integers(classes, size=rows)
    X = random.normal(size=(rows, features)) + 0.5 * random.normal(size=(classes, features))[y]
    X[random.random(X.shape) < missing] = np.nan
    return pd.DataFrame(X, columns=[f"f{i}" for i in range(features)]), y


def graded(X: pd.DataFrame) -> pd.DataFrame:
    """The same features as codes from 0 to 4."""
    return X.round().clip(-2, 2) + 2


def worded(X: pd.DataFrame) -> pd.DataFrame:
    words = np.array(["none", "slight", "mild", "marked", "severe", None], object)
    return pd.DataFrame(words[graded(X).fillna(5).to_numpy(int)], columns=X.columns)


def records(X: pd.DataFrame, y: np.ndarray) -> list[tuple[dict[str, Any], int]]:
    """Dictionaries without their missing values, which river's classifiers cannot take."""
    rows = ({k: v for k, v in x.items() if not pd.isna(v)} for x in X.to_dict("records"))
    return list(zip(rows, y.tolist(), strict=True))


def classify_then_learn(model: Any, stream: list[tuple[dict[str, Any], int]]) -> None:
    predict = getattr(model, "predict_set_one", model.predict_one)
    for x, y in stream:
        predict(x)
        model.learn_one(x, y)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of several runs, which leaves compilation out."""
    times = []
    for _ in range(repeats):
        gc.collect()
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def versus(path: str, ours: float, peer: str, theirs: float) -> None:
    """Print a row of two speeds in records a second."""
    row(path, f"{ours:,.0f}", peer, f"{theirs:,.0f}", f"{ours / theirs:,.2f}×")


VERSUS = ("path", "records/s", "beside", "records/s", "ratio")
