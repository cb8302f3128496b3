"""The naive credal classifier."""

from collections.abc import Iterable
from typing import Any

from streamcredal.classifiers import settings
from streamcredal.classifiers.base import CountingClassifier
from streamcredal.kernels.table import CREDAL, INTERVAL, Rule

_CRITERIA = {"credal": CREDAL, "interval": INTERVAL}


class NaiveCredalClassifier(CountingClassifier):
    """The naive credal classifier of Zaffalon, Wesnes and Petrini (2003), learnt online.

    It answers with every class that no other beats under all priors of weight `s` and all ways
    of filling in the values that were missing from the records it learnt.

    Parameters
    ----------
    s
        The weight of prior ignorance, in records. More is more cautious; 1 to 2 is usual.
    classes
        All the labels. Without them, classes are learnt as they come.
    nominal_attributes
        The features that are nominal even if written as numbers: their names, or a dictionary
        from each name to all its values.
    warm_up
        Until this many records a class are learnt, a numeric feature with no informative cut is
        cut at its median.
    max_features
        Use only this many features: those of highest mutual information with the class.
    criterion
        "credal" dominance, or the more cautious "interval" dominance.

    Examples
    --------
    >>> model = NaiveCredalClassifier(classes=["AD", "VD"])
    >>> sorted(model.predict_set_one({"onset": "gradual"}))
    ['AD', 'VD']
    >>> for _ in range(3):
    ...     model.learn_one({"onset": "gradual"}, "AD")
    ...     model.learn_one({"onset": "sudden"}, "VD")
    >>> model.predict_set_one({"onset": "gradual"})
    frozenset({'AD'})
    >>> model.learn_one({"onset": None}, "VD")
    >>> model.count_bounds("onset", "gradual")
    {'AD': (3, 3), 'VD': (0, 1)}
    """

    stored_as = "naive credal"

    def __init__(
        self,
        s: float = 1.0,
        classes: Iterable[Any] | None = None,
        nominal_attributes: settings.NominalAttributes = None,
        warm_up: int = 100,
        max_features: int | None = None,
        criterion: str = "credal",
    ) -> None:
        self.s = settings.weight("s", s)
        self.criterion = settings.choice("criterion", criterion, _CRITERIA)
        rule = Rule(s=self.s, criterion=_CRITERIA[criterion])
        super().__init__(rule, classes, nominal_attributes, warm_up, max_features)
