"""What names a case."""

from typing import Any

from streamcredal.errors import InputError, LimitError
from streamcredal.schema.values import is_missing, without_point

MAX_ID_LENGTH = 256
EXACT_FLOATS = 2**53  # from here on, a float cannot hold every whole number


def id_key(identifier: Any) -> str | None:
    """Return the text by which an id is compared with others, or None if it is missing.

    >>> [id_key(identifier) for identifier in (7, 7.0, " 7.0", "007", 10**20 + 1, "NA")]
    ['7', '7', '7', '007', '100000000000000000001', None]
    """
    if type(identifier) is int and abs(identifier) < 2**64:
        return str(identifier)
    if is_missing(identifier):
        return None
    if type(identifier) not in (str, int, float):
        raise InputError("an id must be text or a number", "missing_id")
    if type(identifier) is float and abs(identifier) >= EXACT_FLOATS:
        raise InputError(
            "a long id has been written as a float, which has lost its last digits; "
            "write ids as text or as whole numbers",
            "missing_id",
        )
    text = without_point(str(identifier).strip())
    if len(text) > MAX_ID_LENGTH:
        raise LimitError(f"the id is longer than {MAX_ID_LENGTH} characters, the limit")
    return text
