"""A file's rows as its reader splits them, parsed only once if they fit in the memory set aside."""

import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from streamcredal.errors import InputError
from streamcredal.files.limits import MIB
from streamcredal.files.raw_columns import length_of, without_blank_rows
from streamcredal.files.source import RawChunk, Source

_KEPT_BYTES = 256 * MIB


class Part(NamedTuple):
    raw: RawChunk
    written: Any = None  # the same rows as the file has them, if they are to be written out again


class Parts:
    """A source's parts, which may be looked through before they are taken.

    Parameters
    ----------
    written
        Whether the rows will be written out again. If not, blank ones are left out.
    """

    def __init__(self, source: Source, written: bool, cleanup: ExitStack) -> None:
        self._source, self._written, self._cleanup = source, written, cleanup
        self._rest = self._parse()
        first = next(self._rest, None)
        if first is None:
            raise InputError("the file has a header but no rows")
        self.first, self._kept = first, deque([first])

    def preview(self, only: str | None = None) -> Iterator[Part]:
        """Give them all, without using them up. `only` names the one column that is needed."""
        size = sum(map(_size, self._kept))
        while size <= _KEPT_BYTES:
            if (part := next(self._rest, None)) is None:
                return iter(self._kept)
            self._kept.append(part)
            size += _size(part)
        return self._parse(only)

    def take(self) -> Iterator[Part]:
        """Give them all, once, letting go of each."""
        while self._kept:
            yield self._kept.popleft()
        yield from self._rest

    def _parse(self, only: str | None = None) -> Iterator[Part]:
        chunks: Any = self._source.with_written() if self._written else self._source.chunks(only)
        closed_by(self._cleanup, chunks)
        if self._written:
            return (Part(raw, written) for raw, written in chunks if length_of(raw))
        return map(Part, chunks if only else without_blank_rows(chunks))


def closed_by(cleanup: ExitStack, items: Iterator[Any]) -> None:
    # Arrow reads ahead in a thread, and would wait for it for ever if left open until exit.
    if isinstance(items, Generator):
        cleanup.callback(items.close)


def _size(part: Part) -> float:
    """Return its bytes. Python's own objects cannot be measured quickly, and count as too many."""
    columns = part.raw.values()
    if any(isinstance(column, list) for column in columns):
        return math.inf
    size = sum(column.get_total_buffer_size() for column in columns)
    return size if part.written is None else max(size, part.written.get_total_buffer_size())
