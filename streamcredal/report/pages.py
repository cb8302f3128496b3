"""The templates behind every page, which escape all that is put into them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2

from streamcredal.wording import decimal, percent, whole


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
