"""Compiling the kernels, or loading them from the cache, before they are needed."""

from collections.abc import Callable

from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.recipes import class_of
from streamcredal.kernels import jit

_RECORDS = [{"number": 1.0, "word": "a"}, {"number": 2.0, "word": "b"}]


def prepare_command(announce: Callable[[bool], object]) -> None:
    """Call `announce`, with whether they can be kept, if the kernels are not in the cache."""
    jit.skip_blas()
    jit.on_first_compile(lambda: announce(jit.CACHE_FOLDER is not None))


def warm_kernels(kind: str) -> CountingClassifier:
    """Ready a classifier's kernels for batches, and return the model that was used to."""
    model = class_of(kind)()
    model.learn_many(_RECORDS, [0, 1])
    return model


def warm_service_kernels(kind: str, explanations: bool, next_tests: bool = False) -> None:
    model = warm_kernels(kind)
    model.merge(model)
    if explanations:
        model.explain_one(_RECORDS[0])
    if next_tests:
        model.next_tests({})
    model.forget_one(_RECORDS[0], 0)
