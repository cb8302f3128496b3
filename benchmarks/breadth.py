"""Other shapes of data and other doors, each beside the fastest peer that can take it."""

import polars as pl
import pyarrow as pa
from river import compose, naive_bayes
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import streamcredal as sc
from benchmarks.harness import (
    classify_then_learn,
    graded,
    heading,
    numeric_table,
    records,
    row,
    seconds,
    worded,
)

CCC = sc.CalibratedCredalClassifier
SHAPES = [  # rows, features, classes, share missing
    (300, 5, 2, 0),
    (300, 130, 24, 0.5),
    (300, 2000, 2, 0),
    (1_000_000, 5, 2, 0.5),
    (100_000, 5, 200, 0),
    (50_000, 130, 2, 0),
    (50_000, 130, 24, 0.5),
    (5000, 130, 200, 0),
    (5000, 2000, 24, 0.5),
]


def dict_ratio(X, y, peer):
    """Time the records after the first 3,000, or half; the peer gets fewer, being slow."""
    stream = records(X[:6000], y[:6000])
    half, rates = len(stream) // 2, []
    for model, timed in ((CCC(), half), (peer(), max(200_000 // (X.shape[1] * len(set(y))), 3))):
        for x, label in stream[:half][: None if isinstance(model, CCC) else 2 * len(set(y)) + 100]:
            model.learn_one(x, label)
        part = stream[half : half + timed]
        rates.append(len(part) / seconds(lambda m=model, p=part: classify_then_learn(m, p), 1))
    return f"{rates[0] / rates[1]:.1f}×"


def frame_ratios(X, y, peer, filled, **settings):
    repeats = 5 if X.size < 10**6 else 2
    theirs = seconds(lambda: peer().fit(filled, y).predict(filled), repeats)
    for make in (CCC, sc.NaiveCredalClassifier):
        ours = seconds(lambda m=make: sc.evaluate.sequential(m(**settings), X, y), repeats)
        yield f"{theirs / ours:.2f}×"


def main():
    classify_then_learn(CCC(), records(*numeric_table(10)))
    heading(
        "Speed as a multiple of the peer's",
        *("rows", "features", "classes", "missing"),
        *("dicts of words", "dicts of numbers"),
        *("frame of codes", "the same, NCC", "frame of numbers", "the same, NCC"),
    )
    for rows, features, classes, missing in SHAPES:
        X, y = numeric_table(rows, features, classes, missing)
        codes = graded(X)
        row(
            *(f"{rows:,}", f"{features:,}", classes, f"{missing:.0%}"),
            dict_ratio(worded(X[:6000]), y, naive_bayes.CategoricalNB),
            dict_ratio(X, y, naive_bayes.GaussianNB),
            *frame_ratios(
                codes, y, CategoricalNB, codes.fillna(5).astype(int), nominal_attributes=list(X)
            ),
            *frame_ratios(X, y, GaussianNB, X.fillna(0)),
        )

    X, y = numeric_table(200_000)
    heading("µs a record through each door", "door", "words", "numbers")
    tables = worded(X), X
    for name, convert in {
        "pandas": lambda t: t,
        "polars": pl.from_pandas,
        "pyarrow": pa.Table.from_pandas,
    }.items():
        times = [
            seconds(lambda t=t: sc.evaluate.sequential(CCC(), t, y)) for t in map(convert, tables)
        ]
        row(f"`sequential`, {name}", *(f"{1e6 * time / len(y):.2f}" for time in times))
    streams = [records(table[:30_000], y[:30_000]) for table in tables]
    pipe = sc.SetPredictor(compose.Discard("id") | CCC())
    times = [seconds(lambda s=s: classify_then_learn(pipe.clone(), s)) for s in streams]
    row("a river pipeline", *(f"{1e6 * time / 30_000:.1f}" for time in times))
