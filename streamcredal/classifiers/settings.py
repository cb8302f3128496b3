"""Checking constructor arguments, and turning them into plain lists and dictionaries."""

import numbers
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

from streamcredal.errors import InputError
from streamcredal.schema.labels import label_key
from streamcredal.schema.values import plain

# Within these bounds no product of counts can leave the range of a float unnoticed.
_LEAST_WEIGHT, _GREATEST_WEIGHT = 1e-9, 1e9

NominalAttributes = Iterable[Any] | Mapping[Any, Iterable[Any] | None] | None


def weight(name: str, value: Any, *, zero: bool = False) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if _LEAST_WEIGHT <= number <= _GREATEST_WEIGHT or (zero and number == 0):
            return number
    allowed = "0 or a number" if zero else "a number"
    raise InputError(f"{name} must be {allowed} from 1e-9 to 1e9, not {value!r}")


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")
    return int(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def distinct(name: str, items: Any) -> list[Any]:
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"{name} must be a list, not {items!r}")
    values = [plain(item) for item in items]
    if not all(isinstance(value, Hashable) for value in values):
        raise InputError(f"{name} must be a flat list")
    return list(dict.fromkeys(values))


def features(name: str, value: Any) -> bool | list[Any]:
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        raise InputError(f"{name} must be True, False or a list of feature names, not {value!r}")
    return distinct(name, value)


def share(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be between 0 and 1, such as 0.95, not {value!r}")
    return float(value)


def cost_table(costs: Any, classes: list[Any] | None) -> dict[Any, float]:
    if not isinstance(costs, Mapping):
        raise InputError(f"costs must be a dictionary from labels to numbers, not {costs!r}")
    if unknown := [label for label in costs if classes is not None and label not in classes]:
        raise InputError(f"costs names {unknown[0]!r}, which is not one of the classes")
    return {plain(label): weight(f"the cost of {label!r}", cost) for label, cost in costs.items()}


def as_spelt(
    settings: dict[str, Any], names: Collection[Any], classes: Iterable[Any]
) -> dict[str, Any]:
    """Check typed settings against a table's features, and spell their labels as its classes do."""
    for policy in ("missing_at_random", "worst_case_missing"):
        listed = settings.get(policy)
        if isinstance(listed, list) and (unknown := [name for name in listed if name not in names]):
            raise InputError(f"{policy} names {unknown[0]!r}, which is not one of the features")
    if not settings.get("costs"):
        return settings
    labels = {label_key(label): label for label in classes}
    return settings | {
        "costs": {labels.get(label_key(k), k): v for k, v in settings["costs"].items()}
    }


def class_list(classes: Iterable[Any] | None) -> list[Any] | None:
    if classes is None:
        return None
    labels = distinct("classes", classes)
    if len(labels) < 2:
        raise InputError("classes must hold at least two labels")
    if any(label is None or label != label for label in labels):  # noqa: PLR0124
        raise InputError("classes cannot hold None or NaN")
    return labels


def nominal(attributes: NominalAttributes) -> list[Any] | dict[Any, list[Any]] | None:
    if attributes is None:
        return None
    if not isinstance(attributes, Mapping):
        return distinct("nominal_attributes", attributes)
    return {
        plain(name): [] if values is None else distinct(f"the values of {name!r}", values)
        for name, values in attributes.items()
    }
