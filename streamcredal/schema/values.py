"""What one value means. It imports nothing heavy, so that the command line can use it at once."""

import math
import numbers
import re
import string
import unicodedata
from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from typing import Any

from streamcredal.errors import InputError
from streamcredal.schema.censoring import bound_number, is_censored

Record = Mapping[Any, Any]

MISSING_WORDS = frozenset(
    [
        # "Na" is left out: in a clinical table it is sodium.
        *("", "?", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "null", "Null", "NULL"),
        *(".", "._", *(f".{letter}" for letter in string.ascii_letters)),  # SAS, Stata and SPSS
        *("<NA>", "NaT", "-nan", "-NaN", "\\N"),  # R, pandas, C and database dumps
        # A spreadsheet's error cells.
        *("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!"),
    ]
)
# Python's True equals 1, so as values they and their spellings are one.
_YES_NO = {"yes": "yes", "no": "no", "true": "1", "false": "0"}
_PANDAS_MISSING = ("NAType", "NaTType")
_NUMBERS = (float, int, numbers.Real, Decimal)  # the first two are quick to test
_WHOLE_WITH_POINT = re.compile(r"(0|-?[1-9][0-9]*)\.0+")


def tidy(text: str) -> str:
    """Trim text, and write its accents one way, as macOS and Windows do not."""
    return str(unicodedata.normalize("NFC", text.strip()))


def without_case(text: str) -> str:
    """Reduce text to what stays when it is typed carelessly."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def without_point(text: str) -> str:
    """Write a whole number as it was before a gap in its column made it a float.

    >>> [without_point(text) for text in ("7.0", "7.00", "7.10", "007")]
    ['7', '7', '7.10', '007']
    """
    whole = _WHOLE_WITH_POINT.fullmatch(text) if "." in text else None
    return whole[1] if whole else text


def plain(value: Any) -> Any:
    """Return a numpy scalar as the Python one, and anything else as it is."""
    return value.item() if type(value).__module__ == "numpy" and value.shape == () else value


def is_missing(value: object) -> bool:
    """Say whether a value is one of the marks that mean "missing" unless declared otherwise."""
    if isinstance(value, str):
        return value.strip() in MISSING_WORDS
    if isinstance(value, _NUMBERS):
        return value != value  # noqa: PLR0124 (math.isnan overflows on a huge integer)
    return value is None or type(value).__name__ in _PANDAS_MISSING


def read_number(value: object) -> float | None:
    """Return the number that a value is or spells, else None. A boolean is not a number.

    >>> read_number(" 1.5e2"), read_number("<5"), read_number(True)
    (150.0, None, None)
    """
    if isinstance(value, str):
        if "_" in value or not value.strip().isascii():
            return None
    elif isinstance(value, bool) or not isinstance(value, _NUMBERS):
        return None
    try:
        return float(value)
    except ValueError:
        return None
    except OverflowError:
        return math.inf


def numeric_value(feature: Hashable, value: object) -> float:
    """Return a numeric feature's value as a float: NaN if it is missing, or a bound's code."""
    if isinstance(value, float) and not math.isinf(value):
        return float(value)
    number = read_number(value)
    if number is not None and math.isfinite(number):
        return number
    if is_missing(value):
        return math.nan
    if is_censored(value):
        return bound_number(str(value))
    if number is not None:
        raise not_finite(feature)
    if isinstance(plain(value), str | bool):
        raise InputError(
            f"feature {feature!r} is numeric, but this value is text or a boolean; "
            "if the feature is nominal, declare it so",
            "not_a_number",
        )
    raise _wrong_type(feature, value)


def spelling(feature: Hashable, value: Any) -> str:
    """Return a nominal value as text, with yes, no, true and false written one way."""
    if isinstance(value, str):
        text = tidy(value)
        return _YES_NO.get(text.lower(), text)
    if isinstance(plain(value), numbers.Integral):
        return str(int(value))
    if not isinstance(value, _NUMBERS):
        raise _wrong_type(feature, value)
    if not math.isfinite(value):
        raise not_finite(feature)
    number: Any = value
    return str(int(number)) if number == int(number) else str(float(str(number)))


def nominal_value(feature: Hashable, value: Any) -> str:
    """Return the text by which a nominal value is compared with others.

    >>> [nominal_value("grade", value) for value in (1, 1.0, " 1.0", "001", "Yes")]
    ['1', '1', '1', '001', 'yes']
    """
    return without_point(spelling(feature, value))


def are_yes_no_letters(texts: Iterable[str]) -> bool:
    letters = {text.lower() for text in texts}
    return letters <= {"y", "n"} or letters <= {"t", "f"}


def not_finite(feature: Hashable) -> InputError:
    return InputError(f"feature {feature!r} has an infinite value", "invalid_value")


def _wrong_type(feature: Hashable, value: object) -> InputError:
    return InputError(
        f"feature {feature!r} has a value of type {type(value).__name__}; "
        "a value must be a number, text or a boolean",
        "invalid_value",
    )
