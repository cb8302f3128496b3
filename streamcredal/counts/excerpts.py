"""Some of a table's features, as a table that the record kernels can use as it is.

Counts are found by slot and cells by row, so an excerpt shares them with the whole table. Only
what is found by a feature's position is copied.
"""

from typing import NamedTuple

import numpy as np

from streamcredal.kernels.calibration import FIRST_VIEW, NO_FEATURE, Calibration
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.table import FEATURE, CountTable
from streamcredal.schema.arrays import Ints

_BYTES = np.dtype((np.void, FEATURE.itemsize))  # numpy would copy a struct field by field
_SHARED_VIEWS = np.arange(FIRST_VIEW)


class Excerpt(NamedTuple):
    table: CountTable
    rule: AnyRule
    packed: bytes  # a record's codes for these features
    features: Ints  # their positions in the whole table, in order

    def write_to(self, table: CountTable, rule: AnyRule) -> None:
        table.features.view(_BYTES).put(self.features, self.table.features.view(_BYTES))
        table.missing[self.features] = self.table.missing
        if isinstance(rule, Calibration) and isinstance(self.rule, Calibration):
            rule.weights[:, _views_of(self.features)] = self.rule.weights
            rule.slopes[:, self.features] = self.rule.slopes


def _views_of(features: Ints) -> Ints:
    first = FIRST_VIEW + 2 * features
    views = np.empty(FIRST_VIEW + 2 * len(features), np.int64)
    views[:FIRST_VIEW], views[FIRST_VIEW::2], views[FIRST_VIEW + 1 :: 2] = (
        _SHARED_VIEWS,
        first,
        first + 1,
    )
    return views


def excerpt_of(table: CountTable, rule: AnyRule, features: Ints, packed: bytes) -> Excerpt:
    """Take out some features, which must include any that are paired."""
    table = table._replace(
        features=table.features.take(features), missing=table.missing.take(features, axis=0)
    )
    if isinstance(rule, Calibration):
        paired = rule.paired
        if len(paired):
            paired = paired.copy()
            taken = paired["feature"] != NO_FEATURE
            paired["feature"][taken] = features.searchsorted(paired["feature"][taken])
        rule = rule._replace(
            weights=rule.weights.take(_views_of(features), axis=1),
            slopes=rule.slopes.take(features, axis=1),
            paired=paired,
        )
    return Excerpt(table, rule, packed, features)
