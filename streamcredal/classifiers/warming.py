"""Compiling the kernels, or loading them from the cache, before they are needed."""

from streamcredal.classifiers.naive_credal import NaiveCredalClassifier

_RECORDS = [{"number": 1.0, "word": "a"}, {"number": 2.0, "word": "b"}]


def warm_kernels() -> NaiveCredalClassifier:
    """Ready the kernels for batches, and return the model that was used to."""
    model = NaiveCredalClassifier()
    model.learn_many(_RECORDS, [0, 1])
    return model


def warm_service_kernels(explanations: bool) -> None:
    model = warm_kernels()
    model.merge(model)
    if explanations:
        model.explain_one(_RECORDS[0])
    model.forget_one(_RECORDS[0], 0)
