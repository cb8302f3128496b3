"""Reading the replies of all workers in the order of their times, without joining a group."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients, connect, partitions_of

_CHECK_SECONDS = 2
_PATIENCE_SECONDS = 5
_BUFFERED = 10_000  # replies of one partition that may wait for the others to catch up


class ReplyBatch(NamedTuple):
    replies: list[bytes | None]
    times: list[float]
    dead_letter_reasons: list[str]  # their contents are never read
    lag: int
    historic: bool  # written before the reading began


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
        history = clients.offsets(replies, end=True)
        buffers: dict[Any, deque[Any]] = {partition: deque() for partition in replies}
        checked, lag, ends = 0.0, 0, history
        while not stop.is_set():
            if time.monotonic() - checked > _CHECK_SECONDS:
                topics.check_unchanged(clients, known)
                checked, lag = time.monotonic(), _lag(clients, records)
                ends = consumer.end_offsets(replies, timeout_ms=1000 * _PATIENCE_SECONDS)
            reasons = []
            for partition, fetched in consumer.poll(timeout_ms=200).items():
                if partition in buffers:
                    buffers[partition] += fetched
                else:
                    reasons += [
                        (r.key or b"unknown").decode(errors="replace")[:40] for r in fetched
                    ]
            behind = [p for p in replies if (consumer.position(p, 1000) or 0) < ends[p]]
            ready = _in_order(buffers, behind)
            for partition, buffer in buffers.items():
                (consumer.pause if len(buffer) > _BUFFERED else consumer.resume)(partition)
            historic = bool(ready) and ready[0].offset < history[replies[ready[0].partition]]
            times = [record.timestamp / 1000 for record in ready]
            yield ReplyBatch([record.value for record in ready], times, reasons, lag, historic)


def _in_order(buffers: dict[Any, deque[Any]], behind: list[Any]) -> list[Any]:
    """Take the replies that no unread one can precede."""
    horizon = min((buffers[p][-1].timestamp if buffers[p] else -1 for p in behind), default=2**63)
    ready = []
    for buffer in buffers.values():
        everything = bool(buffer) and buffer[-1].timestamp <= horizon  # even if a clock went back
        while buffer and (everything or buffer[0].timestamp <= horizon):
            ready.append(buffer.popleft())
    return sorted(ready, key=lambda record: record.timestamp) if len(buffers) > 1 else ready


def _lag(clients: Clients, records: list[Any]) -> int:
    committed = clients.group_offsets(clients.settings.group, clients.settings.records)
    firsts, ends = clients.offsets(records, end=False), clients.offsets(records, end=True)
    done = {
        p: committed[p.partition].offset if p.partition in committed else firsts[p] for p in records
    }
    return sum(max(ends[p] - done[p], 0) for p in records)
