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


def per_record(make, stream, repeats=3):
    return len(stream) / seconds(lambda: classify_then_learn(make(), stream), repeats)


def main():
    X, y = numeric_table(MILLION)
    codes, names = graded(X), list(X)
    numbers, words = records(X[:50_000], y[:50_000]), records(worded(X[:50_000]), y[:50_000])
    NCC = sc.NaiveCredalClassifier

    heading("Classify, then learn", *VERSUS)
    categorical = per_record(naive_bayes.CategoricalNB, words[:5000])
    versus("dicts, nominal", per_record(NCC, words), "river CategoricalNB", categorical, 30)
    gaussian = per_record(naive_bayes.GaussianNB, numbers[:5000])
    versus(
        "dicts, numeric, 50,000 records", per_record(NCC, numbers), "river GaussianNB", gaussian, 15
    )
    filled = codes.fillna(5).astype(int)  # scikit-learn needs missing as a code; this is not timed
    theirs = MILLION / seconds(lambda: CategoricalNB().fit(filled, y).predict(filled), 5)
    ours = MILLION / seconds(
        lambda: sc.evaluate.sequential(NCC(nominal_attributes=names), codes, y), 5
    )
    versus(
        "`sequential`, 1M nominal rows", ours, "scikit-learn CategoricalNB fit + predict", theirs, 2
    )
    ours = MILLION / seconds(lambda: sc.evaluate.sequential(NCC(), X, y))
    versus("`sequential`, 1M numeric rows", ours, "river GaussianNB", gaussian, 100)

    heading(
        "Growth with the stream, numeric", "records", "µs a record", "model in memory", "model file"
    )
    for length in (100_000, MILLION):
        time = seconds(lambda n=length: sc.evaluate.sequential(NCC(), X[:n], y[:n]))
        model = NCC()
        model.learn_many(X[:length], y[:length])
        sizes = model._raw_memory_usage, len(model.to_bytes())
        row(
            f"{length:,}", f"{1e6 * time / length:.2f}", *(f"{size / 1e6:.2f} MB" for size in sizes)
        )
