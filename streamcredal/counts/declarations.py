"""What a model's counts are told: its settings at the start, and later what they must add."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from streamcredal.counts.promises import Coverage
from streamcredal.schema.rules import NO_RULES, ReadingRules
from streamcredal.schema.vocabulary import Vocabulary

Features = bool | Collection[Any]  # all, none, or those named


@dataclass(frozen=True)
class Declarations:
    """The settings that decide how records are counted."""

    classes: Collection[Any] | None = None
    nominal: Mapping[Any, Collection[Any]] = field(default_factory=dict)
    warm_up: int = 100
    max_features: int | None = None
    costs: Mapping[Any, float] = field(default_factory=dict)
    window: int | None = None
    at_random: Features = False
    worst_case: Features = False
    rules: ReadingRules = NO_RULES
    guarded: bool = False
    coverage: Coverage = None
    absent_is_zero: bool = False


@dataclass
class Growth:
    """What some input would add to the counts. It is checked whole before any of it is added."""

    classes: list[Any] = field(default_factory=list)
    features: dict[Hashable, Vocabulary | None] = field(default_factory=dict)
    values: dict[Hashable, list[str]] = field(default_factory=dict)
    cells: int = 0  # the most that one feature may come to hold; with absent="zero", rows for all

    @property
    def adds_names(self) -> bool:
        """Whether it brings any class, feature or value."""
        return bool(self.classes or self.features or self.values)


def includes(features: Features, name: Hashable) -> bool:
    return features if isinstance(features, bool) else name in features
