"""Compiling the kernels, or loading them from the cache, before they are needed."""

from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.recipes import class_of
from streamcredal.kernels import jit

skip_blas = jit.skip_blas

_RECORDS = [{"number": 1.0, "word": "a"}, {"number": 2.0, "word": "b"}]


def always_compile() -> None:
    """Never interpret a kernel in this process, however small the job."""
    jit.POLICY.patience = 0


def warm_kernels(kind: str) -> CountingClassifier:
    """Load a classifier's kernels for batches, and return the model that was used to."""
    model = class_of(kind)()
    model.learn_many(_RECORDS, [0, 1])
    return model


def warm_service_kernels(kind: str, explanations: bool, next_tests: bool = False) -> None:
    always_compile()
    model = warm_kernels(kind)
    model.merge(model)
    if explanations:
        model.explain_one(_RECORDS[0])
    if next_tests:
        model.next_tests({})
    model.forget_one(_RECORDS[0], 0)
