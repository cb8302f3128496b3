"""The study: our classifiers and the user's own, on records that they have not learnt."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from streamcredal.classifiers.checks import weight, whole_number
from streamcredal.classifiers.interface import Model, Wanted
from streamcredal.classifiers.recipes import Recipe, defaults_of
from streamcredal.errors import InputError
from streamcredal.evaluate.abstention import Baseline, Credal, baseline_figures, credal_figures
from streamcredal.evaluate.baselines import held_out
from streamcredal.evaluate.baselines.choosing import contenders
from streamcredal.evaluate.baselines.table import AS_IT_IS, StudyTable
from streamcredal.evaluate.comparison import Comparison, HeldOut, compare
from streamcredal.evaluate.curve import Curve, fresh_with_classes, indeterminacy_curve
from streamcredal.evaluate.feature_figures import SettlingTest
from streamcredal.evaluate.groups import NO_GROUP, find_groups
from streamcredal.evaluate.own_answers import own_answers
from streamcredal.evaluate.splits import Split, draw_splits
from streamcredal.evaluate.statistics import Cases
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Columns
from streamcredal.schema.labels import NO_LABEL
from streamcredal.wording import listed

NAIVE_BAYES = "naive Bayes"
_FEW_GROUPS = 10
_LISTED_CLASSES = 10


@dataclass(frozen=True)
class Study:
    """What `study` found.

    Attributes
    ----------
    records, tested, groups
        How many labelled rows were used, how many of them were tested, and their groups, if any.
    credal
        The figures of "calibrated" and of "ncc", each against every baseline at equal abstention.
    baselines
        Each baseline's own figures, and how the table was prepared for it.
    comparison
        The paper's tables, which are about the NCC.
    notes
        What a reader must know of how the rows were used.
    out_of_range, next_tests
        In how many tested cases the calibrated classifier set each feature's value aside, and the
        tests that it expects to settle the most open cases.
    settings, seed
        The two credal classifiers' settings, and what fixed the splits.
    """

    protocol: str
    records: int
    class_shares: dict[Any, float]
    missing_shares: dict[Any, float]
    comparison: Comparison
    curve: Curve
    tested: int
    repeats: int
    groups: int | None
    credal: dict[str, Credal]
    baselines: list[Baseline]
    notes: list[str]
    out_of_range: dict[Any, float]
    next_tests: list[SettlingTest]
    settings: dict[str, dict[str, Any]]
    seed: int

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as plain data. `streamcredal study --json` adds the verdict to it."""
        curve = self.curve.pooled()
        further = ("tested", "repeats", "groups", "notes", "credal", "baselines", "next_tests")
        return {
            "protocol": self.protocol,
            "records": self.records,
            "classes": list(self.class_shares),
            "class_shares": list(self.class_shares.values()),
            "missing_shares": self.missing_shares,
            "out_of_range": self.out_of_range,
            **{name: msgspec.to_builtins(getattr(self, name)) for name in further},
            **msgspec.to_builtins(self.comparison),
            "curve": {
                key: getattr(curve, key).tolist() for key in ("records", "mean", "low", "high")
            },
        }


