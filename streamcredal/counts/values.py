"""What a value means: the one rule for the library, files and messages."""

import math
import numbers
import unicodedata
from collections.abc import Hashable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from streamcredal.errors import InputError

# "Na" is left out: in a clinical table it is sodium.
MISSING_WORDS = frozenset(
    ["", "?", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "Null", "NULL"]
)
# Python's True equals 1, so as values they and their spellings are one.
_YES_NO = {"yes": "yes", "no": "no", "true": "1", "false": "0"}
_PANDAS_MISSING = ("NAType", "NaTType")
_NUMBERS = (float, int, numbers.Real, Decimal)  # the first two are quick to test


def tidy(text: str) -> str:
    """Trim text, and write its accents one way, as macOS and Windows do not."""
    return str(unicodedata.normalize("NFC", text.strip()))


def is_missing(value: object) -> bool:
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
    """Return a numeric feature's value as a float, NaN if it is missing."""
    if isinstance(value, float) and not math.isinf(value):
        return float(value)
    number = read_number(value)
    if number is not None and math.isfinite(number):
        return number
    if is_missing(value):
        return math.nan
    if number is not None:
        raise not_finite(feature)
    if isinstance(value, str | bool | np.bool_):
        raise InputError(
            f"feature {feature!r} is numeric, but this value is text or a boolean; "
            "if the feature is nominal, declare it so",
            "not_a_number",
        )
    raise _wrong_type(feature, value)


def nominal_value(feature: Hashable, value: Any) -> str:
    """Return the text by which a nominal value is compared with others.

    >>> [nominal_value("grade", value) for value in (1, 1.0, " 1", "001", "Yes")]
    ['1', '1', '1', '001', 'yes']
    """
    if isinstance(value, str):
        text = tidy(value)
        return _YES_NO.get(text.lower(), text)
    if isinstance(value, numbers.Integral | np.bool_):
        return str(int(value))
    if not isinstance(value, _NUMBERS):
        raise _wrong_type(feature, value)
    if not math.isfinite(value):
        raise not_finite(feature)
    number: Any = value
    return str(int(number)) if number == int(number) else str(float(str(number)))


def label_key(label: Any) -> str:
    """Return the text by which labels in files and messages are matched, whatever their case."""
    return nominal_value("the label", label).casefold()


def are_yes_no_letters(texts: Iterable[str]) -> bool:
    letters = {text.lower() for text in texts}
    return letters <= {"y", "n"} or letters <= {"t", "f"}


def plain(label: Any) -> Any:
    """Return a numpy scalar as the Python one, and anything else as it is."""
    return label.item() if isinstance(label, np.generic) else label


def not_finite(feature: Hashable) -> InputError:
    return InputError(f"feature {feature!r} has an infinite value", "invalid_value")


def _wrong_type(feature: Hashable, value: object) -> InputError:
    return InputError(
        f"feature {feature!r} has a value of type {type(value).__name__}; "
        "a value must be a number, text or a boolean",
        "invalid_value",
    )
