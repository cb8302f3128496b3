"""The library beside river and scikit-learn: 18 features, 4 classes, 5% missing, one thread."""

from river import naive_bayes
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import CategoricalNB

import streamcredal as sc
from benchmarks.harness import (
    VERSUS,
    classify_then_learn,
    graded,
    heading,
    numeric_table,
    records,
    row,
    seconds,
    versus,
    worded,
)

MILLION = 1_000_000
CLASSIFIERS = {"calibrated": sc.CalibratedCredalClassifier, "NCC": sc.NaiveCredalClassifier}


def per_record(make, stream, repeats=3):
    return len(stream) / seconds(lambda: classify_then_learn(make(), stream), repeats)


def per_row(model, X, y):
    return len(y) / seconds(lambda: sc.evaluate.sequential(model.clone(), X, y), 5)


def dictionaries():
    heading("Dictionaries, one at a time", *VERSUS)
    for features, rows, words in (
        (18, 100_000, True),
        (18, 100_000, False),
        (130, 20_000, False),
        (2000, 4000, False),
    ):
        X, y = numeric_table(rows, features)
        stream = records(worded(X) if words else X, y)
        peer = naive_bayes.CategoricalNB if words else naive_bayes.GaussianNB
        theirs = per_record(peer, stream[: rows // 20])
        for name, make in CLASSIFIERS.items():
            path = f"{name}, {features:,} {'words' if words else 'numbers'}"
            versus(path, per_record(make, stream), f"river {peer.__name__}", theirs)


def frames(X, y):
    heading("Frames", *VERSUS)
    codes, some = graded(X), slice(200_000)
    filled = codes.fillna(5).astype(int)  # scikit-learn needs missing as a code; this is not timed
    counting = MILLION / seconds(lambda: CategoricalNB().fit(filled, y).predict(filled), 5)
    boosting = some.stop / seconds(
        lambda: (
            HistGradientBoostingClassifier(random_state=0).fit(X[some], y[some]).predict(X[some])
        ),
        1,
    )
    for name, make in CLASSIFIERS.items():
        ours = per_row(make(nominal_attributes=list(X)), codes, y)
        versus(f"{name}, 1M rows of codes", ours, "scikit-learn CategoricalNB", counting)
        ours = per_row(make(), X[some], y[some])
        versus(
            f"{name}, 200,000 rows of numbers",
            ours,
            "scikit-learn HistGradientBoostingClassifier",
            boosting,
        )


def main():
    X, y = numeric_table(MILLION)
    dictionaries()
    frames(X, y)
    heading(
        "Growth with the stream, numeric", "records", "µs a record", "model in memory", "model file"
    )
    for length in (100_000, MILLION):
        model = sc.CalibratedCredalClassifier()
        rate = per_row(model, X[:length], y[:length])
        model.learn_many(X[:length], y[:length])
        sizes = model._raw_memory_usage, len(model.to_bytes())
        row(f"{length:,}", f"{1e6 / rate:.2f}", *(f"{size / 1e6:.2f} MB" for size in sizes))
