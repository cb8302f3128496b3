"""Compiling the kernels, or loading them from the cache, before they are needed."""

from typing import Any

import numpy as np

from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.recipes import class_of, defaults_of
from streamcredal.kernels import jit

CACHE_FOLDER, skip_blas = jit.CACHE_FOLDER, jit.skip_blas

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
    """Compile all that a worker can come to need, whatever its settings."""
    always_compile()
    settings: dict[str, Any] = {"coverage": 0.9, "pairs": True, "nominal_attributes": ["code"]}
    model = class_of(kind)(**{k: v for k, v in settings.items() if k in defaults_of(kind)})
    records = [{"number": n + 0.5, "code": n % 2} if n % 3 else {} for n in range(30)]
    model.learn_many(records, np.arange(30) % 2)
    model.merge(model)
    if explanations:
        model.explain_one(records[0])
    if next_tests:
        model.next_tests({})
    model.forget_one(records[0], 0)


def warm_all_kernels() -> None:
    """Compile every kernel for both credal classifiers. Naive and robust Bayes use the NCC's."""
    for kind in ("calibrated", "ncc"):
        warm_service_kernels(kind, explanations=True, next_tests=True)
        for settings in ({"window": 2}, {"absent": "zero"}):
            model = class_of(kind)(**settings)
            model.learn_one(_RECORDS[0], 0)
            for predict in (model.predict_set_one, model.predict_one, model.predict_interval_one):
                predict(_RECORDS[0])
