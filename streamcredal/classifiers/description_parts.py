"""What a model has learnt, as plain data."""

import math
from typing import Any, Self

import msgspec

from streamcredal.classifiers.bands import band_text


class ClassCount(msgspec.Struct):
    label: Any
    records: int


class Band(msgspec.Struct):
    """A word or a code, or else the numbers over `low` and up to `high`, where None is no limit."""

    text: str
    counts: list[int]  # in the order of the description's classes
    low: float | None = None
    high: float | None = None

    @classmethod
    def between(cls, low: float | None, high: float | None, counts: list[int]) -> Self:
        text = band_text(-math.inf if low is None else low, math.inf if high is None else high)
        return cls(text, counts, low, high)


class Feature(msgspec.Struct):
    """A feature in use. Its `bands`, `rare` and `missing` counts add up to each class's records."""

    name: Any
    numeric: bool
    information: float  # the share of the doubt about the class that it removes by itself
    weight: float | None  # only the calibrated classifier has weights
    bands: list[Band]  # numbers in rising order, and words the commonest first
    rare_values: int  # how many values are withheld, as too few patients had each
    rare: list[int]
    missing: list[int]

    @property
    def strength(self) -> float:
        return self.information * (1.0 if self.weight is None else self.weight)


class Unused(msgspec.Struct):
    name: Any
    cause: str


class Summary(msgspec.Struct):
    """A model's classes, features and settings."""

    classifier: str
    learnt: int
    classes: list[ClassCount]
    features: list[Feature]  # those in use, the strongest first
    unused: list[Unused]
    rare_features: int  # how many are not even named, as too few patients had them
    settings: dict[str, Any]
    reading: dict[str, Any]
    min_count: int  # fewer patients than this are too few
