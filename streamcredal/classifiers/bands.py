"""Numbers, and the bands that they fall in, as a reader would write them."""

import math
from functools import lru_cache


def number_text(number: float, digits: int = 12) -> str:
    """Write a number without the noise of binary fractions.

    >>> number_text(0.1 + 0.2), number_text(41.0), number_text(123456.5, digits=4)
    ('0.3', '41', '123500')
    """
    return f"{float(f'{number:.{digits}g}'):.15g}"


@lru_cache(maxsize=4096)
def band_text(low: float, high: float, digits: int = 6) -> str:
    """Name the numbers over `low`, up to and including `high`.

    >>> band_text(6.05, math.inf), band_text(2.1, 6.05), band_text(-math.inf, 2.1)
    ('over 6.05', '2.1 to 6.05', 'up to 2.1')
    >>> band_text(1.0000001, 1.0000002)
    '1.0000001 to 1.0000002'
    """
    lower, upper = number_text(low, digits), number_text(high, digits)
    if low == -math.inf:
        return "any value" if high == math.inf else f"up to {upper}"
    if high == math.inf:
        return f"over {lower}"
    return (
        band_text(low, high, digits + 1)
        if lower == upper and digits < 15
        else f"{lower} to {upper}"
    )


def band_around(number: float, low: float, high: float) -> str:
    """Name a number's band, with enough digits that the number is seen to lie in it.

    >>> band_around(0.12345678, 0.12345675, math.inf)
    'over 0.12345675'
    """
    near = 1e-5 * abs(number)
    return band_text(low, high) if low + near < number < high - near else band_text(low, high, 15)
