"""A river classifier as a baseline. It learns each split once, in the split's random order."""

import copy
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from river import base

from streamcredal.evaluate.abstention import Guesses
from streamcredal.evaluate.baselines.preparation import PREPARED, prepared
from streamcredal.evaluate.baselines.table import AS_IT_IS, Attempt, StudyTable, positions
from streamcredal.evaluate.splits import Split
from streamcredal.schema.columns import Column, cells_of
from streamcredal.schema.values import is_missing

# These take unscaled numbers without complaint, and then learn next to nothing.
_NEED_SCALING = ("river.linear_model", "river.neighbors", "river.facto")
_TAKE_COUNTS = ("river.naive_bayes.multinomial", "river.naive_bayes.complement")
_PIPELINES, _IMPUTERS = "river.compose.pipeline", "river.preprocessing.impute"

Records = list[dict[Any, Any]]


def is_classifier(model: Any) -> bool:
    if isinstance(model, base.Estimator) and hasattr(model, "steps"):
        return is_classifier(list(model.steps.values())[-1])
    return isinstance(model, base.Classifier)


def attempts(model: Any, table: StudyTable, seed: int, always_prepared: bool) -> Iterator[Attempt]:
    blank = _clone(model)
    modules = {type(part).__module__ for part in _parts(blank)}
    for part in reversed(list(_parts(blank))):
        if isinstance(part, base.Ensemble):  # whose clone keeps what its members have learnt
            part[:] = [member.clone() for member in part]
        if getattr(part, "seed", 0) is None:
            part.seed = seed  # which each split's clone is then made with
    classes, remark = table.reader.labels, ""
    if not blank._multiclass and len(classes) == 2:
        classes = [bool(c) for c in classes] if set(classes) == {0, 1} else [False, True]
    elif not blank._multiclass:
        from river.multiclass import OneVsRestClassifier  # noqa: PLC0415 (slow to import)

        blank, remark = OneVsRestClassifier(blank), "; one model for each class against the rest"

    def guess(split: Split, learn: Records, test: Records) -> Guesses:
        learner = _clone(blank)
        for x, label in zip(learn, table.labels[split.learn].tolist(), strict=True):
            learner.learn_one(x, classes[label])
        return _guesses(learner, test, classes)

    def as_it_is(columns: Mapping[Any, Column], split: Split, keep_gaps: bool = False) -> Guesses:
        return guess(split, *(_records(columns, rows, keep_gaps) for rows in split))

    def after_preparing(split: Split) -> Guesses:
        sides = prepared(table.read.values(), split, not modules.isdisjoint(_TAKE_COUNTS))
        return guess(split, *([dict(enumerate(row)) for row in side.tolist()] for side in sides))

    if _PIPELINES in modules:
        # Imputers look for None, and Select needs every key; most other steps want no key.
        for keep_gaps in (True, False) if _IMPUTERS in modules else (False, True):
            way = partial(as_it_is, table.columns.columns, keep_gaps=keep_gaps)
            yield Attempt(AS_IT_IS + remark, way)
        return
    if not (always_prepared or any(module.startswith(_NEED_SCALING) for module in modules)):
        yield Attempt(AS_IT_IS + remark, partial(as_it_is, table.read))
    yield Attempt(PREPARED + remark, after_preparing)


def _clone(model: Any) -> Any:
    """river's own clone shares some arguments with the original, such as an imputer's means."""
    return copy.deepcopy(model).clone()


def _parts(item: Any) -> Iterator[Any]:
    """Give a model, and then all the models within it."""
    if isinstance(item, base.Base):
        yield item
        item = vars(item)
    if isinstance(item, Mapping):
        item = list(item.values())
    for inner in item if isinstance(item, list | tuple) else ():
        if isinstance(inner, base.Estimator | Mapping | list | tuple):
            yield from _parts(inner)


def _records(columns: Mapping[Any, Column], rows: Any, keep_gaps: bool) -> Records:
    records: Records = [{} for _ in rows]
    for name, column in columns.items():
        for record, cell in zip(records, cells_of(column.take(rows)), strict=True):
            if not is_missing(cell):
                record[name] = cell
            elif keep_gaps:
                record[name] = None
    return records


def _guesses(learner: Any, test: Records, classes: list[Any]) -> Guesses:
    best = positions((learner.predict_one(dict(x)) for x in test), classes)
    try:
        answers = [learner.predict_proba_one(x) for x in test]
    except NotImplementedError:
        return Guesses(best)
    return Guesses.of(best, np.array([[p.get(label, 0.0) for label in classes] for p in answers]))
