"""Why an answer is what it is. Only its findings hold a record's values."""

import math
from typing import Any

import msgspec

from streamcredal.classifiers.bands import number_text
from streamcredal.wording import listed

_SHOWN = 5
_FINDINGS_SHOWN = 8
_CAUSES = {
    "too_few_classes": "fewer than two classes are known",
    "never_seen_value": "a value never seen before",
    "rare_class": "a class hardly seen",
    "missing_values": "values missing from what was learnt",
    "missing_now": "results missing from this record",
    "too_few_records": "too few records like this one",
    "no_usable_feature": "the record has no feature that the model can use",
    "out_of_range": "a number far outside those learnt, which counts as missing",
    "drifted": "a feature that recent labels keep contradicting, which counts as missing",
    "close_call": "too probable to rule out",
    "coverage": "the set is widened to keep the promised coverage",
    "criterion": "the posterior intervals overlap",
}


class Finding(msgspec.Struct, gc=False):
    """One of the patient's values, and how many learnt patients had one like it.

    The totals are of those who had the feature measured. `strength` is the logarithm of how much
    the value favours the best guess over the other classes, so one that is negative counts against.
    """

    feature: Any
    value: Any
    band: str | None  # for a number
    in_class: int
    of_class: int
    in_others: int
    of_others: int
    strength: float

    def __str__(self) -> str:
        value = f"{number_text(self.value)} ({self.band})" if self.band else self.value
        return (
            f"{self.feature} {value}: {self.in_class:,} of {self.of_class:,} patients of this "
            f"class, {self.in_others:,} of {self.of_others:,} others"
        )


class Exclusion(msgspec.Struct):
    """A class left out. `margin` is `prior` plus the sum of the features' `shares`.

    It is the logarithm of the odds against the class: for the NCC, of the least odds, inf ln h.
    """

    label: Any
    beaten_by: Any
    margin: float
    prior: float  # from the class counts and the costs
    shares: dict[Any, float]  # the greatest first

    def __str__(self) -> str:
        odds = math.exp(min(self.margin, 20))
        stated = "over 10,000" if odds > 1e4 else f"{odds:,.0f}" if odds >= 10 else f"{odds:.2g}"
        least = max([0, *self.shares.values()]) / 4
        chief = [name for name, share in self.shares.items() if share > least][:3]
        because = f", mainly on {listed(chief, _SHOWN)}" if chief else ""
        return f"{self.label} left out: beaten by {self.beaten_by} at {stated} to 1{because}"


class Reason(msgspec.Struct):
    """A cause of indeterminacy, the classes that it keeps in, and the features behind it."""

    cause: str
    classes: list[Any]
    features: list[Any]

    def __str__(self) -> str:
        kept = f"{listed(self.classes, _SHOWN)} kept: " if self.classes else ""
        features = f" ({listed(self.features, _SHOWN)})" if self.features else ""
        return f"{kept}{_CAUSES[self.cause]}{features}"


class Explanation(msgspec.Struct):
    """An answer, the evidence for it, why other classes were left out and no fewer were kept."""

    set: list[Any]
    excluded: list[Exclusion]
    reasons: list[Reason]
    out_of_range: list[Any] = []  # features that counted as missing, whatever the answer
    drifted: list[Any] = []
    best: Any = None
    findings: list[Finding] = []  # for and against the best guess, the strongest first

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.to_builtins(self)
        return plain

    def __str__(self) -> str:
        lines = [f"Answer: {' or '.join(map(str, self.set)) or 'none'}", *map(str, self.reasons)]
        for cause, names in (("out_of_range", self.out_of_range), ("drifted", self.drifted)):
            if names:
                lines.append(f"Set aside: {_CAUSES[cause]} ({listed(names, _SHOWN)})")
        if self.findings:
            lines.append(f"Findings for (+) and against (-) {self.best}, strongest first:")
        for finding in self.findings[:_FINDINGS_SHOWN]:
            sign = "+" if finding.strength > 0 else "-" if finding.strength < 0 else " "
            lines.append(f"  {sign} {finding}")
        if weaker := self.findings[_FINDINGS_SHOWN:]:
            lines.append(f"    and {len(weaker):,} weaker")
        return "\n".join([*lines, *map(str, self.excluded)])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
