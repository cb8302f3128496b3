"""Censored values: a bound such as "<5", which a laboratory reports in place of a number.

In a nominal feature, such as age bands, a bound is a value like any other. In a numeric one it is
coded as a number just beyond its limit. That number's last bits mark it as a bound and give its
direction, so it needs no place of its own in a batch, a window or a stored model.
"""

import math
import re
import struct
from collections.abc import Iterable

MARK_BITS = 2**30 - 1  # a measured number has either mark by chance twice in a billion times
BELOW_MARK, ABOVE_MARK = 0x1B1E7A93, 0x24C2D56C

_BELOW, _ABOVE = "<≤⩽≦\uff1c", ">≥⩾≧\uff1e"
_BOUND = re.compile(
    rf"(?P<sign>[{_BELOW}{_ABOVE}]=?|=[<>])\s*"
    r"(?P<limit>[+\-−]?[.,]?\d+(?:[.,]\d+|['\s]\d{3})*+\.?(?:[eE][+-]?\d+)?)"
)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_BEYOND = 2**-21  # of the limit: twice as far as the mark can move a number


def is_censored(value: object) -> bool:
    """Say whether a value is a bound on a number.

    >>> [is_censored(value) for value in ("<5", "> 1,000", "<=0,5", "≥ 60", "35-50", "<LOD", 5)]
    [True, True, True, True, False, False, False]
    """
    return isinstance(value, str) and _BOUND.fullmatch(value.strip()) is not None


def bound_number(text: str) -> float:
    """Return the code of a bound, or NaN if its limit cannot be read.

    >>> [round(bound_number(text), 3) for text in ("<5", "> 1,000", "<=0,5")]
    [5.0, 1000.0, 0.5]
    >>> bound_number("<5") < 5 < bound_number(">5")
    True
    """
    bound = _BOUND.fullmatch(text.strip())
    digits = re.sub(r"['\s]", "", bound["limit"]).replace("−", "-") if bound else ""
    try:
        limit = float(digits.replace(",", "" if _THOUSANDS.fullmatch(digits) else "."))
    except ValueError:
        return math.nan
    direction, mark = (-1, BELOW_MARK) if bound and _is_below(bound) else (1, ABOVE_MARK)
    beyond = limit + direction * max(_BEYOND * abs(limit), 1e-300)
    (bits,) = struct.unpack("q", struct.pack("d", beyond))
    (marked,) = struct.unpack("d", struct.pack("q", bits & ~MARK_BITS | mark))
    return float(marked) if math.isfinite(beyond) else math.nan


def _is_below(bound: re.Match[str]) -> bool:
    return bound["sign"].strip("=") in _BELOW


def are_bands(values: Iterable[object]) -> bool:
    """Say whether some bounds meet, leaving no room for a measurement between them.

    >>> are_bands(["<35", ">=35"]), are_bands(["≤64", "≥65"]), are_bands(["<5", ">1000"])
    (True, True, False)
    """
    below, above = set[str](), set[str]()
    for value in values:
        if isinstance(value, str) and (bound := _BOUND.fullmatch(value.strip())):
            (below if _is_below(bound) else above).add(bound["limit"])
    successors = {str(int(limit) + 1) for limit in below if re.fullmatch("[0-9]{1,9}", limit)}
    return not above.isdisjoint(below | successors)
