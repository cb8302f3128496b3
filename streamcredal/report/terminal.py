"""Figures and curves for the terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console, Group
from rich.table import Table

from streamcredal.evaluate.curve import Curve
from streamcredal.report.pages import Cell
from streamcredal.report.sections import Row, Section
from streamcredal.tally import CLASS_FIGURES, FIGURES, Tally
from streamcredal.wording import printable_line

_WIDTH, _HEIGHT = 60, 8
_SHOWN_ROWS = 12
_ROOMY, _NO_LIMIT = 80, 10_000  # columns


def printable(text: object) -> str:
    return "\n".join(map(printable_line, str(text).split("\n")))


def console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], left: int = 1) -> Table:
    """Lay out rows, with the first `left` columns set left and the others right."""
    laid_out = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for i, name in enumerate(header):
        laid_out.add_column(
            printable(name), justify="left" if i < left else "right", overflow="fold"
        )
    for row in rows:
        laid_out.add_row(*map(printable, row))
    return laid_out


def print_section(out: Console, section: Section) -> None:
    out.print(printable(f"\n{section.title}"), style="bold")
    out.print(printable(section.note), style="dim")
    if section.table is not None and section.table.rows:
        out.print(_fitted(out, section.table.head, section.table.rows[:_SHOWN_ROWS]))
    elif section.table is not None:
        out.print(printable(section.empty))
    if section.table is not None and len(section.table.rows) > _SHOWN_ROWS:
        out.print(f"These are the first {_SHOWN_ROWS}; --report and --json have more.", style="dim")
    elif section.footnote:
        out.print(printable(section.footnote), style="dim")


def _fitted(out: Console, head: Sequence[str], rows: Sequence[Row]) -> Table:
    """Put each figure's note beside it if there is room, and otherwise beneath it."""
    laid_out = table(head, [[_cell(cell, " ") for cell in row] for row in rows])
    if out.measure(laid_out, options=out.options.update_width(_NO_LIMIT)).maximum > out.width:
        head = [head[0], *(name.replace(" ", "\n") for name in head[1:])]
        laid_out = table(head, [[_cell(cell, "\n") for cell in row] for row in rows])
        for column in laid_out.columns[1:]:
            column.no_wrap = out.width >= _ROOMY  # a long name folds, and the figures stay whole
    return laid_out


def _cell(cell: Cell | str, joint: str) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell.text}{joint}({cell.note})" if cell.note else cell.text


def _figure(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if name in ("mean_set_size", "u65", "u80") else f"{value:.1%}"


def figures_table(tallies: dict[str, Tally]) -> Table:
    rows = [
        [
            name.replace("_", " "),
            meaning,
            *(_figure(name, getattr(t, name)) for t in tallies.values()),
        ]
        for name, meaning in FIGURES.items()
    ]
    return table(["", "", *tallies], rows, left=2)


def classes_table(whole: Tally, second_half: Tally) -> Group:
    """Lay out each class's figures, the worst covered first, with what they mean beneath."""
    classes = whole.by_class()
    if not classes:
        return Group("No answer has a label, so there are no figures by class.")
    names = [name.replace("_", "\n") for name in CLASS_FIGURES]
    rows = [
        [
            row["class"],
            f"{row['scored']:,}",
            *(
                _figure(name, figures[name])
                for figures in (row, second_half.of_class(row["class"]))
                for name in CLASS_FIGURES
            ),
        ]
        for row in classes[:_SHOWN_ROWS]
    ]
    header = ["true class, worst\ncovered first", "labelled", *names]
    laid_out = table([*header, *(f"2nd half\n{name}" for name in names)], rows)
    for column in laid_out.columns[1:]:
        column.no_wrap = True  # a long name folds, and the figures stay whole
    notes = [f"{name.replace('_', ' ')}: {meaning}" for name, meaning in CLASS_FIGURES.items()]
    notes.append(f"commonest class: {whole.majority_class}")
    if len(classes) > len(rows):
        left_out = len(classes) - len(rows)
        notes.insert(0, f"{left_out:,} of {len(classes):,} classes left out; --json lists all")
    return Group(laid_out, "", *map(printable, notes))


def curve_chart(curve: Curve, encoding: str) -> str:
    """Draw the curve with block characters, on a logarithmic axis of records."""
    blocks = " ▁▂▃▄▅▆▇█" if encoding.lower().startswith("utf") else " ....####"
    pooled, length = curve.pooled(_WIDTH), len(curve.records)
    positions = np.geomspace(1, length, _WIDTH)
    sizes = np.interp(positions, pooled.records + 1, pooled.mean)
    # One class fills the bottom line, and all of them the top one.
    eighths = 8 + np.round((sizes - 1) / (curve.n_classes - 1) * 8 * (_HEIGHT - 1)).astype(int)
    lines = []
    for line in range(_HEIGHT - 1, -1, -1):
        label = {_HEIGHT - 1: curve.n_classes, 0: 1}.get(line, "")
        lines.append(f"{label:>5} " + "".join(blocks[n] for n in np.clip(eighths - 8 * line, 0, 8)))
    axis = ""
    for tick in (10**power for power in range(len(str(length)))):
        column = int(positions.searchsorted(tick - 1e-9))
        if column >= len(axis):
            axis = f"{axis:{column}}{tick:,} "
    return "\n".join([*lines, f"      {axis}".rstrip(), f"      record number, to {length:,}"])
