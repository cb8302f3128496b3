"""Keys: the numeric features of a model to which an absent one is zero."""

import numpy as np

from streamcredal.counts import layout
from streamcredal.counts.selection import information
from streamcredal.kernels.cuts import SIGN_CUTS
from streamcredal.kernels.table import CountTable
from streamcredal.kernels.zeros import records_at
from streamcredal.schema.arrays import Floats, Ints

FEW_KEYS = 256  # a table of no more is weighed whole
COMMONEST = 64
MOST_TELLING = 128
_COMMON_SHARE = 0.25  # so these keys are at most four times as many as an average record has


def presences(table: CountTable) -> Ints:
    """Return how many records have a value other than zero, by feature."""
    present: Ints = table.features["records"] - records_at(table, 0.0)
    return present


def mark_rare(table: CountTable) -> None:
    """Choose the keys whose absence is evidence: the commonest, and any that many records have.

    Weighing the absence of every other would take time, and add next to nothing.
    """
    features = table.features
    present = presences(table) * features["numeric"]
    too_few = _first_left_out(present, COMMONEST) if np.count_nonzero(present) > FEW_KEYS else 0
    features["rare"] = features["numeric"] & (
        present <= min(too_few, _COMMON_SHARE * table.class_counts.sum())
    )


def weigh_telling_keys(table: CountTable) -> None:
    """Weigh also the absence of the most informative rare keys, once the bins are cut.

    They mostly speak for the smaller classes, and nothing would otherwise speak against those.
    The calibrated classifier has no need of this, since it learns a bias for each class.
    """
    features = table.features
    scores = information(table).round(9) * (features["rare"] & (features["values"] > 0))
    features["rare"] &= scores <= _first_left_out(scores, MOST_TELLING)


def _first_left_out(scores: Floats | Ints, kept: int) -> float:
    """Return the score to beat. All that tie with it are left out, so arrival plays no part."""
    return max(float(np.sort(scores)[-kept - 1]), 0.0) if len(scores) > kept else 0.0


def with_new_keys(table: CountTable, first: int) -> CountTable:
    """Make the numeric features from `first` on rare keys, which earlier records had as zeros."""
    new = table.features["numeric"] & (table.features["position"] >= first)
    if not new.any():
        return table
    signs = len(SIGN_CUTS) if table.progress[0].even_bins else 0  # evidence before any recut
    table = layout.with_slots(table, layout.slot_widths(table) + new * signs)
    table.features["stop"][new] -= signs
    table.cuts[table.features["stop"][new, None] + np.arange(signs)] = SIGN_CUTS[:signs]
    table.features["rare"][new], table.missing[new] = True, 0
    return table
