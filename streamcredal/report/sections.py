"""A titled table of a study, and how its figures and names are written."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from streamcredal.evaluate.statistics import Difference, Share
from streamcredal.report.charts import Chart
from streamcredal.report.pages import Cell, Table
from streamcredal.wording import DASH, count, percent

OURS = "ours"
MOST_ROWS = 200  # of classes or features
MOST_PAIRS = 10
FEW_CASES = 10  # fewer than this are too few to judge by
_MOST_NAMES = 3

Row = Sequence[Cell | str]


class Section(NamedTuple):
    """What the page and the terminal both show. The charts are for the page alone."""

    id: str
    title: str
    note: str
    table: Table | None
    footnote: str = ""
    empty: str = "There is nothing to measure."
    charts: Sequence[Chart] = ()
    caption: str = ""  # of the charts


def hits_of(share: Share) -> str:
    return f"{count(share.hits)} of {count(share.n)}" if share.n else DASH


def interval(share: Share) -> str:
    return " to ".join(percent(end).removesuffix("%") for end in (share.low, share.high))


def share_cell(share: Share) -> Cell:
    return Cell(percent(share.value), interval(share)) if share.n else Cell(DASH)


def points(difference: float) -> str:
    """Write a difference of shares, without rounding a small one to none.

    >>> points(0.0123), points(-0.0002), points(0)
    ('+1.2', '-0.02', '0.0')
    """
    if abs(difference) < 1e-12:
        return "0.0"
    return f"{100 * difference:+.1f}" if abs(difference) >= 0.0005 else f"{100 * difference:+.1g}"


def lead_cell(lead: Difference | None) -> Cell:
    if lead is None or lead.value is None:
        return Cell(DASH)
    if lead.low is None or lead.high is None:
        return Cell(points(lead.value), "no interval")
    return Cell(points(lead.value), f"{points(lead.low)} to {points(lead.high)}")


def sign_of(lead: Difference) -> int:
    """Return 1 or −1 if the whole interval is on that side of zero, and otherwise 0."""
    if lead.low is None or lead.high is None:
        return 0
    return 1 if lead.low > 0 else -1 if lead.high < 0 else 0


def joined(words: Sequence[str], last: str = "and") -> str:
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def quoted(labels: Sequence[Any], last: str = "and") -> str:
    """Name a few classes.

    >>> quoted([0]), quoted("abcde")
    ('“0”', '“a”, “b”, “c” and 2 others')
    """
    names = [f"“{label}”" for label in labels]
    if len(names) > _MOST_NAMES + 1:
        names[_MOST_NAMES:] = [f"{len(names) - _MOST_NAMES:,} others"]
    return joined(names, last)


def shortened(
    head: Sequence[str], rows: Sequence[Row], what: str, most: int = MOST_ROWS
) -> tuple[Table, str]:
    """Return a table of the first rows, and a footnote that tells of any others."""
    footnote = f"These are the first {most} of {len(rows):,} {what}; --json has them all."
    return Table(head, rows[:most]), footnote if len(rows) > most else ""
