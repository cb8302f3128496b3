"""The paper's study: the NCC, naive Bayes and the RoC on records that they have not learnt."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from streamcredal.classifiers.checks import weight, whole_number
from streamcredal.classifiers.interface import Model, Wanted
from streamcredal.classifiers.recipes import Recipe
from streamcredal.errors import InputError
from streamcredal.evaluate.comparison import Comparison, HeldOut, compare
from streamcredal.evaluate.curve import Curve, fresh_with_classes, indeterminacy_curve
from streamcredal.evaluate.runs import Run
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Columns, Factors
from streamcredal.schema.labels import NO_LABEL


@dataclass(frozen=True)
class Study:
    """What `study` found. `comparison` holds the paper's tables, and the rest its figures."""

    protocol: str
    records: int
    class_shares: dict[Any, float]
    missing_shares: dict[Any, float]
    comparison: Comparison
    curve: Curve

    def to_dict(self) -> dict[str, Any]:
        """Return everything as plain data, as `streamcredal study --json` prints it."""
        curve = self.curve.pooled()
        return {
            "protocol": self.protocol,
            "records": self.records,
            "classes": list(self.class_shares),
            "class_shares": list(self.class_shares.values()),
            "missing_shares": self.missing_shares,
            **msgspec.to_builtins(self.comparison),
            "curve": {
                key: getattr(curve, key).tolist() for key in ("records", "mean", "low", "high")
            },
        }


def study(
    X: Any,
    y: Any,
    *,
    folds: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    exponent: float = 0.8,
    orders: int = 10,
    **settings: Any,
) -> Study:
    """Compare the three classifiers, with cuts and selection from the learning rows only.

    Parameters
    ----------
    X, y
        As for `sequential`. Rows with no label are left out.
    folds
        Cross-validate in this many folds, instead of the paper's one half-and-half split.
    repeats
        Do so this many times. Intervals and tests still count each row once.
    seed
        Fixes the splits and the curve's orders.
    exponent
        The B with which naive Bayes's probabilities are also scored.
    orders
        How many orders the curve averages.
    **settings
        Those of `NaiveCredalClassifier`. The defaults are the paper's, `warm_up=0, guarded=False`.
    """
    unlearnt = Recipe("ncc", {"warm_up": 0, "guarded": False}).updated(None, **settings).build()
    columns, targets = unlearnt.split(X, y)
    blank = fresh_with_classes(unlearnt, targets)
    whole = blank.copy()
    batch = whole.encode(columns, targets)  # so that bad input is refused at once
    rows = np.flatnonzero(batch.labels != NO_LABEL)
    if folds is None and whole_number("repeats", repeats, 1) > 1:
        raise InputError("repeats needs folds: the paper's protocol is one split")
    if len(rows) < (4 if folds is None else whole_number("folds", folds, 2)):
        raise InputError(f"{len(rows)} labelled rows are too few to split")
    exponents = list(dict.fromkeys([1.0, weight("exponent", exponent)]))
    splits = list(_splits(rows, folds, whole_number("repeats", repeats, 1), seed))
    parts = [_answer(blank, columns, targets, *split, exponents) for split in splits]
    ncc, roc, best, *probabilities = (np.concatenate(part) for part in zip(*parts, strict=True))
    classes, labels = whole.labels, batch.labels[np.concatenate([t for _, t in splits])]
    by_exponent = dict(zip(exponents, probabilities, strict=True))
    answers = HeldOut(
        Run(classes, ncc, labels), Run(classes, roc, labels), best, by_exponent, repeats
    )
    class_shares = np.bincount(batch.labels[rows], minlength=len(classes)) / len(rows)
    gaps = whole.run(batch.take(rows), Wanted.GAPS)
    missing = dict(zip(gaps.features, gaps.missing.mean(axis=0).tolist(), strict=True))
    return Study(
        f"{repeats} × {folds}-fold cross-validation" if folds else "one random half-and-half split",
        len(rows),
        dict(zip(classes, class_shares.tolist(), strict=True)),
        {name: missing.get(name, 1.0) for name in columns.columns},
        compare(answers),
        indeterminacy_curve(blank, columns, targets, orders, seed),
    )


def _splits(rows: Ints, folds: int | None, repeats: int, seed: int) -> Iterator[tuple[Ints, Ints]]:
    random = np.random.default_rng(seed)
    for _ in range(repeats):
        parts = np.array_split(random.permutation(rows), folds or 2)
        for tested in range(folds) if folds else [1]:
            yield np.concatenate(parts[:tested] + parts[tested + 1 :]), parts[tested]


def _answer(
    blank: Model,
    columns: Columns,
    targets: Factors,
    learn: Ints,
    test: Ints,
    exponents: list[float],
) -> list[Any]:
    """Return the NCC's sets, the RoC's sets, naive Bayes's guesses and its probabilities."""
    ncc = blank.copy()
    ncc.run(ncc.encode(columns.take(learn), targets.take(learn)), Wanted.NOTHING)
    ncc.rediscretize()
    recipe, state, tested = Recipe.of(ncc), ncc.state(), columns.take(test)
    roc = recipe.updated("robust-bayes").build(state)
    bayes = [recipe.updated("naive-bayes", exponent=b).build(state) for b in exponents]
    sets = [model.run(model.encode(tested), Wanted.SETS).sets for model in (ncc, roc)]
    guesses = [model.run(model.encode(tested), Wanted.PROBABILITIES) for model in bayes]
    return [*sets, guesses[0].best, *(guess.probabilities for guess in guesses)]
