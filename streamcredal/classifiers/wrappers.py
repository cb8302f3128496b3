"""Reaching the classifiers inside river's pipelines, wrappers and ensembles.

Only the wrappers named here are seen through. Any other may change what its members' answers
mean, as one-vs-rest does, so it is refused.
"""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from streamcredal.classifiers.explanation import Explanation
from streamcredal.classifiers.next_tests import NextTest, TestCosts
from streamcredal.errors import InputError
from streamcredal.schema.values import Record


class Wrapping(NamedTuple):
    """river's classes, by what they do with the models inside them."""

    pipeline: Any
    relays: tuple[Any, ...]  # answer as their one model does
    selector: Any  # answers as its best member does
    pools: tuple[Any, ...]  # give every member an equal say
    # These drop further arguments to `learn_one`, or give them to another record.
    lose_arguments: tuple[Any, ...]


@cache
def _river() -> Wrapping:
    # They take a second to import, which a bare classifier should not wait for.
    from river import active, compose, drift, ensemble, imblearn, model_selection  # noqa: PLC0415

    selector = model_selection.base.ModelSelectionClassifier
    return Wrapping(
        pipeline=compose.Pipeline,
        relays=(
            drift.DriftRetrainingClassifier,
            imblearn.random.ClassificationSampler,
            imblearn.HardSamplingClassifier,
            active.base.ActiveLearningClassifier,
        ),
        selector=selector,
        pools=(ensemble.BaggingClassifier, ensemble.VotingClassifier),
        lose_arguments=(selector, ensemble.VotingClassifier, imblearn.HardSamplingClassifier),
    )


def _predicts_sets(model: Any) -> bool:
    return hasattr(model, "predict_set_one")


def _inside(model: Any) -> list[Any]:
    """Return the models directly inside a wrapper, or refuse one that cannot give sets."""
    river = _river()
    if isinstance(model, river.pipeline):
        return [model[-1]]
    if isinstance(model, river.relays):
        return [model._wrapped_model]
    with_members: Any = river.selector, river.pools
    if isinstance(model, with_members):
        return list(model)
    raise InputError(
        f"a {type(model).__name__} does not predict sets; use a streamcredal classifier, alone "
        "or inside a pipeline, a drift retrainer, a sampler, or a selector, bagging or voting "
        "ensemble whose members all predict sets"
    )


def _layers_of(model: Any) -> Iterator[Any]:
    """Yield a model and every model inside it, the outermost first."""
    yield model
    if not _predicts_sets(model):
        for inner in _inside(model):
            yield from _layers_of(inner)


def classifiers_in(model: Any) -> list[Any]:
    return [layer for layer in _layers_of(model) if _predicts_sets(layer)]


def loses_arguments(model: Any) -> bool:
    """Say whether any of a model's wrappers fails to pass on the arguments of `learn_one`."""
    return any(map(_layer_loses_arguments, _layers_of(model)))


def _layer_loses_arguments(layer: Any) -> bool:
    return not _predicts_sets(layer) and isinstance(layer, _river().lose_arguments)


def deciders(model: Any, x: Record) -> list[tuple[Any, Record]]:
    """Return the classifiers that answer for a model now, each with the record as it gets it."""
    if _predicts_sets(model):
        return [(model, x)]
    members = _inside(model)
    if isinstance(model, _river().pipeline):
        x = model.transform_one(x)
    elif isinstance(model, _river().selector):
        classifiers_in(model)  # refuse a member with no sets now, not on the day that it leads
        best = model.best_model
        members = [members[0] if best is None else best]  # as its own `predict_one` chooses
    return [decider for member in members for decider in deciders(member, x)]


def joined_set(asked: list[tuple[Any, Record]]) -> frozenset[Any]:
    """Keep every class that any of the classifiers keeps."""
    sets: list[frozenset[Any]] = [classifier.predict_set_one(x) for classifier, x in asked]
    if len(sets) == 1:
        return sets[0]
    if all(sets):
        return frozenset().union(*sets)
    # A member that has yet to meet two classes has ruled none out.
    known = frozenset(label for classifier, _ in asked for label in classifier.labels)
    return known if len(known) > 1 else frozenset()


def predict_set_one(model: Any, x: Record) -> frozenset[Any]:
    """Return the set of classes from a classifier, or from a pipeline or wrapper around one.

    An ensemble rules a class out only if all its members do.
    """
    return joined_set(deciders(model, x))


def _sole_decider(model: Any, x: Record) -> tuple[Any, Record]:
    first, *others = deciders(model, x)
    if others:
        raise InputError(
            "each member of an ensemble has reasons and next tests of its own; "
            "pass one member, such as ensemble[0]"
        )
    return first


def explain_one(model: Any, x: Record) -> Explanation:
    """Explain the answer of a classifier, or of a pipeline or wrapper around one.

    Features are named as the classifier gets them, after a pipeline's steps.
    """
    classifier, seen = _sole_decider(model, x)
    explanation: Explanation = classifier.explain_one(seen)
    return explanation


def next_tests(model: Any, x: Record, costs: TestCosts | None = None) -> list[NextTest]:
    """Rank the features that a record lacks, for a classifier or a pipeline or wrapper around one.

    Features are named as the classifier gets them, after a pipeline's steps, in `costs` too.
    """
    classifier, seen = _sole_decider(model, x)
    tests: list[NextTest] = classifier.next_tests(seen, costs)
    return tests


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a classifier for `streamcredal.load`, or say how to keep a pipeline or a wrapper."""
    if not hasattr(model, "to_bytes"):
        raise InputError(
            f"a model file holds one classifier, and not the {type(model).__name__} around it; "
            "keep the whole with pickle.dump, or save the classifier alone if it will be given "
            "records that have been through the same steps"
        )
    model.save(path)
