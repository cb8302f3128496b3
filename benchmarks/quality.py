"""The study, and the promise of coverage, on real tables."""

import warnings
from collections import deque

import numpy as np
from crepes import ConformalClassifier

import streamcredal as sc
from benchmarks.harness import heading, row
from benchmarks.real_tables import CODED, averaged, load, orders, second_halves
from streamcredal.tally import Tally

CCC = sc.CalibratedCredalClassifier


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


def as_in_the_paper(share):
    return f"{100 * share.value:.2f} ± {100 * share.margin:.2f}" if share.n else "n/a"


def equal_abstention(tables):
    baselines = ["logistic", "forest"]
    heading(
        "The calibrated classifier at equal abstention, in percent",
        "table",
        "names one class",
        "right",
        *(f"lead over {name}" for name in [*baselines, "naive Bayes"]),
    )
    for name, (X, y, known) in tables.items():
        found = sc.evaluate.study(X, y, baselines=baselines, folds=10, orders=1, **known)
        ours = found.credal["calibrated"]
        shares = (f"{100 * share.value:.1f}" for share in (ours.determinacy, ours.single_accuracy))
        row(name, *shares, *(match.difference for match in ours.against.values()))


def study(tables):
    found = {
        name: sc.evaluate.study(X, y, **known).comparison for name, (X, y, known) in tables.items()
    }
    heading("The paper's protocol, in percent", "table", "C₁", "Cs", "N", "Ns", "Rs", "S", "dumb")
    for name, comparison in found.items():
        row(name, *map(as_in_the_paper, comparison.shares.values()))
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


def coverage(tables):
    def pair(covered, size):
        return f"{covered:.3f} ({size:.2f})"

    columns = (
        "defaults",
        "`coverage=0.95`",
        "crepes",
        "all rows",
        "delay 100",
        "delay 300",
    )
    heading("Coverage (and set size)", "table", *columns)
    for name, (X, y, known) in tables.items():
        model = CCC(**known, coverage=0.95)
        variants = CCC(**known), model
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
            delayed(CCC(**known, coverage=c), X, y, d)
            for c, d in ((None, 0), (0.95, 0), (0.95, 100), (0.95, 300))
        ]
        row(name, *(pair(tally.coverage, tally.mean_set_size) for tally in runs))


def main():
    warnings.filterwarnings("ignore", module="crepes")
    tables = {name: load(name) for name in CODED}
    for part in (equal_abstention, study, coverage):
        part(tables)
