"""The values of a nominal feature, and which of them a cell or a field means."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any

from streamcredal.errors import MAX_VALUES, InputError, LimitError
from streamcredal.schema.rules import NO_RULES, ReadingRules
from streamcredal.schema.values import (
    are_yes_no_letters,
    is_missing,
    nominal_value,
    read_number,
    spelling,
    tidy,
    without_case,
    without_point,
)

UNSEEN = math.inf  # the code of a value that is not in the vocabulary


class Vocabulary(dict[Any, float]):
    """Maps any spelling of a value to its code: NaN if missing, `UNSEEN` if it has none.

    A spelling that has a code keeps it for good. Spellings are remembered as they are met, so
    that the usual case is one dictionary look-up.

    Parameters
    ----------
    feature
        The feature's name.
    declared
        All the values that it may have, or none if any is accepted. Each is taken as written,
        even if it is spelt like a missing mark or like another.
    rules
        The further missing marks, and whether letter case matters.
    inferred
        Whether it is nominal only because its first value was not a number.

    Attributes
    ----------
    codes
        Each value's code, by the text under which it is counted and stored.
    """

    def __init__(
        self,
        feature: Hashable,
        declared: Iterable[Any] = (),
        rules: ReadingRules = NO_RULES,
        inferred: bool = False,
    ) -> None:
        super().__init__()
        self.feature, self.rules, self.inferred = feature, rules, inferred
        self._ignores_case = feature in rules.ignore_case
        self.codes: dict[str, int] = {}
        self._other_spellings: dict[str, str] = {}
        self._as_numbers: dict[str, str] = {}  # a message's 1.02 cannot keep a file's "1.020"
        self._declare(list(declared))

    def _declare(self, values: list[Any]) -> None:
        self.declared = bool(values)
        written = {tidy(value) for value in values if isinstance(value, str)}
        alike = Counter(spelling(self.feature, text) for text in written)
        for value in values:
            text = spelling(self.feature, value)
            self.extend([tidy(value) if isinstance(value, str) and alike[text] > 1 else text])
        self.check_size(0)
        for text in self.codes:
            self._as_numbers.pop(text, None)

    def extend(self, texts: Iterable[str]) -> None:
        for text in texts:
            if text not in self.codes:
                self.codes[text] = len(self.codes)
                self._note_spellings(text)

    def _note_spellings(self, text: str) -> None:
        self._other_spellings.setdefault(self._key(nominal_value(self.feature, text)), text)
        few = len(self.codes) <= 2 and self.feature not in self.rules.keep_case
        if few and are_yes_no_letters(self.codes):
            self._other_spellings.setdefault(text.swapcase(), text)
        number = read_number(text) if self.declared or "." in text else None
        if number is not None and math.isfinite(number):
            shortest = nominal_value(self.feature, number)
            if shortest not in self.codes:
                self._as_numbers.setdefault(shortest, text)

    def _key(self, text: str) -> str:
        return without_case(text) if self._ignores_case else text

    def find(self, text: str) -> str | None:
        """Return the value that another model's stored text stands for here, if any does."""
        if text in self.codes:
            return text
        return self._other_spellings.get(self._key(without_point(text)))

    def text_of(self, value: Any) -> str | None:
        """Return the text under which a value is or would be counted, or None if it is missing."""
        if isinstance(value, str) and tidy(value) in self.codes:
            known: str | None = tidy(value)
        elif is_missing(value):
            return None
        else:
            known = self._match(value)
        if known is not None and self.declared:
            return known
        if self.rules.marks_missing(value):
            return None
        return self._new_text(value) if known is None else known

    def _match(self, value: Any) -> str | None:
        text = nominal_value(self.feature, value)
        if not isinstance(value, str) and text in self._as_numbers:
            return self._as_numbers[text]
        return self.find(text)

    def _new_text(self, value: Any) -> str:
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
        return self._key(nominal_value(self.feature, value))

    def __missing__(self, value: Any) -> float:
        if value is None:  # a dictionary is quicker while all its keys are text
            return math.nan
        text = self.text_of(value)
        if text is None and not isinstance(value, str):
            return math.nan  # no two NaNs are equal, so remembering them would never end
        code = math.nan if text is None else float(self.codes.get(text, UNSEEN))
        if code != UNSEEN and len(self) < 4 * len(self.codes) + 64:
            self[value] = code
        return code

    def code(self, value: Any) -> float:
        """Look a value up, with a clear error for one that cannot be a key."""
        try:
            return self[value]
        except TypeError:
            return self.__missing__(value)

    def new_values(self, values: Iterable[Any]) -> list[str]:
        """Return the texts that learning these values in turn would add, without adding them."""
        unseen = [value for value in values if self.code(value) == UNSEEN]
        if not unseen:
            return []
        # One new value may be another's spelling. Two old ones show if it is a yes/no feature.
        trial = Vocabulary(self.feature, (), self.rules)
        old = list(islice(self.codes, 2))
        trial.extend(old)
        for value in unseen:
            trial.extend([trial.text_of(value) or ""])
            self.check_size(len(trial.codes) - len(old))
        return list(trial.codes)[len(old) :]

    def check_size(self, more: int) -> None:
        if len(self.codes) + more > MAX_VALUES:
            raise LimitError(
                f"feature {self.feature!r} has more than {MAX_VALUES:,} values, the limit; "
                "if it is an id, a name or a date, leave it out"
            )
