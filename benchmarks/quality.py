"""The quality of the answers on real tables, for docs/study.md and docs/settings.md."""

import warnings
from collections import deque

import numpy as np
from crepes import ConformalClassifier

import streamcredal as sc
from benchmarks.harness import heading, row
from benchmarks.real_tables import CODED, averaged, load, orders, second_halves
from streamcredal.tally import Tally

NCC = sc.NaiveCredalClassifier
MAR = {"missing_at_random": True}
SETTINGS = [
    {},
    {"alpha": 1},
    {"alpha": 1, **MAR},
    {"alpha": 1, **MAR, "max_features": 20},
    {"alpha": 1, **MAR, "s": 0.25},
    {"alpha": 0.3, **MAR, "s": 0.1},  # the best of a small grid, on other orders of these tables
    {"alpha": 1, **MAR, "coverage": 0.95},
    {"coverage": 0.95},
]


def delayed(model, X, y, delay):
    pending, tally = deque(), Tally()
    for x, label in zip(X.to_dict("records"), y.tolist(), strict=True):
        answer = model.predict_set_one(x)
        tally.add(len(answer), label in answer)
        pending.append((x, label, answer))
        if len(pending) > delay:
            model.learn_one(*pending.popleft())
    return tally


def crepes_second_half(X, y, known):
    """Split conformal naive Bayes: learn a quarter, calibrate on a quarter and then online."""
    quarter, half, model = len(y) // 4, len(y) // 2, sc.NaiveBayes(**known)
    model.learn_many(X[:quarter], y[:quarter])
    scores = 1 - model.predict_proba_many(X).to_numpy()
    labels = np.searchsorted(known["classes"], y)
    conformal = ConformalClassifier().fit(scores[np.arange(quarter, half), labels[quarter:half]])
    p = conformal.predict_p_online(scores[half:], np.arange(scores.shape[1]), labels[half:], seed=0)
    sets = p > 0.05
    return sets[np.arange(len(sets)), labels[half:]].mean(), sets.sum(axis=1).mean()


def study(tables):
    found = {
        name: sc.evaluate.study(X, y, **known).comparison for name, (X, y, known) in tables.items()
    }
    heading("The paper's protocol, in percent", "table", "C₁", "Cs", "N", "Ns", "Rs", "S", "dumb")
    for name, comparison in found.items():
        row(name, *comparison.shares.values())
    heading(
        "The paper's findings",
        "table",
        "C₁ > N",
        "N > Ns",
        "Cs > dumb",
        "set size, NCC",
        "RoC",
        "RoC less informative",
    )
    for name, c in found.items():
        verdicts = []
        for claim in ("C1 > N", "N > Ns", "Cs > dumb"):
            first, second = (c.shares[share].value for share in claim.split(" > "))
            p = c.p_values[claim]
            verdict = (
                "no cases" if None in (first, second) else "no" if first <= second else "leans"
            )
            verdicts.append("**yes**" if p is not None and p < 0.05 else verdict)
        sizes = c.set_size["NCC"], c.set_size["RoC"]
        row(
            name,
            *verdicts,
            *(f"{size:.2f}" for size in sizes),
            "**yes**" if sizes[1] > sizes[0] else "no",
        )


def settings(tables):
    models = {
        "`" + ", ".join(f"{k}={v}" for k, v in s.items()) + "`" if s else "defaults": (NCC, s)
        for s in SETTINGS
    }
    models |= {
        "naive Bayes": (sc.NaiveBayes, {}),
        "naive Bayes, Titterington's prior": (sc.NaiveBayes, {"prior": "titterington"}),
    }
    models["naive Bayes, `exponent=0.8`"] = sc.NaiveBayes, {"exponent": 0.8}
    found = {
        label: [second_halves(kind(**known, **chosen), X, y) for X, y, known in tables.values()]
        for label, (kind, chosen) in models.items()
    }
    heading("Mean of the ten tables", "", "setting", "u65", "determinacy", "coverage", "set size")
    for letter, (label, figures) in zip("ABCDEFGHIJK", found.items(), strict=True):
        row(letter, label, *(f"{figure:.3f}" for figure in np.mean(figures, axis=0)))
    heading("u65 by table", "table", *"ABCDEFGHIJK")
    for t, name in enumerate(tables):
        row(name, *(f"{figures[t][0]:.2f}" for figures in found.values()))


def coverage(tables):
    def pair(covered, size):
        return f"{covered:.3f} ({size:.2f})"

    columns = (
        "defaults",
        "`coverage=0.95`",
        "with `alpha=1`, at random",
        "crepes",
        "all rows",
        "delay 100",
        "delay 300",
    )
    heading("Coverage (and set size)", "table", *columns)
    for name, (X, y, known) in tables.items():
        model = NCC(**known, coverage=0.95)
        variants = NCC(**known), model, model.clone({"alpha": 1, **MAR})
        halves = [second_halves(variant, X, y)[2:] for variant in variants]
        peer = np.mean([crepes_second_half(*order, known) for order in orders(X, y)], axis=0)
        late = [
            averaged(delayed(model.clone(), *o, d) for o in orders(X, y))[2:] for d in (0, 100, 300)
        ]
        row(name, *(pair(*figures) for figures in (*halves, peer, *late)))
    heading(
        "Coverage (and set size) under drift, all rows",
        "stream",
        "defaults",
        "`coverage=0.95`",
        "delay 100",
        "delay 300",
    )
    X, y, known = tables["vote"]
    swapped = np.where(
        np.arange(len(y)) < len(y) // 2, y, np.where(y == "democrat", "republican", "democrat")
    )
    streams = {
        "heart-disease in file order": tables["heart-disease"],
        "vote, labels swapped halfway": (X, swapped, known),
    }
    for name, (X, y, known) in streams.items():
        runs = [
            delayed(NCC(**known, coverage=c), X, y, d)
            for c, d in ((None, 0), (0.95, 0), (0.95, 100), (0.95, 300))
        ]
        row(name, *(pair(tally.coverage, tally.mean_set_size) for tally in runs))


def dropped_labs(X, y, known):
    heading(
        "hypothyroid's sick patients after row 2,000, without five lab values",
        "model",
        'answered "negative" alone',
    )
    sick = X[2000:][y[2000:] != "negative"].drop(columns=["TSH", "T3", "TT4", "T4U", "FTI"])
    for name, worst in (("defaults", False), ("`worst_case_missing=True`", True)):
        model = NCC(**known, worst_case_missing=worst)
        model.learn_many(X[:2000], y[:2000])
        healthy = sum(model.predict_set_one(x) == {"negative"} for x in sick.to_dict("records"))
        row(name, f"{healthy} of {len(sick)}")


def main():
    warnings.filterwarnings("ignore", module="crepes")
    tables = {name: load(name) for name in CODED}
    for part in (study, settings, coverage):
        part(tables)
    dropped_labs(*tables["hypothyroid"])
