"""Giving what any decoder returns the types of JSON, so that one rule reads every format."""

import datetime
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from streamcredal.errors import InputError
from streamcredal.schema.values import is_missing, plain


def plain_record(record: object) -> dict[str, Any]:
    if not isinstance(record, Mapping):
        raise InputError("the message does not decode to named fields", "not_an_object")
    try:
        return {str(name): _plain_value(value) for name, value in record.items()}
    except RecursionError:
        raise InputError("the message is nested too deeply", "too_deep") from None
    except UnicodeError:
        raise InputError("the decoded text is not Unicode", "invalid_utf8") from None


def _plain_value(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, str):
        return value.encode().decode()  # a lone surrogate could not be written again
    if isinstance(value, Mapping):
        return plain_record(value)
    if isinstance(value, list | tuple):
        return [_plain_value(item) for item in value]
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value.adjusted() < 100 and value == int(value)
        value = int(value) if is_whole else float(str(value).replace("sNaN", "NaN"))
    if is_missing(value):
        return None
    if isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return f"0x{value.hex()}"
    return str(value)  # such as a UUID
