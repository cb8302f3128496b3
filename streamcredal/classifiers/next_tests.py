"""The tests that a record lacks, ranked by how much each is expected to settle its answer."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import msgspec
import numpy as np

from streamcredal.counts.counts import Counts
from streamcredal.errors import InputError
from streamcredal.schema.arrays import Floats

TestCosts = Mapping[Any, float]

_FREE = 1e-100  # stands for a cost of 0, so that free tests still rank among themselves


class NextTest(msgspec.Struct, gc=False):
    """A missing test, and what it is expected to do for one patient.

    `gain` is what it is expected to tell of the class, in bits: 1 would settle an even choice
    between two. `chance_of_single` is the chance that the answer then names one class.
    """

    feature: Any
    gain: float
    chance_of_single: float
    cost: float = 1.0

    def __str__(self) -> str:
        return (
            f"{self.feature}: {self.chance_of_single:.0%} chance of a single answer, "
            f"expected gain {self.gain:.2f} bits"
        )


def cost_of_each(counts: Counts, costs: TestCosts | None) -> Floats:
    """Check the tests' costs, and put them in the features' order. Those not named cost 1."""
    positions, prices = counts.positions, np.ones(len(counts.positions))
    if costs is not None and not isinstance(costs, Mapping):
        raise InputError(f"the tests' costs must be a dictionary, not a {type(costs).__name__}")
    for name, cost in (costs or {}).items():
        if name not in positions:
            raise InputError(f"the tests' costs name {name!r}, which is not one of the features")
        if not isinstance(cost, Real) or isinstance(cost, bool) or not float(cost) >= 0:
            raise InputError(f"the cost of the test {name!r} must be a number, 0 or more")
        prices[positions[name]] = max(float(cost), _FREE)
    for name in counts.rules.not_features & positions.keys():  # ignored since they were learnt
        prices[positions[name]] = math.inf
    return prices


def ranked(names: list[Any], prospects: Floats, prices: Floats) -> list[NextTest]:
    """List the tests that have a prospect and can be had, by their gain for each unit of cost."""
    offered = [
        (-gain / price, f, NextTest(names[f], gain, chance, 0.0 if price == _FREE else price))
        for f, ((gain, chance), price) in enumerate(
            zip(prospects.tolist(), prices.tolist(), strict=True)
        )
        if not math.isnan(gain) and price < math.inf
    ]
    return [test for _, _, test in sorted(offered)]
