"""Numbers, and the bands that they fall in, as a reader would write them."""

import math
from functools import lru_cache

_ALL_DIGITS = 15


def number_text(number: float, digits: int = 12) -> str:
    """Write a number without the noise of binary fractions.

    >>> number_text(0.1 + 0.2), number_text(41.0), number_text(123456.5, digits=4)
    ('0.3', '41', '123500')
    """
    return f"{float(f'{number:.{digits}g}'):.15g}"


@lru_cache(maxsize=4096)
def band_text(low: float, high: float, exactly: bool = False) -> str:
    """Name the numbers over `low`, up to and including `high`.

    `exactly` is for a number so near an end that it might otherwise seem to lie outside.

    >>> band_text(6.05, math.inf), band_text(2.1, 6.05), band_text(-math.inf, 2.1)
    ('over 6.05', '2.1 to 6.05', 'up to 2.1')
    >>> band_text(1.0000001, 1.0000002)
    '1.0000001 to 1.0000002'
    >>> band_text(0.12345675, math.inf, exactly=True)
    'over 0.12345675'
    """
    for digits in range(_ALL_DIGITS if exactly else 6, _ALL_DIGITS + 1):
        lower, upper = number_text(low, digits), number_text(high, digits)
        if lower != upper:
            break
    if low == -math.inf:
        return "any value" if high == math.inf else f"up to {upper}"
    return f"over {lower}" if high == math.inf else f"{lower} to {upper}"
