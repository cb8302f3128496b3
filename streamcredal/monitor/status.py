"""Why answers are or are not coming, and what to check."""

import time
from typing import NamedTuple

from streamcredal.monitor.sentences import moment
from streamcredal.monitor.tracker import Tracker
from streamcredal.service.group_view import GroupView
from streamcredal.wording import counted

_LEAST_STUCK_SECONDS = 5  # a worker passes a sender's transaction markers only every few seconds


class Status(NamedTuple):
    cause: str
    state: str  # coarser: live, empty, catching_up, stalled, finished or unreachable
    headline: str
    detail: str = ""
    is_fault: bool = True


LIVE = Status("live", "live", "Live", is_fault=False)
CATCHING_UP = Status(
    "catching_up",
    "catching_up",
    "Reading earlier answers",
    "The figures are not up to date yet.",
    is_fault=False,
)
DEMO_FINISHED = Status(
    "finished",
    "finished",
    "Finished",
    "Every synthetic patient has been answered. These are the final figures.",
    is_fault=False,
)
STARTING = Status("starting", "empty", "Starting", is_fault=False)
FIRST_ANSWER = Status("empty", "empty", "No answer yet", is_fault=False)


def unreadable(cause: str, headline: str, detail: str) -> Status:
    return Status(cause, "unreachable", headline, detail)


def is_within(seconds: float, when: float | None) -> bool:
    return when is not None and time.time() - when <= seconds


def stuck_partitions(group: GroupView, stall: float) -> int:
    patience = max(stall, _LEAST_STUCK_SECONDS)
    return sum(not is_within(patience, since) for since in group.unread_since)


def refusals(tracker: Tracker, stall: float) -> list[Status]:
    if tracker.last_refusal is None or not is_within(stall, tracker.last_refusal[0]):
        return []
    when, reason = tracker.last_refusal
    detail = (
        f"The latest was refused at {moment(when)} as “{reason}”. Check the sender's messages "
        "against the configuration; the dead-letter topic has each one with its cause."
    )
    if is_within(stall, tracker.last_time):
        return [Status("some_refused", "live", "Some messages are being refused", detail)]
    return [Status("refused", "stalled", "Messages arrive, but all are refused", detail)]


def of_service(tracker: Tracker, group: GroupView, stall: float) -> list[Status]:
    """List all that is wrong, the gravest first; or else how the service is doing."""
    stopped, refused = _stopped_work(group, stall), refusals(tracker, stall)
    flow = [] if stopped or refused else [_flow(tracker, group, stall)]
    found = [*stopped, *refused, *flow]
    if group.workers and group.is_settled and group.workers < group.usual_workers:
        gone = group.usual_workers - group.workers
        fewer = Status(
            "fewer_workers",
            found[0].state,
            f"{gone} of {group.usual_workers} workers stopped",
            "The rest have taken over the work. Unless this was meant, check the log of each "
            "that stopped, and start it again. This notice lasts an hour.",
        )
        found.insert(len(stopped), fewer)
    return found


def _stopped_work(group: GroupView, stall: float) -> list[Status]:
    are = "is" if group.lag == 1 else "are"
    backlog = f"Up to {counted(group.lag, 'message')} {are} unread." if group.lag else ""
    if group.workers == 0:
        detail = (
            f"{backlog or 'No message is waiting to be read.'} Read the end of the worker's log, "
            "since a worker stops itself if nearly every message is refused. Mend what it names, "
            "and start it with “streamcredal serve”. It will carry on where it stopped."
        )
        return [Status("no_worker", "stalled", "No worker is running", detail)]
    if stuck := stuck_partitions(group, stall):
        detail = (
            f"{backlog} Nothing has been taken from {stuck} of "
            f"{counted(group.partitions, 'partition')} of the records topic since "
            f"{moment(min(group.unread_since))}. Check each worker's log and its /health."
        )
        return [Status("stuck_worker", "stalled", "A worker is not answering", detail)]
    return []


def _flow(tracker: Tracker, group: GroupView, stall: float) -> Status:
    last = tracker.last_time
    if is_within(stall, last):
        return LIVE
    state = "empty" if last is None else "stalled"
    if group.lag:
        return Status("arriving", state, "Messages have arrived, and await a worker", "", False)
    known = ["A worker is running, with nothing to read."] if group.workers else []
    if last is not None:
        known.append(f"The last reply was at {moment(last)}.")
    if (refusal := tracker.last_refusal) and refusal[0] > (last or 0):
        known.append(f"The last message, at {moment(refusal[0])}, was refused as “{refusal[1]}”.")
    if group.is_held_up:
        known.append("A sender has written messages in a transaction, but has not committed it.")
    detail = " ".join([*known, "If records are expected, check the system that sends them."])
    return Status("quiet_sender", state, "No record is arriving", detail)
