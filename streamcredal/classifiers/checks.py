"""Checking one setting's value, and putting it in a plain form that cannot be altered."""

import numbers
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, NoReturn

from streamcredal.errors import InputError
from streamcredal.schema.rules import ReadingRules
from streamcredal.schema.values import plain

# Within these bounds no product of counts can leave the range of a float unnoticed.
_LEAST_WEIGHT, _GREATEST_WEIGHT = 1e-9, 1e9

Check = Callable[[str, Any], Any]
NominalAttributes = Iterable[Any] | Mapping[Any, Iterable[Any] | None] | None


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise InputError("a setting cannot be changed in place; assign it a new value instead")


class FixedList(list[Any]):
    """A list in a setting. Altering it would change the setting and not the answers."""

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class FixedDict(dict[Any, Any]):
    clear = pop = popitem = setdefault = update = _refuse
    __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def weight(name: str, value: Any, *, zero: bool = False) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if _LEAST_WEIGHT <= number <= _GREATEST_WEIGHT or (zero and number == 0):
            return number
    allowed = "0 or a number" if zero else "a number"
    raise InputError(f"{name} must be {allowed} from 1e-9 to 1e9, not {value!r}")


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")
    return int(value)


def choice(*choices: str) -> Check:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            listed = ", ".join(map(repr, choices))
            raise InputError(f"{name} must be one of {listed}, not {value!r}")
        return value

    return check


def distinct(name: str, items: Any) -> list[Any]:
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"{name} must be a list, not {items!r}")
    values = [plain(item) for item in items]
    if not all(isinstance(value, Hashable) for value in values):
        raise InputError(f"{name} must be a flat list")
    return FixedList(dict.fromkeys(values))


def features(name: str, value: Any) -> bool | list[Any]:
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        raise InputError(f"{name} must be True, False or a list of feature names, not {value!r}")
    return distinct(name, value)


def among_features(name: str, named: Iterable[Any], known: Collection[Any]) -> None:
    if unknown := [feature for feature in named if feature not in known]:
        raise InputError(f"{name} names {unknown[0]!r}, which is not one of the features")


def share(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be between 0 and 1, such as 0.95, not {value!r}")
    return float(value)


def coverage(name: str, value: Any) -> float | dict[Any, float]:
    if not isinstance(value, Mapping):
        return share(name, value)
    return FixedDict({plain(k): share(f"the {name} of {k!r}", part) for k, part in value.items()})


def odds(name: str, value: Any) -> float:
    if weight(name, value) < 1:
        raise InputError(f"{name} must be at least 1, not {value!r}")
    return float(value)


def switch(name: str, value: Any) -> bool:
    if not isinstance(plain(value), bool):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def costs(name: str, value: Any) -> dict[Any, float]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a dictionary from labels to numbers, not {value!r}")
    return FixedDict({plain(k): weight(f"the cost of {k!r}", cost) for k, cost in value.items()})


def classes(name: str, value: Any) -> list[Any]:
    labels = distinct(name, value)
    if len(labels) < 2:
        raise InputError(f"{name} must hold at least two labels")
    if any(label is None or label != label for label in labels):  # noqa: PLR0124
        raise InputError(f"{name} cannot hold None or NaN")
    return labels


def nominal(name: str, value: Any) -> list[Any] | dict[Any, list[Any]]:
    if not isinstance(value, Mapping):
        return distinct(name, value)
    return FixedDict(
        {
            plain(feature): distinct(f"the values of {feature!r}", () if values is None else values)
            for feature, values in value.items()
        }
    )


def reading_rules(name: str, value: Any) -> ReadingRules:
    try:
        return value if isinstance(value, ReadingRules) else ReadingRules(**value)
    except TypeError:
        raise InputError(f"{name} must be a streamcredal.ReadingRules, not {value!r}") from None
