"""Adaptive conformal inference on the dominance margin, kept as an account of misses.

Each label adds the allowed miss rate to the account, and each miss takes 1 from it. The threshold
rises as the account empties, and with nothing left the answer is all classes, which cannot miss.
So the balance stays above −1, and after T prompt labels there are at most (1 − coverage)·T + 1
misses, whatever the stream.
"""

import math

from streamcredal.kernels.dominance import TIE
from streamcredal.kernels.jit import record_kernel, step
from streamcredal.kernels.table import CountTable, Rule

# The most that easy times can save for hard ones. With this much, the answer is the credal set.
FULL_ACCOUNT = 6.0
_SCALE = 0.4


@step
def threshold_of(table: CountTable, rule: Rule, features: int) -> float:
    """Return the margin by which a class must be beaten to be left out."""
    if rule.miss_rate == 0:
        return TIE
    balance = float(table.progress[0].spare_misses)
    if balance <= 0:
        return math.inf
    # Margins are sums over the features, so they spread as the root of their number.
    return TIE + _SCALE * math.sqrt(features + 1) * (FULL_ACCOUNT / balance - 1)


@step
def settle(table: CountTable, rule: Rule, missed: bool) -> None:
    progress = table.progress[0]
    progress.spare_misses = min(progress.spare_misses + rule.miss_rate - missed, FULL_ACCOUNT)


@record_kernel
def settle_record(table: CountTable, rule: Rule, missed: bool) -> None:
    settle(table, rule, missed)
