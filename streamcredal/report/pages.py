"""The templates behind every page, which escape all that is put into them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2

DASH = "–"  # where there is nothing to measure


def percent(share: float | None, digits: int = 1) -> str:
    """Write a share, without rounding a few cases away to none or to all.

    >>> percent(0.9164), percent(0.99999), percent(1), percent(0.001, digits=0), percent(None)
    ('91.6%', '>99.9%', '100.0%', '<1%', '–')
    """
    if share is None:
        return DASH
    least = 10**-digits / 100
    if 0 < share < least / 2:
        return f"<{least:.{digits}%}"
    return f">{1 - least:.{digits}%}" if 1 - least / 2 <= share < 1 else f"{share:.{digits}%}"


def decimal(number: float | None) -> str:
    return DASH if number is None else f"{number:,.2f}"


def whole(number: float | None) -> str:
    return DASH if number is None else f"{number:,.0f}"


class Cell(NamedTuple):
    text: str
    note: str = ""  # in small print beneath it
    bar: float | None = None  # a share, drawn beneath it


class Table(NamedTuple):
    """Rows that are each named by their first cell. On a phone, a wide row becomes a card."""

    head: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    marked: Sequence[int] = ()  # the rows that need attention


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(percent=percent, decimal=decimal, whole=whole)
    return environment


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)
