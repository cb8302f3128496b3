"""What a classifier says beyond its answer: why it is so, and what would settle it."""

from typing import Any, ClassVar

from streamcredal.classifiers.configurable import Configurable
from streamcredal.classifiers.explainers import Explainer
from streamcredal.classifiers.explanation import Explanation
from streamcredal.counts.counts import Counts
from streamcredal.errors import InputError
from streamcredal.schema.values import Record


class Advising(Configurable):
    _counts: Counts
    _explainer: ClassVar[type[Explainer] | None] = None

    def predict_set_one(self, x: Record) -> frozenset[Any]:
        raise NotImplementedError

    @property
    def explains(self) -> bool:
        return self._explainer is not None

    def explain_one(self, x: Record) -> Explanation:
        """Say which class beat each one left out, and why an indeterminate answer is so."""
        if self._explainer is None:
            raise InputError(f"a {type(self).__name__} gives no explanations")
        explainer = self._explainer(self._counts, self._counts.pack(x))
        return explainer.explain(self.predict_set_one(x), self.predict_one(x))

    def debug_one(self, x: Record) -> str:
        """Return the explanation as text, which a river pipeline's own `debug_one` ends with."""
        return str(self.explain_one(x))
