"""The codes of a nominal feature's values."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

from streamcredal.counts.values import are_yes_no_letters, is_missing, nominal_value, read_number
from streamcredal.errors import MAX_VALUES, InputError, LimitError
from streamcredal.kernels.table import UNSEEN


class Vocabulary(dict[Any, float]):
    """Maps any spelling of a value to its code: NaN if missing, `UNSEEN` if it has none.

    Spellings are remembered as they are met, so that the usual case is one dictionary look-up.

    Parameters
    ----------
    feature
        The feature's name.
    declared
        All the values that it may have, or none if any is accepted.
    inferred
        Whether it is nominal only because its first value was not a number.
    """

    def __init__(self, feature: Hashable, declared: Iterable[Any], inferred: bool) -> None:
        super().__init__({None: math.nan})
        self.feature = feature
        self.inferred = inferred
        self.codes: dict[str, int] = {}
        self.extend(nominal_value(feature, value) for value in declared)
        self.declared = bool(self.codes)
        self.check_size(0)
        # A message's number 1.02 cannot keep the spelling "1.020" that a file declared.
        for text, code in self.codes.items():
            number = read_number(text)
            spelt_otherwise = number is not None and math.isfinite(number)
            if spelt_otherwise and nominal_value(feature, number) not in self.codes:
                self.setdefault(number, float(code))
        if are_yes_no_letters(self.codes):
            for text, code in self.codes.items():
                if text.swapcase() not in self.codes:
                    self[text.swapcase()] = float(code)

    def __missing__(self, value: Any) -> float:
        if is_missing(value) and not (isinstance(value, str) and value.strip() in self.codes):
            if not isinstance(value, str):
                return math.nan  # no two NaNs are equal, so remembering them would never end
            code = math.nan
        else:
            code = self._code(value)
        if code != UNSEEN and len(self) < 4 * len(self.codes) + 64:
            self[value] = code
        return code

    def _code(self, value: Any) -> float:
        text = nominal_value(self.feature, value)
        if text in self.codes:
            return float(self.codes[text])
        if self.declared:
            raise InputError(
                f"feature {self.feature!r} has a value that is not among those declared for it",
                "undeclared_value",
            )
        if self.inferred and read_number(value) is not None:
            raise InputError(
                f"feature {self.feature!r} has both text and numbers; "
                "if it is nominal, declare it so",
                "not_a_number",
            )
        return UNSEEN

    def code(self, value: Any) -> float:
        """Look a value up, with a clear error for one that cannot be a key."""
        try:
            return self[value]
        except TypeError:
            return self.__missing__(value)

    def new_values(self, values: Iterable[Any]) -> list[str]:
        """Return the values that have no code yet, each once, without adding them."""
        new: dict[str, None] = {}
        for value in values:
            if self.code(value) == UNSEEN:
                new[nominal_value(self.feature, value)] = None
                self.check_size(len(new))
        return list(new)

    def check_size(self, more: int) -> None:
        if len(self.codes) + more > MAX_VALUES:
            raise LimitError(
                f"feature {self.feature!r} has more than {MAX_VALUES:,} values, the limit; "
                "if it is an id, a name or a date, leave it out"
            )

    def extend(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.codes.setdefault(text, len(self.codes))
