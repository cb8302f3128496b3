"""Noticing words, codes or one-hot features whose zeros were left out, and so read as missing.

What is left of such a feature says nothing: it is nearly always 1, or a share as TF-IDF gives.
A test that was not taken leaves a gap too, but its results are seldom like that.
"""

import warnings

import numpy as np

from streamcredal.counts.counts import Counts
from streamcredal.kernels.zeros import records_at
from streamcredal.schema.arrays import Bools

_ENOUGH_RECORDS = 20
_FEWEST_RECORDS, _MANY_FEATURES = 5, 100  # so many features make up for so few records
_ENOUGH_WORDS = 20
_FEWEST_GAPS, _GAPS_OF_A_COUNT, _GAPS_OF_A_SHARE = 0.1, 0.5, 0.75  # as shares of the records
_ONES_OF_A_COUNT = 0.6
_OF_THOSE_WITH_GAPS = 0.8  # by chance, many a yes/no test has only been 1 so far
_KEY_OF_ONE = np.float64(1).view(np.int64)

NOTICE = (
    "most features look like words, codes or one-hot columns whose zeros are left out. An absent "
    'key is read as missing, so every set holds all classes. Give a new model absent="zero" to '
    "read it as zero or, in a file, write the zeros out."
)


def notice_missing_zeros(counts: Counts) -> None:
    """Have the guard keep every class while the counts look so, and say why once."""
    progress = counts.table.progress[0]
    if progress.guarded and not counts.declarations.absent_is_zero:
        progress.lacks_zeros = _can_tell(counts) and _lacks_zeros(counts)
        if progress.lacks_zeros and not counts.has_warned:
            counts.has_warned = True
            warnings.warn(NOTICE, stacklevel=2)


def _can_tell(counts: Counts) -> bool:
    is_wide = np.count_nonzero(counts.table.features["records"]) >= _MANY_FEATURES
    return counts.learnt >= (_FEWEST_RECORDS if is_wide else _ENOUGH_RECORDS)


def _lacks_zeros(counts: Counts) -> bool:
    table, features = counts.table, counts.table.features
    records = features["records"]
    gaps = 1 - records / counts.learnt
    gappy = (records > 0) & (gaps >= _FEWEST_GAPS)
    enough = max(np.count_nonzero(records) / 2, _OF_THOSE_WITH_GAPS * gappy.sum(), 2)
    if gappy.sum() < enough:
        return False
    ones = records_at(table, 1.0)
    flags = gappy & ((ones == records) | _are_only_true(counts))
    least, greatest = np.zeros((2, len(features)), np.int64)
    numeric = features[features["cells"] > 0]
    least[numeric["position"]] = table.cell_keys[numeric["first"]]
    greatest[numeric["position"]] = table.cell_keys[numeric["first"] + numeric["cells"] - 1]
    counted = (least == _KEY_OF_ONE) & (ones >= _ONES_OF_A_COUNT * records)
    shares = (least > 0) & (greatest <= _KEY_OF_ONE)
    words = flags | counted & (gaps >= _GAPS_OF_A_COUNT) | shares & (gaps >= _GAPS_OF_A_SHARE)
    return bool(flags.sum() >= enough or words.sum() >= max(enough, _ENOUGH_WORDS))


def _are_only_true(counts: Counts) -> Bools:
    is_true = [v is not None and not v.declared and "1" in v.codes for v in counts.vocabularies]
    return np.asarray(is_true & (counts.table.features["values"] == 1))
