"""Sets through river's pipelines and evaluators, which know only `predict_one`."""

import hashlib
from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from enum import Enum
from typing import Any

from river import base

from streamcredal.classifiers import wrappers
from streamcredal.classifiers.explanation import Explanation
from streamcredal.classifiers.naive_credal import NaiveCredalClassifier
from streamcredal.classifiers.next_tests import NextTest, TestCosts
from streamcredal.errors import InputError
from streamcredal.schema.labels import label_key
from streamcredal.schema.values import Record, plain

_REMEMBERED = 100_000


def _digest(x: Record) -> bytes:
    return hashlib.blake2b(repr(sorted(map(repr, x.items()))).encode(), digest_size=16).digest()


def _misses(answer: frozenset[Any], label: Any) -> bool:
    return all(label_key(member, keep_case=True) != label for member in answer)


class ProbabilitiesWithSet(dict[Any, float]):
    """Each class's probability, for river's own metrics, and the `set`, for the set metrics."""

    set: frozenset[Any]


class ClassSet(frozenset[Any]):
    """A set that refuses to be compared with a label, which `Accuracy` would report as 0%."""

    __hash__ = frozenset.__hash__

    def __eq__(self, other: object) -> bool:
        if isinstance(plain(other), str | int | float | tuple | Enum):
            raise InputError(
                "a set of classes was compared with a label; add a set metric, as in "
                "Accuracy() + SetSize(), or evaluate the model without SetPredictor"
            )
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(frozenset(self))


class SetPredictor(base.Classifier):
    """Presents a model's sets to river's evaluators, for the set metrics and river's own together.

    `predict_one` gives the set. `predict_proba_one`, which the evaluators call if there is a set
    metric, gives the probabilities with the set as their attribute `set`.

    Under `coverage` it remembers up to 100,000 answers, by a hash of their records, so that a
    delayed label is judged against the set that was issued. Identical records cannot be told
    apart, so of their sets it takes the oldest or the newest, whichever has been missing more.

    Parameters
    ----------
    model
        A classifier with `predict_set_one`, or a pipeline or wrapper around one.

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

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def labels(self) -> list[Any]:
        classifiers = wrappers.classifiers_in(self.model)
        return list(dict.fromkeys(label for inner in classifiers for label in inner.labels))

    def learn_one(self, x: Record, y: Any, w: float = 1) -> None:
        """Have the model learn a record `w` times."""
        weight = {} if w == 1 else {"w": w}
        if weight and wrappers.loses_arguments(self.model):
            raise InputError(
                "river's selectors, voting and hard sampling cannot pass on a weight w; "
                "learn the record that many times instead"
            )
        if not self._issued or (key := _digest(x)) not in self._issued:
            self.model.learn_one(x, y, **weight)
            return
        # Late labels belong to the oldest sets. Prompt ones belong to the newest, while the
        # oldest went to records that never get one. Charging for the worse pairing covers both.
        oldest, newest = self._issued[key][0], self._issued[key][-1]
        label = label_key(y, keep_case=True)
        lead = self._lead[label] + _misses(oldest, label) - _misses(newest, label)
        issued = oldest if self._lead[label] + lead > 0 else newest
        self.model.learn_one(x, y, issued=issued, **weight)
        self._lead[label] = lead
        self._drop_oldest(key)

    def predict_set_one(self, x: Record) -> frozenset[Any]:
        return self._issue(x, wrappers.deciders(self.model, x))

    def predict_one(self, x: Record, **kwargs: Any) -> Any:
        return ClassSet(self.predict_set_one(x))

    def predict_proba_one(self, x: Record, **kwargs: Any) -> ProbabilitiesWithSet:
        asked = wrappers.deciders(self.model, x)
        # A pipeline's steps need not run twice, but an ensemble pools its members itself.
        source, seen = asked[0] if len(asked) == 1 else (self.model, x)
        answer = ProbabilitiesWithSet(source.predict_proba_one(seen))
        answer.set = self._issue(x, asked)
        return answer

    def explain_one(self, x: Record) -> Explanation:
        return wrappers.explain_one(self.model, x)

    def debug_one(self, x: Record) -> str:
        return str(self.explain_one(x))

    def next_tests(self, x: Record, costs: TestCosts | None = None) -> list[NextTest]:
        return wrappers.next_tests(self.model, x, costs)

    def _issue(self, x: Record, asked: list[tuple[Any, Record]]) -> frozenset[Any]:
        answer = wrappers.joined_set(asked)
        # The members of an ensemble or a selector keep their own accounts, of their own sets.
        promised = len(asked) == 1 and getattr(asked[0][0], "coverage", None)
        if promised and not wrappers.loses_arguments(self.model):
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

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveCredalClassifier()}
