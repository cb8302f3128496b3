"""Writing counts, shares and names for people to read."""

from collections.abc import Callable, Sequence
from typing import Any

DASH = "–"  # where there is nothing to measure


def percent(share: float | None, digits: int = 1) -> str:
    """Write a share, without rounding a few cases away to none or to all.

    >>> percent(0.9164), percent(0.99999), percent(1), percent(0.001, digits=0), percent(None)
    ('91.6%', '>99.9%', '100.0%', '<1%', '–')
    """
    if share is None:
        return DASH
    least = 10**-digits / 100
    if 0 < share < least / 2:
        return f"<{least:.{digits}%}"
    return f">{1 - least:.{digits}%}" if 1 - least / 2 <= share < 1 else f"{share:.{digits}%}"


def decimal(number: float | None) -> str:
    return DASH if number is None else f"{number:,.2f}"


def whole(number: float | None) -> str:
    return DASH if number is None else f"{number:,.0f}"


def count(cases: float) -> str:
    """Write a number of cases, which under repeats is a mean.

    >>> count(1200), count(12.44), count(0.02), count(299.98)
    ('1,200', '12.4', '0.02', '299.98')
    """
    rounded = round(float(cases), 1)
    return f"{round(cases, 3) if rounded.is_integer() else rounded:,.12g}"


def counted(number: float, noun: str, plural: str = "") -> str:
    """Write a number with its noun.

    >>> counted(1, "case"), counted(1200, "case"), counted(2, "class", "classes")
    ('1 case', '1,200 cases', '2 classes')
    """
    return f"{count(number)} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[Any], most: int | None, write: Callable[[Any], str] = str) -> str:
    """Name the first `most`, and count the rest.

    >>> listed("abc", 2, repr), listed("abc", None)
    ("'a', 'b' and 1 more", 'a, b, c')
    """
    shown = names[:most]
    more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
    return ", ".join(map(write, shown)) + more


def listed_names(names: Sequence[Any]) -> str:
    """Quote the names of columns or classes in a notice."""
    return listed(names, 30, repr)


def printable_line(text: str) -> str:
    """Keep users' text on one line, and from moving the cursor or ringing the bell."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
