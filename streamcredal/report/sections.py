"""A titled table of a study, and how its cells are written."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from streamcredal.evaluate.statistics import DASH, Share

_MOST_ROWS = 25


class Section(NamedTuple):
    title: str
    note: str
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]


def number(value: float | None, form: str = ".2f") -> str:
    return DASH if value is None else format(value, form)


def count(cases: float) -> str:
    """Write a number of cases, which under repeats is a mean."""
    return f"{cases:,.1f}".removesuffix(".0")


def hits_of(share: Share) -> str:
    return f"{count(share.hits)} of {count(share.n)}" if share.n else DASH


def shortened(rows: list[Any], what: str) -> tuple[str, list[Any]]:
    note = f"The {_MOST_ROWS} {what}; the JSON has all." if len(rows) > _MOST_ROWS else ""
    return note, rows[:_MOST_ROWS]
