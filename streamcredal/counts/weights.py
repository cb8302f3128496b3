"""Growing, storing and merging the calibrated classifier's weights."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from streamcredal.kernels.calibration import (
    FIRST_BIAS_PRECISION,
    FIRST_PAIR,
    FIRST_SHARED_PRECISION,
    FIRST_SLOPE_PRECISION,
    FIRST_VIEW,
    FIRST_VIEW_PRECISION,
    GREATEST_WEIGHT,
    LEAST_WEIGHT,
    NO_FEATURE,
    OVERALL,
    PAIR_BINS,
    PAIRED,
    PAIRED_FEATURES,
    PAIRS,
    PRECISION,
    RECENT,
    VALUE,
    Calibration,
)
from streamcredal.schema.arrays import Bools, Floats, Ints

_UNTRAINED_WEIGHT = math.exp(-0.4)  # of counts that come with no weights, which are overconfident
_PRECISION_AFTER_A_MOVE = 20.0


def new_calibration(s: float, odds: float, pairs: bool) -> Calibration:
    paired = np.zeros(PAIRED_FEATURES if pairs else 0, PAIRED)
    paired["feature"] = NO_FEATURE
    weights = np.ones((2, FIRST_VIEW))
    weights[PRECISION, :FIRST_PAIR] = FIRST_SHARED_PRECISION
    weights[PRECISION, FIRST_PAIR:] = FIRST_VIEW_PRECISION
    pair_counts = np.zeros((PAIRS if pairs else 0, PAIR_BINS + 1, PAIR_BINS + 1, 0), np.int64)
    return Calibration(s, odds, weights, np.zeros((2, 0, 0)), np.zeros((3, 0)), paired, pair_counts)


def _grown(array: Floats, firsts: Sequence[float], *shape: int) -> Floats:
    if array.shape[1:] == shape:
        return array
    larger = np.stack([np.full(shape, first) for first in firsts])
    larger[tuple(map(slice, array.shape))] = array
    return larger


def resized(rule: Calibration, features: int, classes: int) -> Calibration:
    """Return the weights with room for new features and classes."""
    pair_counts, features = rule.pair_counts, max(features, rule.slopes.shape[1])
    if more := classes - pair_counts.shape[-1]:
        pair_counts = np.concatenate(
            [pair_counts, np.zeros((*pair_counts.shape[:-1], more), np.int64)], axis=-1
        )
    return rule._replace(
        weights=_grown(rule.weights, (1.0, FIRST_VIEW_PRECISION), FIRST_VIEW + 2 * features),
        slopes=_grown(rule.slopes, (0.0, FIRST_SLOPE_PRECISION), features, classes),
        biases=_grown(rule.biases, (0.0, FIRST_BIAS_PRECISION, 0.0), classes),
        pair_counts=pair_counts,
    )


def loosen(rule: Calibration) -> None:
    """Let the weights move quickly again, since the numbers that they were learnt on have moved."""
    for precisions in (rule.weights[PRECISION], rule.slopes[PRECISION]):
        np.minimum(precisions, _PRECISION_AFTER_A_MOVE, out=precisions)


class Weights(msgspec.Struct):
    """The weights of a state's features and classes, in its order, each beside its precision."""

    shared: Floats  # 2 × 3
    views: Floats  # 2 × feature × 2
    slopes: Floats  # 2 × feature × class
    biases: Floats  # 3 × class

    def of_features(self, kept: list[bool]) -> "Weights":
        return Weights(self.shared, self.views[:, kept], self.slopes[:, kept], self.biases)

    def of_classes(self, kept: Bools) -> "Weights":
        return Weights(self.shared, self.views, self.slopes[:, :, kept], self.biases[:, kept])


def _views(rule: Calibration) -> Floats:
    return rule.weights[:, FIRST_VIEW:].reshape(2, -1, 2)


def weights_of(rule: Calibration, features: Ints, classes: Ints) -> Weights:
    return Weights(
        rule.weights[:, :FIRST_PAIR].copy(),
        _views(rule)[:, features],
        rule.slopes[:, features[:, None], classes],
        rule.biases[:, classes],
    )


def restore_weights(rule: Calibration, stored: Weights, features: Ints, classes: Ints) -> None:
    rule.weights[:, :FIRST_PAIR] = stored.shared
    rule.weights[:, FIRST_VIEW + 2 * features[:, None] + np.arange(2)] = stored.views
    rule.slopes[:, features[:, None], classes] = stored.slopes
    rule.biases[:, classes] = stored.biases


def start_untrained(rule: Calibration) -> None:
    rule.weights[VALUE, OVERALL] = _UNTRAINED_WEIGHT


def merged(own: Weights, other: Weights) -> Weights:
    """Average two models' weights, each by the precision that its records have added."""
    biases = _averaged(own.biases, other.biases, FIRST_BIAS_PRECISION)
    return Weights(
        _averaged_factors(own.shared, other.shared, FIRST_SHARED_PRECISION),
        _averaged_factors(own.views, other.views, FIRST_VIEW_PRECISION),
        _averaged(own.slopes, other.slopes, FIRST_SLOPE_PRECISION),
        np.stack([*biases, own.biases[RECENT] + other.biases[RECENT]]),
    )


def _averaged(own: Floats, other: Floats, first_precision: float) -> Floats:
    own_gain, other_gain = (
        np.maximum(side[PRECISION] - first_precision, 0) for side in (own, other)
    )
    total, gain = own[VALUE] * own_gain + other[VALUE] * other_gain, own_gain + other_gain
    mean = np.divide(total, gain, out=own[VALUE].copy(), where=gain > 0)
    return np.stack([mean, first_precision + gain])


def _averaged_factors(own: Floats, other: Floats, first_precision: float) -> Floats:
    own, other = (np.stack([np.log(side[VALUE]), side[PRECISION]]) for side in (own, other))
    logarithm, precision = _averaged(own, other, first_precision)
    return np.stack([np.exp(logarithm).clip(LEAST_WEIGHT, GREATEST_WEIGHT), precision])
