"""Indeterminacy curves as pictures and as numbers."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol

from streamcredal.atomic import replacing
from streamcredal.errors import InputError
from streamcredal.files.spreadsheets import csv_bytes
from streamcredal.schema.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".csv")


class Drawable(Protocol):
    """What is drawn of a curve."""

    @property
    def sizes(self) -> Any: ...
    @property
    def records(self) -> Ints: ...
    @property
    def n_classes(self) -> int: ...
    @property
    def mean(self) -> Floats: ...
    @property
    def low(self) -> Floats: ...
    @property
    def high(self) -> Floats: ...
    def pooled(self) -> "Drawable": ...


def save_curves(curves: Mapping[str, Drawable], path: str, title: str = "") -> None:
    """Write named curves in the format that the path's suffix names."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"a curve is written as {', '.join(FORMATS)}, not as {str(path)!r}")
    with replacing(path) as file:
        if suffix == ".csv":
            _write_numbers(curves, file)
        else:
            curves_figure(curves, title).savefig(file, format=suffix[1:])


def _write_numbers(curves: Mapping[str, Drawable], file: IO[bytes]) -> None:
    named, header = len(curves) > 1, ["records", "mean_set_size", "low", "high"]
    file.write(csv_bytes([["curve", *header] if named else header]))
    for name, curve in curves.items():
        columns = (curve.records, curve.mean.round(6), curve.low.round(6), curve.high.round(6))
        points = zip(*(column.tolist() for column in columns), strict=True)
        file.write(csv_bytes((name, *point) if named else point for point in points))


def curves_figure(curves: Mapping[str, Drawable], title: str) -> "Figure":
    from matplotlib.figure import Figure  # noqa: PLC0415 (slow to import)
    from matplotlib.ticker import StrMethodFormatter  # noqa: PLC0415

    figure = Figure(figsize=(8, 4.5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, whole in curves.items():
        curve = whole.pooled()
        (line,) = axes.plot(curve.records, curve.mean, linewidth=2, label=name)
        axes.fill_between(
            curve.records, curve.low, curve.high, color=line.get_color(), alpha=0.2, linewidth=0
        )
    first = next(iter(curves.values()))
    orders, classes = len(first.sizes), first.n_classes
    method = f"mean of {orders} random orders ± 2 standard errors" if orders > 1 else "one order"
    axes.axhline(1, color="0.4", linewidth=1, linestyle=":")
    axes.set_xscale("symlog", linthresh=10, linscale=0.7)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlim=(0, max(first.records[-1], 1)), ylim=(1 - 0.04 * classes, 1.03 * classes))
    axes.set(xlabel="Records seen (logarithmic from 10)", ylabel="Classes in the answer")
    axes.set_title(f"{title}\n{method}".strip(), loc="left", fontsize=11, parse_math=False)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if len(curves) > 1:
        axes.legend(frameon=False)
    return figure
