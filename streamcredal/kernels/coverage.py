"""A promised coverage: a conformal threshold on the odds against a class, and an account.

The threshold is a quantile of the true classes' scores, older ones fading, so it is steady. The
account makes the promise certain. Each label pays in the allowed miss rate, each miss takes out 1,
and in debt the class is in every set. So the balance stays above −1, and after T prompt labels
there are at most (1 − coverage)·T + 1 misses, whatever the stream.
"""

import math

import numpy as np

from streamcredal.kernels.jit import kernel, step
from streamcredal.kernels.table import NO_PROMISE, SCORE_BINS, CountTable, Structs
from streamcredal.kernels.terms import is_class
from streamcredal.schema.arrays import Bools, Floats

UNJUDGED, COVERED, MISSED, JUDGED_ELSEWHERE = range(4)  # the verdict on a set issued earlier

FULL_ACCOUNT = 6.0  # the most that easy times can save for hard ones
_AIM = 0.95  # of the allowed misses, so that the account is seldom in debt
_RESERVE = 5.0
_PULL = 4.0  # scores let over the threshold, for each miss that the account has over its reserve
_FADING = 1 - 1 / 4000
_BINS_IN_A_DOUBLING = 16


@step
def score_bin(odds: float) -> int:
    return int(min(_BINS_IN_A_DOUBLING * np.log2(1 + np.log(max(odds, 1.0))), SCORE_BINS - 1))


@step
def _threshold(promise: Structs) -> float:
    """Return the odds over which no more scores lie than may be missed.

    The account shifts that number by a few. This steers it clear of debt while the scores are
    few, and hardly moves the threshold once they are many.
    """
    total = 0.0
    for k in range(SCORE_BINS):
        total += promise.scores[k]
    surplus = promise.balance - _RESERVE if promise.balance >= 0 else 0.0  # see `_keeps`
    room = _AIM * promise.miss_rate * total + _PULL * surplus
    if total == 0:
        return math.inf
    for k in range(SCORE_BINS - 1, 0, -1):
        room -= promise.scores[k]
        if room < 0:
            top = float(np.exp(2 ** ((k + 1) / _BINS_IN_A_DOUBLING) - 1))
            return math.inf if k == SCORE_BINS - 1 else top
    return 0.0


@kernel
def set_thresholds(promises: Structs) -> None:
    for p in range(len(promises)):
        promises[p].threshold = _threshold(promises[p])


@step
def _keeps(table: CountTable, c: int, odds: float) -> bool:
    if table.promise_of[c] == NO_PROMISE:
        return False
    promise = table.promises[table.promise_of[c]]
    in_debt = promise.balance < 0 and not table.progress[0].debt_waived
    return bool(in_debt or odds <= promise.threshold)


@step
def widen(table: CountTable, odds: Floats, answer: Bools) -> None:
    for c in range(len(answer)):
        answer[c] |= is_class(table, c) and _keeps(table, c, odds[c])


@step
def settle(table: CountTable, label: int, odds: float, held: bool, verdict: int) -> None:
    """Learn from a true class: the odds against it, and whether the unwidened set held it."""
    if table.promise_of[label] == NO_PROMISE:
        return
    promise = table.promises[table.promise_of[label]]
    if verdict == UNJUDGED:
        covered = held or (is_class(table, label) and _keeps(table, label, odds))
        verdict = COVERED if covered else MISSED
    if verdict != JUDGED_ELSEWHERE:
        balance = promise.balance + promise.miss_rate - (verdict == MISSED)
        promise.balance = min(balance, FULL_ACCOUNT)
    if is_class(table, label):  # no threshold could have held a class that was unknown
        for k in range(SCORE_BINS):
            promise.scores[k] *= _FADING
        promise.scores[0 if held else max(score_bin(odds), 1)] += 1
    promise.threshold = _threshold(promise)
