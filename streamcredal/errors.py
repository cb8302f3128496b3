"""The errors that a user can cause, and the limits behind some of them."""

MAX_FEATURES = 10_000
MAX_KEYS = 200_000  # the most features with absent="zero"
MAX_CLASSES = 1_000
MAX_VALUES = 10_000
MAX_WEIGHT = 1_000_000
MAX_MESSAGE_BYTES = 2**20
MAX_MODEL_BYTES = 2**30


class StreamcredalError(Exception):
    """A problem that the user can mend, with a message that names its cause."""


class InputError(StreamcredalError, ValueError):
    """A record, file or setting was refused, and nothing was changed.

    Parameters
    ----------
    message
        The cause and, where there is one, the remedy.
    reason
        A short fixed name for the kind of problem. Unlike the message, it is safe to log.
    """

    def __init__(self, message: str, reason: str = "invalid_input") -> None:
        super().__init__(message)
        self.reason = reason


class LimitError(InputError):
    """The input is past one of the stated limits."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "over_limit")


class ServiceError(StreamcredalError):
    """The service cannot keep its guarantees, so it stops."""


def check_rows(in_table: int, given: int, name: str = "y") -> None:
    """Refuse labels or groups that are not one for each of a table's rows."""
    if in_table != given:
        raise InputError(f"X has {in_table:,} rows, but {name} has {given:,}")
