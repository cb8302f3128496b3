"""Times and alerts in words."""

from datetime import UTC, datetime
from typing import Any

from streamcredal.monitor.events import FEATURE_PROBLEMS
from streamcredal.wording import counted, decimal, percent


def moment(seconds: float) -> str:
    """Write a time in the form that the live page's script turns into the device's own.

    >>> moment(61.5)
    '1970-01-01 00:01:01 UTC'
    """
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def alert_sentence(alert: dict[str, Any], recent: int, is_saved: bool = False) -> str:
    """Describe an alert. An active one quotes the same recent figure as the tiles and tables."""
    kind, now = alert["kind"], alert["now"]
    unit, verb = ("record", "was") if is_saved else ("answer", "is")
    write = decimal if kind == "set_size" else percent
    before, at = write(alert["before"]), f"{unit} {alert['record']:,}"
    lately = f"the last {counted(recent, unit)}"
    moved = "rose" if alert["after"] > alert["before"] else "fell"
    if problem := FEATURE_PROBLEMS.get(kind):
        if not alert["active"]:
            was = f"{alert['feature']} {problem.past_phrase}"
            return f"{was} more often than usual from {at} to {alert['ended']:,}."
        phrase = problem.past_phrase if is_saved else problem.phrase
        text = f"{alert['feature']} {phrase} in {write(now)} of {lately}"
        earlier = f", against {before} before" if problem.can_be_normal else ". This raised"
        return f"{text}{earlier} the alert at {at}."
    subject = "The number of classes in an answer" if kind == "set_size" else "Coverage"
    text = f"{subject} {moved} from {before}, which raised an alert at {at}."
    if not alert["active"]:
        return f"{text} The alert ended at {unit} {alert['ended']:,}."
    if now is None:
        return f"{text} No label came during {lately} to show whether it recovered."
    basis = f"over {lately}" if kind == "set_size" else "by the recent labels"
    return f"{text} It {verb} {write(now)} {basis}."
