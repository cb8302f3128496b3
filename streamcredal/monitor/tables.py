"""The tiles and tables of a tracker's snapshot."""

import math
from typing import Any, NamedTuple

from streamcredal.monitor.events import FEATURE_PROBLEMS, UNREADABLE
from streamcredal.monitor.tracker import Figures
from streamcredal.report.pages import Cell, Table
from streamcredal.wording import counted, decimal, percent, whole

_LEAST_MOVE = 0.02  # in a feature's share of records
_CHANCE_ERRORS = 3  # the standard errors by which a share may move by chance
_MOST_NAMED = 8  # classes; a longer answer only says that little is known


class Tile(NamedTuple):
    key: str
    name: str
    meaning: str
    recent: str
    total: str
    labels: int | None  # behind the recent figure, if it needs any


def tiles(figures: Figures) -> list[Tile]:
    scored, single = figures["recent"]["scored"], figures["recent_scored_single"]
    rows = [
        ("mean_set_size", "Classes in an answer", "on average", None),
        ("determinacy", "Single answers", "named one class", None),
        ("single_accuracy", "Single and right", "of single answers", single),
        ("set_accuracy", "Open, one right", "of open answers", scored - single),
        ("coverage", "Coverage", "held the true class", scored),
        ("u65", "Usefulness (u65)", "a right single scores 1, a right pair 0.65", scored),
    ]
    made = []
    for key, name, meaning, labels in rows:
        write = decimal if key in ("mean_set_size", "u65") else percent
        recent, total = write(figures["recent"][key]), write(figures["total"][key])
        made.append(Tile(key, name, meaning, recent, total, labels))
    return made


def all_are_recent(figures: Figures) -> bool:
    return bool(figures["recent"] == figures["total"])


def _spans(figures: Figures) -> list[str]:
    """Head the columns of recent and overall figures, which may be one and the same."""
    recent, total = f"last {figures['recent']['records']:,}", f"all {figures['total']['records']:,}"
    return [total] if all_are_recent(figures) else [recent, total]


def _shares(*shares: float) -> list[Cell]:
    return [Cell(percent(share), bar=share) for share in shares]


def _has_moved(figures: Figures, recent: float, total: float) -> bool:
    """Say whether a share differs from that of the earlier records by more than chance."""
    lately, ever = figures["recent"]["records"], figures["total"]["records"]
    if ever == lately:
        return False
    earlier = (total * ever - recent * lately) / (ever - lately)
    error = math.sqrt(total * (1 - total) * (1 / lately + 1 / (ever - lately)))
    return bool(abs(recent - earlier) > max(_LEAST_MOVE, _CHANCE_ERRORS * error))


def _alert_note(alert: dict[str, Any], unit: str) -> str:
    if not alert["active"]:
        return f"alert from {unit} {alert['record']:,} to {alert['ended']:,}"
    before = "" if alert["before"] is None else f"; {percent(alert['before'])} before"
    return f"alert at {unit} {alert['record']:,}{before}"


def features(figures: Figures, unit: str) -> tuple[Table, Table]:
    """Return every problem that moved or raised an alert, and then all the others."""
    alerts = {(alert["kind"], alert["feature"]): alert for alert in reversed(figures["alerts"])}
    moved: list[list[Cell]] = []
    marked, spans = [], _spans(figures)
    others = []
    for row in figures["features"]:
        for kind, problem in FEATURE_PROBLEMS.items():
            if not row[kind][1]:
                continue
            alert = alerts.get((kind, row["name"]))
            note = _alert_note(alert, unit) if alert else ""
            if alert and alert["active"]:
                marked.append(len(moved))
            name, shares = Cell(f"{row['name']}: {problem.name}", note), row[kind][: len(spans)]
            if alert or _has_moved(figures, *row[kind]):
                moved.append([name, *_shares(*shares)])
            else:
                others.append((shares, name))
    others.sort(key=lambda other: other[0], reverse=True)
    steady = [[name, *(Cell(percent(share)) for share in shares)] for shares, name in others]
    head = ["feature", *spans]
    return Table(head, moved, marked), Table(head, steady)


def classes(figures: Figures, unit: str) -> Table:
    notes = {
        alert["label"]: _alert_note(alert, unit) for alert in figures["alerts"] if alert["active"]
    }
    recent = {row["class"]: row for row in figures["recent"]["by_class"]}
    differ = 0 < figures["recent"]["scored"] < figures["total"]["scored"]
    rows = []
    for row in figures["total"]["by_class"]:
        lately = recent.get(row["class"], {})
        cells = [Cell(whole(row["scored"]), f"recent {whole(lately.get('scored', 0))}")]
        cells += [
            Cell(percent(row[key]), f"recent {percent(lately.get(key))}", row[key])
            for key in ("coverage", "single_sensitivity")
        ]
        name = Cell(str(row["class"]), notes.get(row["class"], ""))
        rows.append([name, *(c if differ else c._replace(note="") for c in cells)])
    marked = [number for number, (name, *_) in enumerate(rows) if name.note]
    return Table(["true class", "labels", "coverage", "named alone"], rows, marked)


def _answer(labels: tuple[Any, ...]) -> Cell:
    is_short = len(labels) <= _MOST_NAMED
    return Cell(" or ".join(map(str, labels)) if is_short else f"any of {len(labels)} classes")


def sets(figures: Figures) -> Table:
    rows = [[_answer(labels), *_shares(share)] for labels, share in figures["sets"]]
    return Table(["answer", _spans(figures)[0]], rows)


def sizes(figures: Figures) -> Table:
    spans = _spans(figures)
    rows = [[Cell(whole(n)), *_shares(*shares[: len(spans)])] for n, *shares in figures["sizes"]]
    return Table(["classes named", *spans], rows)


def next_tests(figures: Figures) -> Table:
    offers = figures["next_tests"]
    rows = [
        [
            Cell(test["feature"]),
            Cell(whole(test["lacking"])),
            Cell(f"{test['settled']:,.1f}", bar=test["settled"] / offers["asked"]),
        ]
        for test in offers["tests"]
    ]
    return Table(["test", "open answers without it", "expected to be settled"], rows)


def reliability(figures: Figures) -> Table:
    rows = [
        [
            Cell(f"{row['from']:.0%} to {row['to']:.0%}", counted(row["cases"], "label")),
            Cell(percent(row["stated"])),
            Cell(percent(row["right"] / row["cases"])),
        ]
        for row in figures["reliability"]
    ]
    return Table(["stated probability", "on average", "right"], rows)


def service(figures: Figures) -> Table:
    def known(count: int | None) -> str:
        return "not known" if count is None else whole(count)

    feed, letters = figures["feed"], dict(figures["dead_letters"])
    unreadable = letters.pop(UNREADABLE, 0)
    rows = [
        ["Records learnt", known(figures["learnt"])],
        ["Cases waiting for a label, or for their results", known(figures["waiting"])],
        ["Cases that expired while waiting", whole(figures["expired"])],
        ["Messages refused", whole(sum(letters.values()))],
        *([f"Refused as “{reason}”", whole(count)] for reason, count in letters.items()),
    ]
    if unreadable:
        rows.append(["Entries that are not replies, and were left out", whole(unreadable)])
    if feed["is_service"]:
        rows.insert(0, ["Messages not yet read, at most", known(feed["lag"])])
        rows.insert(0, ["Workers running", known(feed["workers"])])
    if feed["has_times"]:
        rows.append(["Answers a second, over the last 10 s", f"{feed['throughput']:,.1f}"])
    return Table(["what", "how many"], rows)
