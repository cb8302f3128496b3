"""What a classifier says beyond its answer: why it is so, and what would settle it."""

import numpy as np

from streamcredal.classifiers import advice, description_counts, next_tests
from streamcredal.classifiers.advice import Advice
from streamcredal.classifiers.description import MIN_COUNT, TOP, TOP_UNASKED, Description
from streamcredal.classifiers.explaining import explain
from streamcredal.classifiers.explanation import Explanation
from streamcredal.classifiers.holding_counts import HoldingCounts
from streamcredal.classifiers.next_tests import NextTest, TestCosts
from streamcredal.errors import InputError
from streamcredal.kernels.table import Batch
from streamcredal.schema.values import Record


class AdviceMethods(HoldingCounts):
    explains = False

    def explain_one(self, x: Record, findings: bool = True) -> Explanation:
        """Give the evidence, which class beat each one left out, and the reasons for any doubt.

        Without `findings`, the explanation holds none of the record's values.
        """
        if not self.explains:
            raise InputError(f"a {type(self).__name__} gives no explanations")
        return explain(self._counts, x, findings)

    def debug_one(self, x: Record) -> str:
        """Return the explanation as text, which a river pipeline's own `debug_one` ends with."""
        if not self.explains:
            return f"A {type(self).__name__} gives no explanations."
        return str(self.explain_one(x))

    def next_tests(self, x: Record, costs: TestCosts | None = None) -> list[NextTest]:
        """Rank the features that a record lacks, by how much each is expected to settle it.

        With `costs` they are ranked by gain for each unit of cost. A test that is not named costs
        1, and one that costs `math.inf` is left out.
        """
        counts = self._counts
        prices = next_tests.cost_of_each(counts, costs)
        row = np.frombuffer(counts.pack(x)).reshape(-1, 1).copy()
        _, counsel = advice.run_advice(counts, row, prices, every_test=True)
        return next_tests.ranked(list(counts.positions), counsel.prospects[0], prices)

    def advise(self, batch: Batch, costs: TestCosts | None = None) -> Advice:
        return advice.advise(self._counts, batch, next_tests.cost_of_each(self._counts, costs))

    def describe(self, top: int | None = TOP, min_count: int = MIN_COUNT) -> Description:
        """Show what it has learnt. Printing lays out the `top` strongest features; None for all.

        Values that fewer than `min_count` patients had are withheld.
        """
        return description_counts.describe(self._counts, self.kind, self.settings, top, min_count)

    def _repr_html_(self) -> str:
        return self.describe(TOP_UNASKED)._repr_html_()
