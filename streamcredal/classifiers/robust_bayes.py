"""The robust Bayes classifier."""

from collections.abc import Iterable
from typing import Any

from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.checks import NominalAttributes
from streamcredal.classifiers.naive_bayes import PRIORS
from streamcredal.kernels.table import STRONG, Rule
from streamcredal.schema.rules import ReadingRules


class RobustBayes(CountingClassifier):
    """Ramoni and Sebastiani's robust Bayes classifier (RoC), under strong dominance.

    It has Laplace's one prior, and bounds each posterior over all ways of filling in the values
    that were missing from what it learnt. It answers with the class whose lower bound beats every
    other upper one, or else with all classes.

    Parameters
    ----------
    classes, nominal_attributes, warm_up, max_features, reading
        As for `NaiveCredalClassifier`.

    Examples
    --------
    >>> model = RobustBayes()
    >>> model.learn_many([{"onset": "gradual"}, {"onset": "sudden"}, {}], ["AD", "VD", "VD"])
    >>> [round(bound, 2) for bound in model.predict_interval_one({"onset": "gradual"})["AD"]]
    [0.47, 0.64]
    >>> sorted(model.predict_set_one({"onset": "gradual"}))
    ['AD', 'VD']
    """

    def __init__(
        self,
        classes: Iterable[Any] | None = None,
        nominal_attributes: NominalAttributes = None,
        warm_up: int = 100,
        max_features: int | None = None,
        reading: ReadingRules | None = None,
    ) -> None:
        super().__init__(locals())

    def _make_rule(self) -> Rule:
        return PRIORS["laplace"]._replace(criterion=STRONG)
