"""Sets through river's pipelines and evaluators, which know only `predict_one`."""

import hashlib
from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from typing import Any

from river import base

from streamcredal.classifiers.naive_credal import NaiveCredalClassifier
from streamcredal.errors import InputError
from streamcredal.schema.labels import label_key
from streamcredal.schema.values import Record

_REMEMBERED = 100_000


def _digest(x: Record) -> bytes:
    return hashlib.blake2b(repr(sorted(map(repr, x.items()))).encode(), digest_size=16).digest()


def _misses(answer: frozenset[Any], label: Any) -> bool:
    return all(label_key(member, keep_case=True) != label for member in answer)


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
    delayed label is judged against the set that was issued. Identical records cannot be told
    apart, so of their sets it takes the oldest or the newest, whichever has been missing more.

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
        self._issued: OrderedDict[bytes, deque[frozenset[Any]]] = OrderedDict()
        self._remembered = 0
        # By label: how many more misses the oldest sets have had than the newest.
        self._lead: Counter[Any] = Counter()

    def learn_one(self, x: Record, y: Any) -> None:
        if not self._issued or (key := _digest(x)) not in self._issued:
            self.model.learn_one(x, y)
            return
        # Late labels belong to the oldest sets. Prompt ones belong to the newest, while the
        # oldest went to records that never get one. Charging for the worse pairing covers both.
        oldest, newest, label = self._issued[key][0], self._issued[key][-1], label_key(y, True)
        lead = self._lead[label] + _misses(oldest, label) - _misses(newest, label)
        self.model.learn_one(x, y, issued=oldest if self._lead[label] + lead > 0 else newest)
        self._lead[label] = lead
        self._drop_oldest(key)

    def predict_one(self, x: Record) -> frozenset[Any]:
        answer = predict_set_one(self.model, x)
        if getattr(base.unwrap_estimator(self.model), "coverage", None):
            self._issued.setdefault(_digest(x), deque()).append(answer)
            self._remembered += 1
            if self._remembered > _REMEMBERED:
                self._drop_oldest(next(iter(self._issued)))
        return answer

    def _drop_oldest(self, key: bytes) -> None:
        self._issued[key].popleft()
        self._remembered -= 1
        if not self._issued[key]:
            del self._issued[key]

    predict_set_one = predict_one

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveCredalClassifier()}
