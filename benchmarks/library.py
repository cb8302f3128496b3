"""The library beside river and scikit-learn: 18 features, 4 classes, 5% missing, one thread."""

from river import naive_bayes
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


def main():
    X, y = numeric_table(MILLION)
    codes, names = graded(X), list(X)
    numbers, words = records(X[:50_000], y[:50_000]), records(worded(X[:50_000]), y[:50_000])

    heading("Classify, then learn", *VERSUS)
    categorical = per_record(naive_bayes.CategoricalNB, words[:5000])
    gaussian = per_record(naive_bayes.GaussianNB, numbers[:5000])
    filled = codes.fillna(5).astype(int)  # scikit-learn needs missing as a code; this is not timed
    batch = MILLION / seconds(lambda: CategoricalNB().fit(filled, y).predict(filled), 5)
    for name, make in CLASSIFIERS.items():
        ours = per_record(make, words)
        versus(f"{name}, dicts of words", ours, "river CategoricalNB", categorical, 2)
        ours = per_record(make, numbers)
        versus(f"{name}, dicts of numbers", ours, "river GaussianNB", gaussian, 2)
        ours = per_row(make(nominal_attributes=names), codes, y)
        versus(f"{name}, 1M nominal rows", ours, "scikit-learn CategoricalNB", batch, 2)
        versus(f"{name}, 1M numeric rows", per_row(make(), X, y), "river GaussianNB", gaussian, 2)

    heading(
        "Growth with the stream, numeric", "records", "µs a record", "model in memory", "model file"
    )
    for length in (100_000, MILLION):
        model = sc.CalibratedCredalClassifier()
        rate = per_row(model, X[:length], y[:length])
        model.learn_many(X[:length], y[:length])
        sizes = model._raw_memory_usage, len(model.to_bytes())
        row(f"{length:,}", f"{1e6 / rate:.2f}", *(f"{size / 1e6:.2f} MB" for size in sizes))
