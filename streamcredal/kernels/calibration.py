"""The arrays in which the calibrated classifier keeps its weights.

A *view* is one way of binning a record: a nominal feature, a numeric feature's MDL bins or its
bins of equal frequency, or a pair of features. Every parameter is kept beside its precision.
"""

from typing import NamedTuple

import numpy as np

from streamcredal.kernels.table import Structs, struct_type
from streamcredal.schema.arrays import Floats, Ints

VALUE, PRECISION, RECENT = range(3)  # the first index of the parameters' arrays

PAIRED_FEATURES = 12
PAIR_BINS = 8
PAIRS = PAIRED_FEATURES * (PAIRED_FEATURES - 1) // 2
NO_FEATURE = -1

# The weights begin with three that are shared. The pairs' follow, and then two for each feature.
OVERALL, AGAINST, SLOPES = range(3)  # of all evidence, of that against a class, and of all slopes
FIRST_PAIR = 3
FIRST_VIEW = FIRST_PAIR + PAIRS

LEAST_WEIGHT, GREATEST_WEIGHT = 1e-3, 1e3
FIRST_SHARED_PRECISION = 8.0
FIRST_VIEW_PRECISION = 1.0
FIRST_SLOPE_PRECISION = 3.0
FIRST_BIAS_PRECISION = 50.0

PAIRED = struct_type(
    feature=np.int64,  # or NO_FEATURE
    records=np.int64,  # that it had when its bins were drawn
    edges=(np.float64, PAIR_BINS - 1),  # its cuts or its commonest codes, padded with infinities
)


class Calibration(NamedTuple):
    s: float
    odds: float
    weights: Floats  # 2 × view
    slopes: Floats  # 2 × feature × class
    biases: Floats  # 3 × class; the third row is a count of recent labels, older ones fading
    paired: Structs  # a PAIRED for each feature that may be in a pair; none without `pairs`
    pair_counts: Ints  # pair × bin × bin × class; a last bin holds the sum of the others
