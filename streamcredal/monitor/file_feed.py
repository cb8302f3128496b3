"""Following a file of replies as it grows, and from its start when it is written afresh."""

import os
import threading
import time
from typing import BinaryIO

from streamcredal.errors import MAX_MESSAGE_BYTES
from streamcredal.monitor import status
from streamcredal.monitor.events import NO_REPLY, UNREADABLE, Event, read_event
from streamcredal.monitor.live import Live
from streamcredal.monitor.sentences import moment
from streamcredal.monitor.status import Status

_READ_BYTES = 2**18
_COMPARED_BYTES = 2**16  # at each end of what has been read
_LONGEST_LINE = 8 * MAX_MESSAGE_BYTES  # a dead letter holds its message, escaped
_NOT_PREDICTIONS = status.unreadable(
    "not_predictions",
    "This is not a file of predictions",
    "None of its lines is a reply. Name a file that “streamcredal run --predictions OUT.jsonl” "
    "or “streamcredal serve --stdio” wrote.",
)


def follow_file(live: Live, path: str, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            with open(path, "rb", buffering=0) as file:
                _Reading(live, path, file).follow(stop)
        except OSError as error:
            is_absent = isinstance(error, FileNotFoundError)
            why = "does not exist" if is_absent else f"cannot be read ({error.strerror})"
            detail = f"The file {path} {why}. Check its name, and the program that writes it."
            live.told = status.unreadable("no_file", "Cannot read the file", detail)
            stop.wait(0.5)


class _Reading:
    """One version of the file, which may grow."""

    def __init__(self, live: Live, path: str, file: BinaryIO) -> None:
        self._live, self._path, self._file = live, path, file
        self._seen = self._opened = os.fstat(file.fileno())
        self._head = self._tail = self._unfinished = b""
        self._lines = 0
        self._is_timed = False  # as a service's replies are; `run` writes its file whole

    def follow(self, stop: threading.Event) -> None:
        self._live.start_over()
        while not stop.is_set():
            data = self._file.read(_READ_BYTES)
            if self._was_rewritten(len(data)):
                return
            if data:
                self._take(data)
                continue
            self._take_last_line()
            self._live.told = self._status()
            stop.wait(0.2)

    def _was_rewritten(self, just_read: int) -> bool:
        before, now, end = self._seen, os.stat(self._path), self._file.tell()
        self._seen = now
        if now.st_ino != before.st_ino or now.st_size < end:
            return True
        if now.st_mtime_ns != before.st_mtime_ns and now.st_size <= before.st_size:
            return True
        self._file.seek(0)
        head = self._file.read(len(self._head))
        self._file.seek(end - just_read - len(self._tail))
        tail = self._file.read(len(self._tail))
        self._file.seek(end)
        return (head, tail) != (self._head, self._tail)

    def _take(self, data: bytes) -> None:
        self._head = (self._head + data)[:_COMPARED_BYTES]
        self._tail = (self._tail + data)[-_COMPARED_BYTES:]
        *lines, unfinished = (self._unfinished + data).split(b"\n")
        self._unfinished = unfinished[:_LONGEST_LINE]
        self._count([read_event(line) for line in lines if line.strip()])

    def _take_last_line(self) -> None:
        """Count a reply that is whole but for its newline."""
        if self._unfinished and (event := read_event(self._unfinished)) is not NO_REPLY:
            self._unfinished = b""
            self._count([event])

    def _count(self, events: list[Event]) -> None:
        written = self._seen.st_mtime
        self._lines += len(events)
        self._is_timed = self._is_timed or any(event.time for event in events)
        self._live.has_times = self._is_timed
        times = [event.time.timestamp() if event.time else written for event in events]
        self._live.take(events, times)

    def _status(self) -> Status | None:
        live, written = self._live, self._seen.st_mtime
        is_fresh = time.time() - written <= live.stall_seconds
        if self._lines == live.tracker.dead_letters[UNREADABLE]:
            rest = self._unfinished.strip()
            may_become_a_reply = is_fresh and rest.startswith(b"{") and not rest.endswith(b"}")
            is_empty = not self._lines and (not rest or may_become_a_reply)
            return status.FIRST_ANSWER if is_empty else _NOT_PREDICTIONS
        has_grown = self._seen.st_size > self._opened.st_size
        if not (self._is_timed or has_grown or live.tracker.last_refusal):
            detail = f"These are the figures of a run that was written at {moment(written)}."
            return Status("finished", "finished", "Finished", detail, is_fault=False)
        refusal = live.tracker.last_refusal
        latest = live.tracker.last_time, refusal[0] if refusal else None
        if any(status.is_within(live.stall_seconds, when) for when in latest):
            return None
        detail = (
            f"Its last reply is from {moment(live.tracker.last_time or written)}. If more are "
            "expected, check the program that writes it, and what sends records to that."
        )
        return Status("still_file", "stalled", "The file is not growing", detail)
