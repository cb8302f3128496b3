"""What a user has said about reading records. A model keeps it, and applies it at every door."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

from streamcredal.errors import InputError
from streamcredal.schema.censoring import are_bands, is_censored
from streamcredal.schema.values import is_missing, numeric_value, plain, read_number, tidy

_LISTS = ("missing", "ignore", "ignore_case", "keep_case")


@dataclass(frozen=True)
class ReadingRules:
    """How to read records, beyond the rules that always hold.

    Parameters
    ----------
    target, id
        The fields that hold the label and the id. Neither is ever learnt as a feature.
    missing
        Further marks of a missing value. A number matches however it is written.
    ignore
        Fields that are not features.
    ignore_case
        Features whose values are one if they differ only in letter case.
    keep_case
        Features, or the target, in which letter case always matters.

    Examples
    --------
    >>> ReadingRules(missing=[-999, "not done"]).is_missing("-999.0")
    True
    """

    target: str | None = None
    id: str | None = None
    missing: Sequence[Any] = ()
    ignore: Sequence[Any] = ()
    ignore_case: Sequence[Any] = ()
    keep_case: Sequence[Any] = ()

    def __post_init__(self) -> None:
        if not all(isinstance(name, str | None) for name in (self.target, self.id)):
            raise InputError("the reading rules' target and id must be the names of fields")
        for rule in _LISTS:
            object.__setattr__(self, rule, _distinct(rule, getattr(self, rule)))
        if both := set(self.ignore_case) & set(self.keep_case):
            raise InputError(f"letter case cannot be both kept and ignored in {both.pop()!r}")

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def updated(self, newer: "ReadingRules") -> Self:
        """Add newer rules to these. Where the two disagree, the newer hold."""
        ignore_case = [name for name in self.ignore_case if name not in newer.keep_case]
        keep_case = [name for name in self.keep_case if name not in newer.ignore_case]
        former_roles = [
            name
            for name, successor in ((self.target, newer.target), (self.id, newer.id))
            if name is not None and successor not in (None, name)
        ]
        return replace(
            self,
            target=newer.target or self.target,
            id=newer.id or self.id,
            missing=[*self.missing, *newer.missing],
            ignore=[*self.ignore, *former_roles, *newer.ignore],
            ignore_case=[*ignore_case, *newer.ignore_case],
            keep_case=[*keep_case, *newer.keep_case],
        )

    @cached_property
    def not_features(self) -> frozenset[Hashable]:
        return frozenset([self.target, self.id, *self.ignore]) - {None}

    @cached_property
    def missing_words(self) -> frozenset[str]:
        return frozenset(tidy(str(mark)) for mark in self.missing)

    @cached_property
    def missing_numbers(self) -> frozenset[float]:
        return frozenset(n for n in map(read_number, self.missing) if n is not None)

    def marks_missing(self, value: object) -> bool:
        """Say whether a value is one of the further marks."""
        if not self.missing:
            return False
        if isinstance(value, str) and tidy(value) in self.missing_words:
            return True
        return read_number(value) in self.missing_numbers

    def is_missing(self, value: object) -> bool:
        return is_missing(value) or self.marks_missing(value)

    def is_censored(self, value: object) -> bool:
        """Say whether a value is a bound, and not one that marks a missing value."""
        return is_censored(value) and not self.marks_missing(value)

    def are_numbers(self, values: Collection[Any]) -> bool | None:
        """Say whether a new feature is numeric, by the first of its values that can tell."""
        for value in values:
            if not self.is_missing(value) and not is_censored(value):
                return read_number(value) is not None
        return False if are_bands(values) else None

    def number(self, feature: Hashable, value: object) -> float:
        """Return a numeric feature's value as a float: NaN if it is missing, or a bound's code."""
        return math.nan if self.marks_missing(value) else numeric_value(feature, value)


def _distinct(rule: str, items: Any) -> tuple[Any, ...]:
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"the reading rule {rule} must be a list, not {items!r}")
    listed = [plain(item) for item in items]
    if not all(isinstance(item, str | int | float) for item in listed):
        raise InputError(f"the reading rule {rule} must list text or numbers")
    return tuple(dict.fromkeys(listed))


NO_RULES = ReadingRules()
