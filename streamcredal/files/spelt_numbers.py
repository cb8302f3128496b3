"""Which untyped text can become a number without losing anything."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet keeps 15 digits of a whole number, and a float never needs more than 17.
_WHOLE = r"0|-?[1-9][0-9]{0,14}"
_EXPONENT = r"-?[1-9](?:\.[0-9]+)?e[+-][0-9]{2}"
_DECIMAL = r"-?(?:0|[1-9][0-9]*)\.(?:0|[0-9]*[1-9])"  # not 250.10, which may be a code
_MEASURED = r"-?(?:0|[1-9][0-9]*)\.[0-9]+|-0"
_TOO_PRECISE = r"[1-9](?:\.?[0-9]){17}"
_LIKE_A_NUMBER = r"^-?[0-9]+(?:\.[0-9]+)?$"


def _matches(texts: Any, *patterns: str) -> Any:
    return pc.match_substring_regex(texts, f"^(?:{'|'.join(patterns)})$")


def _all(marks: Any) -> bool:
    return bool(pc.all(marks, min_count=0).as_py())


def are_numbers(texts: Any, measured: bool) -> Any:
    """Mark the cells that are plain numbers. A measurement may have zeros at its end."""
    plain = _matches(texts, _WHOLE, _EXPONENT, _MEASURED if measured else _DECIMAL)
    if (pc.max(pc.binary_length(texts)).as_py() or 0) <= 17:
        return plain
    return pc.and_not(plain, pc.match_substring_regex(texts, _TOO_PRECISE))


def number_type(texts: Any, measured: bool) -> Any:
    """Return the type that holds every cell: a number's, or text if some are codes such as 007.

    None stands for numbers among words, where each cell is best taken by itself.
    """
    if texts.null_count == len(texts):
        return pa.null()
    if _all(_matches(texts[:50], _WHOLE)) and _all(_matches(texts, _WHOLE)):
        return pa.int64()
    numbers = are_numbers(texts, measured)
    if _all(numbers):
        return pa.float64()
    others = texts.filter(pc.invert(numbers))
    codes = not measured and pc.any(pc.match_substring_regex(others, _LIKE_A_NUMBER)).as_py()
    return pa.string() if codes else None


def with_points(texts: Any) -> Any:
    """Rewrite numbers that have a decimal comma, and leave anything else as it is."""
    pointed = pc.replace_substring_regex(texts, r"^(-?[1-9][0-9]{0,2})\.([0-9]{3})$", r"\1\2")
    return pc.replace_substring_regex(pointed, r"^(-?[0-9]+),([0-9]+)$", r"\1.\2")
