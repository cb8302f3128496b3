"""Sets through river's pipelines and evaluators, which know only `predict_one`."""

import hashlib
from collections import OrderedDict, deque
from collections.abc import Iterator
from typing import Any

from river import base

from streamcredal.classifiers.naive_credal import NaiveCredalClassifier
from streamcredal.counts.counts import Record
from streamcredal.errors import InputError

_REMEMBERED = 100_000


def _digest(x: Record) -> bytes:
    return hashlib.blake2b(repr(x).encode(), digest_size=16).digest()


def predict_set_one(model: Any, x: Record) -> frozenset[Any]:
    """Return the set of classes from a classifier, or from a pipeline that ends in one."""
    while not hasattr(model, "predict_set_one"):
        if not hasattr(model, "steps"):
            raise InputError(f"a {type(model).__name__} does not predict sets")
        model, x = model[-1], model.transform_one(x)
    labels: frozenset[Any] = model.predict_set_one(x)
    return labels


class SetPredictor(base.Estimator):
    """Presents a model's sets as its predictions, for river's evaluators and the set metrics.

    It is not a `Classifier`, so river's own `Accuracy` refuses it rather than reporting 0%.
    Under `coverage` it remembers up to 100,000 answers, by a hash of their records, so that a
    delayed label is judged against the set that was issued.

    Parameters
    ----------
    model
        A classifier with `predict_set_one`, or a pipeline that ends in one.

    Examples
    --------
    >>> from river import datasets, evaluate
    >>> import streamcredal as sc
    >>> model = SetPredictor(sc.NaiveCredalClassifier())
    >>> evaluate.progressive_val_score(datasets.Phishing(), model, sc.metrics.SetSize())
    SetSize: 1.021
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self._promises_coverage = bool(getattr(base.unwrap_estimator(model), "coverage", None))
        self._issued: OrderedDict[bytes, deque[frozenset[Any]]] = OrderedDict()

    def learn_one(self, x: Record, y: Any) -> None:
        if self._issued and (key := _digest(x)) in self._issued:
            self.model.learn_one(x, y, issued=self._issued[key][0])
            self._issued[key].popleft()
            if not self._issued[key]:
                del self._issued[key]
        else:
            self.model.learn_one(x, y)

    def predict_one(self, x: Record) -> frozenset[Any]:
        answer = predict_set_one(self.model, x)
        if self._promises_coverage:
            self._issued.setdefault(_digest(x), deque(maxlen=_REMEMBERED)).append(answer)
            if len(self._issued) > _REMEMBERED:
                self._issued.popitem(last=False)
        return answer

    predict_set_one = predict_one

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveCredalClassifier()}
