"""Which rows are learnt and which are tested. Both sides come in a random order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamcredal.errors import InputError
from streamcredal.schema.arrays import Ints


class Split(NamedTuple):
    learn: Ints
    test: Ints


def draw_splits(
    rows: Ints, labels: Ints, groups: Ints | None, folds: int | None, repeats: int, seed: int
) -> Iterator[Split]:
    """Split `rows` into folds or, with none, in half. The arrays cover the whole table."""
    random, count = np.random.default_rng(seed), folds or 2
    if groups is not None and (found := len(np.unique(groups[rows]))) < count:
        remedy = f"; use {found} folds to leave out one group at a time" if found > 1 else ""
        raise InputError(
            f"the labelled rows are in {found} group(s), too few to split in {count}{remedy}"
        )
    tested_folds = range(folds) if folds else [1]  # or else the second half
    for _ in range(repeats):
        order = random.permutation(rows)
        if groups is None:
            parts = np.array_split(order, count)
            for tested in tested_folds:
                yield Split(np.concatenate(parts[:tested] + parts[tested + 1 :]), parts[tested])
        else:
            fold = _deal(groups[order], labels[order], count, random)
            for tested in tested_folds:
                yield _with_two_classes(Split(order[fold != tested], order[fold == tested]), labels)


def _deal(groups: Ints, labels: Ints, folds: int, random: np.random.Generator) -> Ints:
    """Give each row's fold. A group goes to the fold with least of its rarest class."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    members = np.split(labels[np.argsort(groups)], sizes.cumsum()[:-1])
    class_sizes = np.bincount(labels)
    rarest = np.array([own[class_sizes[own].argmin()] for own in members])
    held = np.zeros((folds, len(class_sizes)), np.int64)
    fold_of = np.empty(len(members), np.int64)
    shuffled = random.permutation(len(members))
    for group in shuffled[np.argsort(class_sizes[rarest[shuffled]], kind="stable")]:
        fold_of[group] = fold = np.lexsort((held.sum(axis=1), held[:, rarest[group]]))[0]
        held[fold] += np.bincount(members[group], minlength=len(class_sizes))
    return fold_of[groups]


def _with_two_classes(split: Split, labels: Ints) -> Split:
    if len(np.unique(labels[split.learn])) < 2:
        raise InputError(
            "with each group kept on one side, a split has only one class to learn from; "
            "at least two classes must each occur in two groups or more"
        )
    return split
