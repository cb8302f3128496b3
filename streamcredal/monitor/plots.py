"""The charts of a tracker's snapshot."""

from itertools import pairwise

from streamcredal.monitor.sentences import moment
from streamcredal.monitor.tracker import Figures
from streamcredal.report.charts import Axis, Chart, Series, count_axis, set_size_axis, share_axis
from streamcredal.report.reliability import Bin, reliability_chart


def _line(figures: Figures, x: str, y: str, name: str, tone: str) -> Series:
    return Series(name, [(point[x], point[y]) for point in figures["history"]], tone)


def _set_size(figures: Figures, x: str, axis: Axis, marks: list[float]) -> Chart:
    lines = [
        _line(figures, x, "set_size", f"latest {figures['window']:,}", "first"),
        _line(figures, x, "since_start", "since the start", "faint"),
    ]
    if figures["total"]["records"] <= figures["window"]:  # the two are the same
        lines = [lines[1]._replace(tone="first")]
    greatest = max((y or 1 for line in lines for _, y in line.points), default=1)
    return Chart(axis, set_size_axis(greatest), lines, marks)


def _records_axis(figures: Figures, unit: str) -> Axis:
    return count_axis(f"{unit}s", figures["total"]["records"])


def _alert_marks(figures: Figures) -> list[float]:
    return sorted({alert["record"] for alert in figures["alerts"]})


def set_size(figures: Figures, unit: str) -> Chart:
    return _set_size(figures, "records", _records_axis(figures, unit), _alert_marks(figures))


def set_size_by_time(figures: Figures) -> Chart:
    times = [point["time"] for point in figures["history"]]
    low, high = min(times, default=0), max(times, default=0)
    ticks = [low + share * (high - low) for share in (0.18, 0.82)]  # no more fit on a phone
    axis = Axis("time", low, high, {tick: moment(tick) for tick in ticks}, moment)
    return _set_size(figures, "time", axis, [])


def _coverage(figures: Figures) -> Series:
    """End the line where labels stopped, though the last of them stayed recent for a while."""
    history = figures["history"]
    points: list[tuple[float, float | None]] = []
    is_drawn = False
    for earlier, point in reversed([*pairwise([{"scored": 0}, *history])]):
        has_new_label = point["scored"] > earlier["scored"]
        is_drawn = point["coverage"] is not None and (is_drawn or has_new_label)
        points.append((point["records"], point["coverage"] if is_drawn else None))
    return Series("coverage", points[::-1], "second")


def quality(figures: Figures, unit: str) -> Chart:
    lines = [
        _line(figures, "records", "determinacy", "single answers", "first"),
        _coverage(figures),
    ]
    return Chart(_records_axis(figures, unit), share_axis("share"), lines, _alert_marks(figures))


def reliability(figures: Figures) -> Chart:
    rows = figures["reliability"]
    bins = [Bin(row["stated"] * row["cases"], row["right"], row["cases"]) for row in rows]
    return reliability_chart({"best guesses": bins})
