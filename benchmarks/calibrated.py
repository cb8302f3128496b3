"""How far the default classifier can be trusted, on real tables and on long streams."""

import numpy as np
import pandas as pd

import streamcredal as sc
from benchmarks import peers
from benchmarks.harness import heading, row
from benchmarks.real_tables import CODED, load, orders
from streamcredal.classifiers.interface import Wanted

CCC, NCC = sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier
FIGURES = ("u65", "coverage", "set size", "single answers", "coverage of the first 50")
MILLION = 1_000_000


def figures(model, X, y):
    """The mean over five orders."""
    found = []
    for order in orders(X, y):
        run = sc.evaluate.sequential(model.clone(), *order)
        half = run.tally(slice(len(y) // 2, None))
        early = run.tally(slice(50)).coverage
        found.append([half.u65, half.coverage, half.mean_set_size, half.determinacy, early])
    return np.mean(found, axis=0)


def decimals(numbers):
    return [f"{number:.3f}" for number in numbers]


def defaults(tables):
    models = {
        "calibrated, no setting (as `run` makes it)": lambda known: CCC(classes=known["classes"]),
        "calibrated, coded columns declared": lambda known: CCC(**known),
        "the same, `pairs=True`": lambda known: CCC(**known, pairs=True),
        "the same, `coverage=0.95`": lambda known: CCC(**known, coverage=0.95),
        "the NCC": lambda known: NCC(**known),
        "the NCC, `alpha=1, missing_at_random=True`": lambda known: NCC(
            **known, alpha=1, missing_at_random=True
        ),
        "the NCC, `coverage=0.95`": lambda known: NCC(**known, coverage=0.95),
        "the paper's NCC, `guarded=False`": lambda known: NCC(**known, guarded=False),
        "naive Bayes": lambda known: sc.NaiveBayes(**known),
    }
    found = {
        name: [figures(make(known), X, y) for X, y, known in tables.values()]
        for name, make in models.items()
    }
    heading("Mean of the ten tables", "model", *FIGURES)
    for name, by_table in found.items():
        row(name, *decimals(np.mean(by_table, axis=0)))
    heading("The calibrated classifier with no setting, by table", "table", *FIGURES)
    for name, numbers in zip(tables, next(iter(found.values())), strict=True):
        row(name, *decimals(numbers))


def beside_peers(tables):
    heading("Beside its peers", "model", "u65", "log loss")
    for name, probabilities_of in peers.MODELS.items():
        scores = []
        for X, y, known in tables.values():
            for order in orders(X, y):
                labels = np.searchsorted(known["classes"], order[1][len(y) // 2 :])
                p = probabilities_of(*order, known)
                scores.append([peers.best_sets_u65(p, labels), peers.log_loss(p, labels)])
        row(name, *decimals(np.mean(scores, axis=0)))


def frozen_u65(model, X, y, known):
    labels = np.searchsorted(known["classes"], y)
    return sc.evaluate.Run(model.labels, model.predict_set_many(X).to_numpy(), labels).tally().u65


def merging(tables):
    heading("u65 after learning the first half", "learnt by", "then frozen", "still learning")
    for name, workers in (("one pass", 1), ("four workers, merged", 4)):
        scores = []
        for X, y, known in tables.values():
            for shuffled, labels in orders(X, y):
                half, model = len(y) // 2, CCC(**known)
                for worker in range(workers):
                    part = CCC(**known)
                    part.learn_many(shuffled[worker:half:workers], labels[worker:half:workers])
                    model.merge(part)
                rest = shuffled[half:], labels[half:]
                frozen = frozen_u65(model, *rest, known)
                scores.append([frozen, sc.evaluate.sequential(model, *rest).tally().u65])
        row(name, *decimals(np.mean(scores, axis=0)))


def long_stream(kind, length=MILLION):
    """18 correlated features and 4 classes. Whatever is late comes halfway."""
    random, half = np.random.default_rng(0), length // 2
    y = random.integers(4, size=length)
    if kind == "a class comes late":
        y[:half] = random.integers(3, size=half)
    means = random.normal(size=(4, 18)) * (4 if kind == "separable" else 0.35)
    if kind == "a feature comes late":
        means[:, 0] = [-3, -1, 1, 3]
    X = means[y] + 0.8 * random.normal(size=(length, 18)) + 0.6 * random.normal(size=(length, 1))
    if kind == "a feature comes late":
        X[:half, 0] = np.nan
    return pd.DataFrame(X), y


def calibration_error(probabilities, labels):
    """The mean gap between the best class's probability and its accuracy, in ten bands."""
    claimed, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    bands = np.minimum(claimed * 10, 9).astype(int)
    return np.abs(np.bincount(bands, claimed - right)).sum() / len(labels)


def long_streams():
    spans = {
        "10,000 to 20,000": slice(10_000, 20_000),
        "the 2,000 after halfway": slice(500_000, 502_000),
        "the next 10,000": slice(502_000, 512_000),
        "the last 10,000": slice(-10_000, None),
    }
    heading("Calibration error (and log loss) on synthetic streams of 1M records", "stream", *spans)
    for kind in ("steady", "separable", "a class comes late", "a feature comes late"):
        model = CCC()
        answers = model.run(model.encode(*long_stream(kind)), Wanted.PROBABILITIES)
        parts = [(answers.probabilities[span], answers.labels[span]) for span in spans.values()]
        row(kind, *(f"{calibration_error(*p):.3f} ({peers.log_loss(*p):.2f})" for p in parts))


def dropped_labs(X, y, known):
    title = "hypothyroid's sick patients after row 2,000, with five lab values blank"
    heading(title, "model", 'answered "negative" alone')
    X = X.copy()
    X.loc[2000:, ["TSH", "T3", "TT4", "T4U", "FTI"]] = np.nan
    sick = 2000 + np.flatnonzero(y[2000:] != "negative")
    models = {"calibrated": CCC(**known), "the NCC": NCC(**known)}
    for name, model in (models | {"the paper's NCC": NCC(**known, guarded=False)}).items():
        sets = sc.evaluate.sequential(model, X, y).label_sets()
        row(name, f"{sum(sets[i] == {'negative'} for i in sick)} of {len(sick)}")


def main():
    tables = {name: load(name) for name in CODED}
    for part in (defaults, beside_peers, merging):
        part(tables)
    long_streams()
    dropped_labs(*tables["hypothyroid"])
