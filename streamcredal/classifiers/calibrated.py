"""The calibrated credal classifier."""

from collections.abc import Iterable, Mapping
from typing import Any

from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.checks import NominalAttributes
from streamcredal.counts.weights import new_calibration
from streamcredal.kernels.calibration import Calibration
from streamcredal.schema.rules import ReadingRules


class CalibratedCredalClassifier(CountingClassifier):
    """A credal classifier whose probabilities can be believed, even if features are correlated.

    It keeps the naive credal classifier's counts, and learns as it goes how much weight each
    feature's evidence deserves. Its set holds every class that is not clearly less probable than
    the leader, so a single answer is at least `odds` times as probable as any other.

    Parameters
    ----------
    s
        The weight of prior ignorance, in records. More keeps the early sets wide for longer.
    odds
        How many times as probable a rival must be to rule a class out.
    classes, nominal_attributes, guarded, costs, coverage, window, reading, absent
        As for `NaiveCredalClassifier`.
    pairs
        Also weigh each pair of the twelve most informative features. It helps where features
        interact, and takes up to twice as long.

    Examples
    --------
    >>> model = CalibratedCredalClassifier(classes=["AD", "VD"])
    >>> sorted(model.predict_set_one({"onset": "gradual"}))
    ['AD', 'VD']
    >>> model.learn_many([{"onset": "gradual"}, {"onset": "sudden"}] * 10, ["AD", "VD"] * 10)
    >>> model.predict_set_one({"onset": "gradual"})
    frozenset({'AD'})
    >>> sorted(model.predict_set_one({"onset": None}))
    ['AD', 'VD']
    """

    explains = True
    s: float
    odds: float
    pairs: bool

    def __init__(
        self,
        s: float = 2.0,
        odds: float = 3.0,
        classes: Iterable[Any] | None = None,
        nominal_attributes: NominalAttributes = None,
        guarded: bool = True,
        costs: Mapping[Any, float] | None = None,
        coverage: float | Mapping[Any, float] | None = None,
        window: int | None = None,
        pairs: bool = False,
        reading: ReadingRules | None = None,
        absent: str = "missing",
    ) -> None:
        super().__init__(locals())

    def _make_rule(self) -> Calibration:
        return new_calibration(self.s, self.odds, self.pairs)
