"""Reading the replies of all workers in the order of their times, without joining a group."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from streamcredal.service.config import Config
from streamcredal.service.group_view import GroupView
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import connect, partitions_of
from streamcredal.service.kafka.group_watch import GroupWatch

_CHECK_SECONDS = 2
_PATIENCE_SECONDS = 5
_BUFFERED = 10_000  # replies of one partition that may wait for the others to catch up


class ReplyBatch(NamedTuple):
    replies: list[bytes | None]
    times: list[float]
    refusals: list[tuple[str, float]]  # dead letters' reasons and times; never their contents
    group: GroupView
    historic: bool  # written before the reading began
    is_partial: bool  # the topic had dropped its oldest replies by then


def tail(config: Config, stop: threading.Event) -> Iterator[ReplyBatch]:
    settings = msgspec.structs.replace(config.kafka, patience_seconds=_PATIENCE_SECONDS)
    with connect(settings) as clients:
        known = {
            role: topics.require(clients, role)
            for role in ("predictions", "dead_letters", "records")
        }
        replies, letters, records = (
            partitions_of(t.name, range(t.partitions)) for t in known.values()
        )
        consumer = clients.consumer(auto_offset_reset="earliest")  # retention may overtake it
        consumer.assign(replies + letters)
        watch = GroupWatch(clients, records)
        firsts = clients.offsets(replies + letters, end=False)
        is_partial = any(firsts[partition] for partition in replies)
        history = ends = _readable_ends(consumer, replies + letters)
        historic = firsts != history
        buffers: dict[Any, deque[Any]] = {partition: deque() for partition in replies}
        checked, group = time.monotonic(), watch.look(_readable_ends(consumer, records))
        while not stop.is_set():
            if time.monotonic() - checked > _CHECK_SECONDS:
                topics.check_unchanged(clients, known)
                ends = _readable_ends(consumer, replies + records)
                checked, group = time.monotonic(), watch.look(ends)
            refusals: list[tuple[str, float]] = []
            for partition, fetched in consumer.poll(timeout_ms=200).items():
                if partition in buffers:
                    buffers[partition] += fetched
                else:
                    refusals += map(_refusal, fetched)
            positions = {p: consumer.position(p, 1000) or 0 for p in history}
            ready = _in_order(buffers, [p for p in replies if positions[p] < ends[p]])
            for partition, buffer in buffers.items():
                (consumer.pause if len(buffer) > _BUFFERED else consumer.resume)(partition)
            times = [record.timestamp / 1000 for record in ready]
            values = [record.value for record in ready]
            yield ReplyBatch(values, times, refusals, group, historic, is_partial)
            unread = positions | {p: buffer[0].offset for p, buffer in buffers.items() if buffer}
            historic = any(unread[p] < end for p, end in history.items())


def _readable_ends(consumer: Any, partitions: list[Any]) -> dict[Any, int]:
    """Return the offsets before which no transaction is open."""
    return dict(consumer.end_offsets(partitions, timeout_ms=1000 * _PATIENCE_SECONDS))


def _refusal(letter: Any) -> tuple[str, float]:
    return (letter.key or b"unknown").decode(errors="replace")[:40], letter.timestamp / 1000


def _in_order(buffers: dict[Any, deque[Any]], behind: list[Any]) -> list[Any]:
    """Take the replies that no unread one can precede."""
    horizon = min((buffers[p][-1].timestamp if buffers[p] else -1 for p in behind), default=2**63)
    ready = []
    for buffer in buffers.values():
        everything = bool(buffer) and buffer[-1].timestamp <= horizon  # even if a clock went back
        while buffer and (everything or buffer[0].timestamp <= horizon):
            ready.append(buffer.popleft())
    return sorted(ready, key=lambda record: record.timestamp) if len(buffers) > 1 else ready
