"""Compiling the kernels, or loading them from the cache, before they are needed."""

from streamcredal.classifiers.naive_credal import NaiveCredalClassifier


def warm_kernels(explanations: bool = False) -> None:
    model = NaiveCredalClassifier()
    model.learn_many([{"number": 1.0, "word": "a"}, {"number": 2.0, "word": "b"}], [0, 1])
    model.merge(model)
    if explanations:
        model.explain_one({"number": 1.0, "word": "a"})
    model.forget_one({"number": 1.0, "word": "a"}, 0)
