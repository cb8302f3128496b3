"""Looking at the workers' group from outside, with only the right to describe it."""

import time
from typing import Any

from streamcredal.service.group_view import GroupView
from streamcredal.service.kafka.clients import Clients
from streamcredal.service.kafka.offset_notes import OffsetNote

_REMEMBERED_SECONDS = 3600  # after which fewer workers are the usual number


class GroupWatch:
    def __init__(self, clients: Clients, records: list[Any]) -> None:
        self._clients, self._records = clients, records
        self._last_seen: dict[int, float] = {}  # by number of workers
        self._unread: dict[Any, tuple[int, float]] = {}  # an offset, and since when it has stood

    def look(self, readable_ends: dict[Any, int]) -> GroupView:
        clients, records, now = self._clients, self._records, time.time()
        committed = clients.group_offsets(clients.settings.group, clients.settings.records)
        places = clients.offsets(records, end=False)
        for p in records:
            if p.partition in committed:
                places[p] = max(places[p], committed[p.partition].offset)
        behind = {p: at for p, at in places.items() if at < readable_ends[p]}
        standing = {p: was for p, was in self._unread.items() if behind.get(p) == was[0]}
        self._unread = {p: (at, now) for p, at in behind.items()} | standing
        notes = [OffsetNote.read(offset.metadata) for offset in committed.values()]
        is_noted = sum(note.has_counts for note in notes) == len(records)
        workers, is_settled = self._workers()
        if workers and is_settled:  # or a killed worker would be counted beside its successor
            self._last_seen[workers] = now
        recent = (n for n, seen in self._last_seen.items() if now - seen < _REMEMBERED_SECONDS)
        ends = clients.offsets(records, end=True)
        return GroupView(
            partitions=len(records),
            workers=workers,
            usual_workers=max(recent, default=0),
            is_settled=is_settled,
            lag=sum(readable_ends[p] - at for p, at in behind.items()),
            unread_since=[since for _, since in self._unread.values()],
            is_held_up=any(readable_ends[p] < end for p, end in ends.items()),
            waiting=sum(note.waiting for note in notes) if is_noted else None,
            learnt=sum(note.learnt for note in notes) if is_noted else None,
        )

    def _workers(self) -> tuple[int | None, bool]:
        clients, name = self._clients, self._clients.settings.group
        group = clients.ask(clients.admin.describe_groups, [name])[name]
        if group["error"] and "GroupIdNotFound" not in group["error"]:
            return None, False
        return len(group["members"]), group["group_state"] == "Stable"
