"""The naive credal classifier."""

from collections.abc import Iterable, Mapping
from typing import Any

from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.checks import NominalAttributes
from streamcredal.kernels.table import CREDAL, INTERVAL, Rule
from streamcredal.schema.rules import ReadingRules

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
    alpha
        Fixed prior weight for each class, spread over each feature's values. With the paper's 0,
        one value never seen in a class stops that class from beating any other.
    missing_at_random
        True, or the features whose missing values say nothing, and so need not widen the counts.
    worst_case_missing
        True, or the features which, when missing from the record being classified, count as
        whichever value is least favourable instead of being left out.
    costs
        How much worse it is to miss each class; 1 for those not named.
    coverage
        Widen the sets as far as it takes for this share of them to hold the true class. A
        dictionary makes the promise for each class that it names.
    window
        Keep only this many of the latest records.
    guarded
        Widen the set where a missing test could have changed the answer, and set aside numbers
        that are far out of range. Without the guard it is exactly the paper's classifier.
    reading
        Further missing marks, fields that are not features, and letter case.
    absent
        What a number is when a record lacks its key: "missing", or "zero" for word counts, codes
        and one-hot features. None and NaN are always missing.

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

    explains = True
    s: float
    alpha: float
    criterion: str

    def __init__(
        self,
        s: float = 1.0,
        classes: Iterable[Any] | None = None,
        nominal_attributes: NominalAttributes = None,
        warm_up: int = 100,
        max_features: int | None = None,
        criterion: str = "credal",
        alpha: float = 0.0,
        missing_at_random: bool | Iterable[Any] = False,
        worst_case_missing: bool | Iterable[Any] = False,
        costs: Mapping[Any, float] | None = None,
        coverage: float | Mapping[Any, float] | None = None,
        window: int | None = None,
        guarded: bool = True,
        reading: ReadingRules | None = None,
        absent: str = "missing",
    ) -> None:
        super().__init__(locals())

    def _make_rule(self) -> Rule:
        return Rule(
            s=self.s,
            class_weight=self.alpha,
            feature_weight=self.alpha,
            criterion=_CRITERIA[self.criterion],
        )
