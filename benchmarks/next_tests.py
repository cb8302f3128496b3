"""How well the next test is chosen: each held-out patient starts with no results at all."""

import math

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import streamcredal as sc
from benchmarks.harness import heading, row
from benchmarks.real_tables import CODED, load

TESTS = 3
NEAR = 0.02
MOST_PATIENTS = 200  # of each fold


def one_at_a_time(model, patient, forecasts):
    """Yield the feature that the model asks for next, of those that the table has a result for."""
    known, costs = {}, {name: math.inf for name in model.features if name not in patient}
    while tests := model.next_tests(known, costs):
        known[tests[0].feature] = patient[tests[0].feature]
        if len(known) <= TESTS:
            forecasts.append((tests[0].chance_of_single, len(model.predict_set_one(known)) == 1))
        yield tests[0].feature


def hits_after_each(model, patient, label, order, most):
    """Say whether the best guess is right after each of the first `most` tests."""
    known, hits = {}, []
    for name in order:
        known[name] = patient[name]
        hits.append(model.predict_one(known) == label)
        if len(hits) == most:
            break
    return hits + [model.predict_one(known) == label] * (most - len(hits))


def measure(make, X, y, settings, most):
    """Return each way's accuracy after 1 to `most` tests, that with all, and the forecasts."""
    random, hits, with_all, forecasts = np.random.default_rng(0), [], [], []
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        model, shuffled = make(**settings), random.permutation(train)
        model.learn_many(X.iloc[shuffled], y[shuffled])
        overall = [test.feature for test in model.next_tests({})]
        for i in random.permutation(test)[:MOST_PATIENTS]:
            patient = {name: value for name, value in X.iloc[i].items() if not pd.isna(value)}
            orders = (
                one_at_a_time(model, patient, forecasts),
                [name for name in overall if name in patient],
                random.permutation(list(patient)).tolist(),
            )
            hits.append([hits_after_each(model, patient, y[i], o, most) for o in orders])
            with_all.append(model.predict_one(patient) == y[i])
    return np.mean(hits, axis=0), np.mean(with_all), np.mean(forecasts, axis=0)


def needed(accuracies, with_all):
    enough = np.flatnonzero(accuracies >= with_all - NEAR)
    return int(enough[0]) + 1 if len(enough) else f"over {len(accuracies)}"


def main():
    for make in (sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier):
        heading(
            f"{make.__name__}: accuracy after {TESTS} tests",
            *("table", "features", "chosen", "best overall", "random", "all"),
            *("tests needed: chosen", "best overall", "chance of single: said", "seen"),
        )
        figures = []
        for name in CODED:
            X, y, settings = load(name)
            ways, with_all, forecasts = measure(make, X, y, settings, min(X.shape[1], 20))
            figures.append([*ways[:, TESTS - 1], with_all, *forecasts])
            shares = [f"{share:.3f}" for share in figures[-1]]
            counts = [needed(way, with_all) for way in ways[:2]]
            row(name, X.shape[1], *shares[:4], *counts, *shares[4:])
        means = [f"{share:.3f}" for share in np.mean(figures, axis=0)]
        row("mean", "", *means[:4], "", "", *means[4:])