def study(
    X: Any,
    y: Any,
    *,
    baselines: Any = None,
    groups: Any = None,
    folds: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    exponent: float = 0.8,
    orders: int = 10,
    **settings: Any,
) -> Study:
    """Compare the credal classifiers with naive Bayes and your own models, on held-out rows.

    Parameters
    ----------
    X, y
        As for `sequential`. Rows with no label are left out.
    baselines
        A scikit-learn or river classifier, or a name such as "logistic"; or a list of them, or a
        dictionary of them by name. Each is cloned for every split.
    groups
        A column's name, or each row's group. A group is never both learnt and tested.
    folds
        Cross-validate in this many folds, instead of the paper's one half-and-half split.
    repeats
        Do so this many times. Counts, intervals and tests still count each row once.
    seed
        Fixes the splits, the curve's orders, and any baseline that has no seed of its own.
    exponent
        The B with which naive Bayes's probabilities are also scored.
    orders
        How many orders the curve averages.
    **settings
        Each goes to those of the two credal classifiers that have it. The NCC's defaults here are
        the paper's, `warm_up=0, guarded=False`.
    """
    if whole_number("repeats", repeats, 1) > 1 and folds is None:
        raise InputError("repeats needs folds: the paper's protocol is one split")
    exponents = list(dict.fromkeys([1.0, weight("exponent", exponent)]))
    rivals = contenders(baselines, taken=[NAIVE_BAYES])
    calibrated, ncc = _unlearnt(settings)
    columns, targets = ncc.split(X, y)
    grouping = find_groups(X, groups, ncc.rules, columns)
    features = {name: c for name, c in columns.columns.items() if name != grouping.column}
    columns = Columns(features, columns.length)
    calibrated, ncc = (fresh_with_classes(model, targets) for model in (calibrated, ncc))
    reader = ncc.copy()
    batch = reader.encode(columns, targets)  # so that bad input is refused at once
    classes, labels, codes = reader.labels, batch.labels, grouping.codes

    rows, notes = _usable_rows(labels, codes)
    if len(rows) < (4 if folds is None else whole_number("folds", folds, 2)):
        raise InputError(f"{len(rows)} labelled rows are too few to split")
    splits = list(draw_splits(rows, labels, codes, folds, repeats, seed))
    tested = np.concatenate([split.test for split in splits])
    cases = Cases(labels[tested], tested, None if codes is None else codes[tested], repeats)
    if groups is None and codes is not None:
        notes.append(f"Ids repeat in {grouping.column!r}, so each id's rows are kept together.")
    notes += _cautions(splits, cases, labels, classes)

    table = StudyTable(X, columns, labels, reader)
    theirs = {rival.name: held_out(rival, table, splits, seed) for rival in rivals}
    ours = own_answers(calibrated, ncc, columns, targets, splits, cases.labels, exponents)
    theirs[NAIVE_BAYES] = AS_IT_IS, ours.bayes[1.0]
    guesses = {name: found for name, (_, found) in theirs.items()}
    sizes = [len(split.test) for split in splits]
    paper = HeldOut(
        ours.runs["ncc"],
        ours.runs["roc"],
        ours.bayes[1.0].best,
        {
            b: found.probabilities
            for b, found in ours.bayes.items()
            if found.probabilities is not None
        },
        cases,
    )

    class_shares = np.bincount(labels[rows], minlength=len(classes)) / len(rows)
    gaps = reader.run(batch.take(rows), Wanted.GAPS)
    missing = dict(zip(gaps.features, gaps.missing.mean(axis=0).tolist(), strict=True))
    protocol = f"{folds}-fold cross-validation" if folds else "one random half-and-half split"
    if repeats > 1:
        protocol = f"{repeats} × {protocol}"
    return Study(
        protocol=protocol if codes is None else f"{protocol}, by group",
        records=len(rows),
        class_shares=dict(zip(classes, class_shares.tolist(), strict=True)),
        missing_shares={name: missing.get(name, 1.0) for name in columns.columns},
        comparison=compare(paper),
        curve=indeterminacy_curve(ncc, columns.take(rows), targets.take(rows), orders, seed),
        tested=len(tested) // repeats,
        repeats=repeats,
        groups=None if codes is None else len(np.unique(codes[rows])),
        credal={
            kind: credal_figures(ours.runs[kind], own, guesses, cases, sizes)
            for kind, own in ours.guesses.items()
        },
        baselines=[baseline_figures(name, *found, cases) for name, found in theirs.items()],
        notes=notes,
        out_of_range=ours.features.out_of_range(cases),
        next_tests=ours.features.next_tests(cases),
        settings={"calibrated": calibrated.settings, "ncc": ncc.settings},
        seed=seed,
    )


def _unlearnt(settings: dict[str, Any]) -> tuple[Model, Model]:
    """Build the calibrated classifier and the NCC, each with those of the settings that it has."""
    calibrated = {k: v for k, v in settings.items() if k in defaults_of("calibrated")}
    ncc = {k: v for k, v in settings.items() if k in defaults_of("ncc") or k not in calibrated}
    paper = Recipe("ncc", {"warm_up": 0, "guarded": False})
    return Recipe("calibrated", calibrated).build(), paper.updated(None, **ncc).build()


def _usable_rows(labels: Ints, groups: Ints | None) -> tuple[Ints, list[str]]:
    rows = np.flatnonzero(labels != NO_LABEL)
    if groups is None:
        return rows, []
    kept = rows[groups[rows] != NO_GROUP]
    if len(rows) and not len(kept):
        raise InputError("no labelled row has a group")
    note = (
        f"Labelled rows with no group are left out ({len(rows) - len(kept):,} of {len(rows):,}), "
        "because they might belong to a group on the other side of a split."
    )
    return kept, [note] if len(kept) < len(rows) else []


def _cautions(splits: list[Split], cases: Cases, labels: Ints, classes: list[Any]) -> Iterator[str]:
    unlearnt = {c for learn, test in splits for c in np.setdiff1d(labels[test], labels[learn])}
    if unlearnt:
        names = listed([classes[c] for c in sorted(unlearnt)], _LISTED_CLASSES)
        cause = "has very few rows" if cases.groups is None else "lies in one group, or in few"
        yield (
            "Some classes were tested in a split that had no row of them to learn, as happens "
            f"when a class {cause}: {names}. Those cases count in every classifier's figures."
        )
    if cases.groups is not None and (count := len(np.unique(cases.groups))) < _FEW_GROUPS:
        were = "group was" if count == 1 else "groups were"
        yield f"Only {count} {were} tested, so the intervals are wide and rough."
