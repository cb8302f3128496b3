"""Times and alerts in words."""

from datetime import UTC, datetime
from typing import Any

from streamcredal.monitor.events import FEATURE_PROBLEMS, Label
from streamcredal.wording import counted, decimal, percent


def moment(seconds: float) -> str:
    """Write a time in the form that the live page's script turns into the device's own.

    >>> moment(61.5)
    '1970-01-01 00:01:01 UTC'
    """
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def unit_of(is_saved: bool) -> str:
    """Return what the page counts: a run has records, and a live feed has answers."""
    return "record" if is_saved else "answer"


def movement(before: float | None, after: float) -> str:
    return "fell" if before is not None and after < before else "rose"


def coverage_name(label: Label | None) -> str:
    return "Coverage" if label is None else f"Coverage of the class “{label}”"


def alert_sentence(alert: dict[str, Any], recent: int, is_saved: bool = False) -> str:
    """Describe an alert. An active one quotes the same recent figure as the tiles and tables."""
    kind, now = alert["kind"], alert["now"]
    unit, verb = unit_of(is_saved), "was" if is_saved else "is"
    write = decimal if kind == "set_size" else percent
    before, at = write(alert["before"]), f"{unit} {alert['record']:,}"
    lately = f"the last {counted(recent, unit)}"
    if problem := FEATURE_PROBLEMS.get(kind):
        if not alert["active"]:
            was = f"{alert['feature']} {problem.past_phrase}"
            how_often = "" if alert["before"] is None else " more often than usual"
            return f"{was}{how_often}. Its alert lasted from {at} to {alert['ended']:,}."
        phrase = problem.past_phrase if is_saved else problem.phrase
        text = f"{alert['feature']} {phrase} in {write(now)} of {lately}"
        earlier = ". This raised" if alert["before"] is None else f", against {before} before"
        return f"{text}{earlier} the alert at {at}."
    label, moved = alert["label"], movement(alert["before"], alert["after"])
    subject = "The number of classes in an answer" if kind == "set_size" else coverage_name(label)
    text = f"{subject} {moved} from {before}, which raised an alert at {at}."
    if alert["accepted"]:
        return (
            f"{text} It did not come back, but the labels showed no harm, so the new level was "
            f"taken as normal at {unit} {alert['ended']:,}."
        )
    if not alert["active"]:
        return f"{text} It had recovered by {unit} {alert['ended']:,}."
    if now is None:
        which = "label" if label is None else "label of that class"
        return f"{text} No {which} came during {lately} to show whether it recovered."
    basis = f"over {lately}" if kind == "set_size" else "by the recent labels"
    return f"{text} It {verb} {write(now)} {basis}."
