"""Why an answer is what it is. It names features and classes, never a record's values."""

from typing import Any

import msgspec

_SHOWN = 5
_CAUSES = {
    "too_few_classes": "fewer than two classes are known",
    "never_seen_value": "a value never seen before",
    "rare_class": "a class hardly seen",
    "missing_values": "values missing from what was learnt",
    "missing_now": "values missing from this record",
    "too_few_records": "too few records like this one",
    "no_usable_feature": "the record has no feature that the model can use",
    "out_of_range": "a number far outside those learnt, which counts as missing",
    "drifted": "a feature that recent labels keep contradicting, which counts as missing",
    "close_call": "too probable to rule out",
    "coverage": "the set is widened to keep the promised coverage",
    "criterion": "the posterior intervals overlap",
}


class Exclusion(msgspec.Struct):
    """A class left out. `margin` is `prior` plus the sum of the features' `shares`.

    It is the logarithm of the odds against the class: for the NCC, of the least odds, inf ln h.
    """

    label: Any
    beaten_by: Any
    margin: float
    prior: float  # from the class counts and the costs
    shares: dict[Any, float]  # the greatest first


class Reason(msgspec.Struct):
    """A cause of indeterminacy, the classes that it keeps in, and the features behind it."""

    cause: str
    classes: list[Any]
    features: list[Any]


class Explanation(msgspec.Struct):
    """An answer, with why each other class was left out and why no fewer were kept."""

    set: list[Any]
    excluded: list[Exclusion]
    reasons: list[Reason]
    out_of_range: list[Any] = []  # features that counted as missing, whatever the answer
    drifted: list[Any] = []

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.to_builtins(self)
        return plain

    def __str__(self) -> str:
        lines = [f"Answer: {' or '.join(map(str, self.set)) or 'none'}"]
        for cause, names in (("out_of_range", self.out_of_range), ("drifted", self.drifted)):
            if names:
                lines.append(f"Set aside: {_CAUSES[cause]} ({_listed(names)})")
        for reason in self.reasons:
            kept = f"{_listed(reason.classes)} kept: " if reason.classes else ""
            features = f" ({_listed(reason.features)})" if reason.features else ""
            lines.append(f"{kept}{_CAUSES[reason.cause]}{features}")
        for left in self.excluded:
            lines.append(
                f"{left.label} left out: beaten by {left.beaten_by}, margin {left.margin:.2f}"
            )
            shares = sorted(left.shares.items(), key=lambda item: -abs(item[1]))
            rows = [*shares[:_SHOWN], ("class counts and costs", left.prior)]
            if others := shares[_SHOWN:]:
                rows.insert(_SHOWN, (f"{len(others)} other features", sum(v for _, v in others)))
            lines += [f"  {share:+7.2f}  {name}" for name, share in rows]
        return "\n".join(lines)


def _listed(items: list[Any]) -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(map(str, items[:_SHOWN])) + more
