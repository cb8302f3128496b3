"""Text in a message's numeric features: censored, such as "<5", or else unreadable."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from streamcredal.errors import InputError
from streamcredal.schema.censoring import is_censored
from streamcredal.schema.rules import ReadingRules
from streamcredal.schema.values import read_number

log = logging.getLogger("streamcredal")

UNREADABLE_IN_A_ROW = 50  # messages without one readable number, before the sender is doubted
_REPORTED_COUNTS = frozenset(10**power for power in range(12))

Names = tuple[str, ...]


def find_text(
    fields: dict[str, Any], numeric: Sequence[Any], rules: ReadingRules
) -> tuple[Names, Names]:
    """Name the numeric features that are censored, and those that are unreadable."""
    unusable = [
        name
        for name in numeric
        if isinstance(value := fields.get(name), str)
        and not _is_number(value)
        and not rules.is_missing(value)
    ]
    censored = tuple(name for name in unusable if is_censored(fields[name]))
    return censored, tuple(name for name in unusable if name not in censored)


class NumericText:
    """Clears unreadable text from messages, and doubts a sender that has nothing else."""

    def __init__(self, numeric: Sequence[str], rules: ReadingRules) -> None:
        self._numeric, self._rules = numeric, rules
        self._in_a_row = 0
        self._unreadable = Counter[str]()

    def clear(self, fields: dict[str, Any]) -> tuple[Names, Names]:
        """Set the unreadable features to None. Return the censored ones, and those."""
        if not self._in_a_row and str not in map(type, map(fields.get, self._numeric)):
            return (), ()  # nearly every message
        censored, unreadable = find_text(fields, self._numeric, self._rules)
        self._judge_sender(fields, unreadable)
        fields.update(dict.fromkeys(unreadable))
        return censored, unreadable

    def _judge_sender(self, fields: dict[str, Any], unreadable: Names) -> None:
        for name in unreadable:
            self._unreadable[name] += 1
            if (count := self._unreadable[name]) in _REPORTED_COUNTS:
                log.warning("Unreadable values of %r, taken as missing: %d so far", name, count)
        values = map(fields.get, self._numeric)
        if any(_is_number(value) and not self._rules.marks_missing(value) for value in values):
            self._in_a_row = 0
        elif unreadable:
            self._in_a_row += 1
            if self._in_a_row > UNREADABLE_IN_A_ROW:
                raise InputError(
                    f"feature {unreadable[0]!r} is numeric, but this value is text, and the last "
                    f"{UNREADABLE_IN_A_ROW} messages had no readable number either; send numbers "
                    "with a decimal point and without units",
                    "not_a_number",
                )


def _is_number(value: object) -> bool:
    number = read_number(value)
    return number is not None and math.isfinite(number)
