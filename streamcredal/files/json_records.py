"""Records as JSON objects, read into columns; and files that have one on each line."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, repeat
from operator import attrgetter
from types import NoneType
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.json

from streamcredal.errors import InputError
from streamcredal.files import headers
from streamcredal.files.cell_types import from_json_values, has_long_wholes, in_one_piece
from streamcredal.files.limits import MAX_RECORD_BYTES
from streamcredal.files.overlap import two_at_a_time
from streamcredal.files.source import RawChunk, Source
from streamcredal.files.text import Opener, decoded, line_blocks
from streamcredal.schema.json_objects import read_object

_CHUNK_LINES = 10_000
_CHUNK_BYTES = 8 * MAX_RECORD_BYTES
_PROBED_LINES = 20
_keys_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class _Lines(NamedTuple):
    text: bytes  # each line ends in a line feed
    before: int  # how many lines came earlier


class JsonRecords(Source):
    """Its columns are the keys of the first chunk; a key that comes later is read all the same."""

    def __init__(self, opener: Opener, encoding: str) -> None:
        self._opener, self._encoding = opener, encoding
        first = next(filter(None, map(self._columns, self._batches())), {})
        self.names = list(_named(first))
        if not self.names:
            raise InputError("the file has no records")

    @abstractmethod
    def _blocks(self) -> Iterator[bytes]:
        """Give some records at a time, each on a line that ends in a line feed."""

    @abstractmethod
    def _refusal(self, number: int, problem: object) -> InputError: ...

    def chunks(self, only: str | None = None) -> Iterator[RawChunk]:
        for lines, quick in two_at_a_time(partial(self._quick_columns, only=only), self._batches()):
            columns = _named(quick or self._mixed_columns(lines))
            yield {name: column for name, column in columns.items() if only in (None, name)}

    def with_written(self) -> Iterator[tuple[RawChunk, Any]]:
        for lines, quick in two_at_a_time(self._quick_columns, self._batches()):
            columns = written = quick or self._mixed_columns(lines)
            # Arrow adds keys to nested objects, and respells their dates.
            if not quick or any(pa.types.is_nested(cells.type) for cells in quick.values()):
                mixed = self._mixed_columns(lines) if quick else columns
                written = {key: from_json_values(values) for key, values in mixed.items()}
            yield _named(columns), pa.table(written)

    def records(self) -> Iterator[list[dict[str, Any]]]:
        """Give the objects as they are, some at a time."""
        for lines in self._batches():
            yield list(self._objects(lines))

    def _batches(self) -> Iterator[_Lines]:
        """Cut the text without splitting it into lines, which would take a third as long again."""
        waiting, before = b"", 0
        for block in self._blocks():
            text, start = waiting + block, 0
            ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
            for end in ends[_CHUNK_LINES - 1 :: _CHUNK_LINES]:
                yield _Lines(text[start:end], before)
                start, before = end, before + _CHUNK_LINES
            waiting = text[start:]
            if len(waiting) > _CHUNK_BYTES:
                yield _Lines(waiting, before)
                waiting, before = b"", before + len(ends) % _CHUNK_LINES
        yield _Lines(waiting, before)

    def _columns(self, lines: _Lines) -> RawChunk:
        return self._quick_columns(lines) or self._mixed_columns(lines)

    def _quick_columns(self, lines: _Lines, only: str | None = None) -> RawChunk | None:
        if not lines.text.isascii():
            decoded(lines.text, self._encoding)  # Arrow does not check it
        _check_width(lines.text)
        one_column = None if only is None else _one_column(lines.text, only)
        return one_column or _typed_columns(lines.text)

    def _objects(self, lines: _Lines) -> Iterator[dict[str, Any]]:
        for number, line in enumerate(lines.text.split(b"\n"), lines.before + 1):
            if line.strip():
                try:
                    yield read_object(line)
                except InputError as error:
                    raise self._refusal(number, error) from None

    def _mixed_columns(self, lines: _Lines) -> RawChunk:
        rows = list(self._objects(lines))
        keys = dict.fromkeys(chain.from_iterable(rows))
        headers.check_width(len(keys))
        return {key: list(map(dict.get, rows, repeat(key))) for key in keys}


def _named(columns: RawChunk) -> RawChunk:
    """Tidy the keys, as a header's names are tidied."""
    names = headers.column_names(list(columns))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise headers.repeated_name(repeated[0])
    return dict(zip(names, columns.values(), strict=True))


def _check_width(block: bytes) -> None:
    """Refuse a flood of keys before Arrow makes a column of each. Rows alike need no count."""
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):  # reported when it is read
        lines = block.rsplit(b"\n", _PROBED_LINES)[-_PROBED_LINES:]
        last = [_keys_of(line) for line in lines if line.strip()]
        if last and len(set().union(*last)) > 2 * max(map(len, last)):
            keys: set[str] = set()
            for line in filter(bytes.strip, block.split(b"\n")):
                keys.update(_keys_of(line))
                headers.check_width(len(keys))


def _one_column(block: bytes, key: str) -> RawChunk | None:
    """Pass over the other keys, if every line has this one and its values are of one plain type."""
    try:
        values = list(map(attrgetter("value"), _decoder_of(key).decode_lines(block)))
    except (ValueError, RecursionError):  # what is wrong is reported when every key is read
        return None
    return {key: values} if len(set(map(type, values)) - {NoneType}) <= 1 else None


@lru_cache(maxsize=1)
def _decoder_of(key: str) -> msgspec.json.Decoder[Any]:
    fields: list[Any] = [("value", str | int | float | bool | None)]
    return msgspec.json.Decoder(msgspec.defstruct("Row", fields, rename={"value": key}, gc=False))


def _typed_columns(block: bytes) -> RawChunk | None:
    """Read lines quickly, if each key has one plain type: "?" among numbers is two."""
    whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    try:
        table = pyarrow.json.read_json(pa.BufferReader(block), whole)
        if any(map(pa.types.is_temporal, table.schema.types)):  # it has respelt dates
            as_text = pa.schema(
                field.with_type(pa.string()) if pa.types.is_temporal(field.type) else field
                for field in table.schema
            )
            types = pyarrow.json.ParseOptions(explicit_schema=as_text)
            table = pyarrow.json.read_json(pa.BufferReader(block), whole, types)
    except pa.ArrowException:
        return None
    if any(pa.types.is_floating(c.type) and has_long_wholes(c) for c in table.columns):
        return None  # it may have rounded them
    return dict(zip(table.column_names, map(in_one_piece, table.columns), strict=True))


class JsonLines(JsonRecords):
    def _blocks(self) -> Iterator[bytes]:
        for block in line_blocks(self._opener, self._encoding):
            yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block

    def _refusal(self, number: int, problem: object) -> InputError:
        return InputError(f"line {number}: {problem}; each line must be one object")
