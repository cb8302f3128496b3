"""Censored values: a bound such as "<5", which a laboratory reports in place of a number.

In a numeric feature a bound counts as missing. In a nominal one, such as age bands, it is a value.
"""

import re
from collections.abc import Iterable

_BELOW, _ABOVE = "<≤⩽≦\uff1c", ">≥⩾≧\uff1e"
_BOUND = re.compile(
    rf"(?P<sign>[{_BELOW}{_ABOVE}]=?|=[<>])\s*"
    r"(?P<limit>[+\-−]?[.,]?\d+(?:[.,]\d+|['\s]\d{3})*+\.?(?:[eE][+-]?\d+)?)"
)


def is_censored(value: object) -> bool:
    """Say whether a value is a bound on a number.

    >>> [is_censored(value) for value in ("<5", "> 1,000", "<=0,5", "≥ 60", "35-50", "<LOD", 5)]
    [True, True, True, True, False, False, False]
    """
    return isinstance(value, str) and _BOUND.fullmatch(value.strip()) is not None


def are_bands(values: Iterable[object]) -> bool:
    """Say whether some bounds meet, leaving no room for a measurement between them.

    >>> are_bands(["<35", ">=35"]), are_bands(["≤64", "≥65"]), are_bands(["<5", ">1000"])
    (True, True, False)
    """
    below, above = set[str](), set[str]()
    for value in values:
        if isinstance(value, str) and (bound := _BOUND.fullmatch(value.strip())):
            is_below = bound["sign"].strip("=") in _BELOW
            (below if is_below else above).add(bound["limit"])
    successors = {str(int(limit) + 1) for limit in below if re.fullmatch("[0-9]{1,9}", limit)}
    return not above.isdisjoint(below | successors)
