"""Naive Bayes on the same counts and cuts as the credal classifier."""

from collections.abc import Iterable
from typing import Any

from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.checks import NominalAttributes
from streamcredal.kernels.table import BEST, Rule
from streamcredal.schema.rules import ReadingRules

PRIORS = {
    "laplace": Rule(class_weight=1.0, value_weight=1.0),
    "jeffreys": Rule(class_weight=0.5, value_weight=0.5),
    "haldane": Rule(),
    "perks": Rule(s=1.0),
    "titterington": Rule(feature_weight=1.0),  # equations 4 and 5 of Hand and Yu (2001)
}


class NaiveBayes(CountingClassifier):
    """Naive Bayes for nominal and numeric features. Its set is always its one best guess.

    Parameters
    ----------
    prior
        "laplace" adds 1 to every count, "jeffreys" 1/2 and "haldane" nothing. "perks" spreads a
        weight of 1 over the classes and their values, and "titterington" over each class's values.
    exponent
        Hand and Yu's B (their equation 6). Below 1, it tempers the overconfidence that correlated
        features cause.
    missing
        "ignore" a missing value, or take it as a "value" of its own.
    classes, nominal_attributes, warm_up, max_features, reading
        As for `NaiveCredalClassifier`.

    Examples
    --------
    >>> model = NaiveBayes()
    >>> model.learn_many([{"onset": "gradual"}, {"onset": "sudden"}], ["AD", "VD"])
    >>> round(model.predict_proba_one({"onset": "gradual"})["AD"], 3)
    0.667
    """

    prior: str
    exponent: float
    missing: str

    def __init__(
        self,
        prior: str = "laplace",
        exponent: float = 1.0,
        missing: str = "ignore",
        classes: Iterable[Any] | None = None,
        nominal_attributes: NominalAttributes = None,
        warm_up: int = 100,
        max_features: int | None = None,
        reading: ReadingRules | None = None,
    ) -> None:
        super().__init__(locals())

    def _make_rule(self) -> Rule:
        return PRIORS[self.prior]._replace(
            criterion=BEST, exponent=self.exponent, missing_is_value=self.missing == "value"
        )
