"""Records as JSON objects: one a line, or all in one array."""

import json
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from operator import attrgetter
from types import NoneType
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.json

from streamcredal.errors import InputError
from streamcredal.files import headers
from streamcredal.files.cell_types import from_json_values, has_long_wholes
from streamcredal.files.limits import MAX_RECORD_BYTES, too_long
from streamcredal.files.overlap import two_at_a_time
from streamcredal.files.source import RawChunk, Source
from streamcredal.files.text import Opener, decoded, line_blocks, text_pieces
from streamcredal.schema.json_objects import read_object

_CHUNK_LINES = 10_000
_CHUNK_BYTES = 8 * MAX_RECORD_BYTES
_PROBED_LINES = 20
_SPACE = re.compile(r"\s*")
_keys_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class JsonRecords(Source):
    """Its columns are the keys of the first chunk; a key that comes later is read all the same."""

    def __init__(self, opener: Opener, encoding: str) -> None:
        self._opener, self._encoding = opener, encoding
        self.names = list(next(filter(None, self.chunks()), {}))
        if not self.names:
            raise InputError("the file has no records")

    @abstractmethod
    def _lines(self) -> Iterator[list[bytes]]:
        """Give some records at a time, each on one line."""

    @abstractmethod
    def _refusal(self, number: int, problem: object) -> InputError: ...

    def chunks(self, only: str | None = None) -> Iterator[RawChunk]:
        before = 0
        for lines, quick in two_at_a_time(partial(self._quick_columns, only), self._batches()):
            columns = quick or self._mixed_columns(lines, before)
            names = headers.column_names(list(columns))
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise headers.repeated_name(repeated[0])
            named = zip(names, columns.values(), strict=True)
            yield {name: column for name, column in named if only in (None, name)}
            before += len(lines)

    def _quick_columns(self, only: str | None, lines: list[bytes]) -> RawChunk | None:
        block = b"\n".join(lines)
        if not block.isascii():
            decoded(block, self._encoding)  # Arrow does not check it
        _check_width(lines)
        one_column = None if only is None else _one_column(block, only)
        return one_column or _typed_columns(block)

    def as_written(self) -> Iterator[Any]:
        before = 0
        for lines in self._batches():
            columns = _typed_columns(b"\n".join(lines))
            # Arrow would add keys to nested objects, and respell their dates.
            if not columns or any(pa.types.is_nested(cells.type) for cells in columns.values()):
                mixed = self._mixed_columns(lines, before)
                columns = {key: from_json_values(values) for key, values in mixed.items()}
            yield pa.table(columns)
            before += len(lines)

    def _batches(self) -> Iterator[list[bytes]]:
        waiting: list[bytes] = []
        size = 0
        for lines in self._lines():
            waiting += lines
            size += sum(map(len, lines))
            if len(waiting) >= _CHUNK_LINES or size > _CHUNK_BYTES:
                *whole, waiting = (
                    waiting[i : i + _CHUNK_LINES] for i in range(0, len(waiting) + 1, _CHUNK_LINES)
                )
                yield from whole
                size = sum(map(len, waiting))
                if size > _CHUNK_BYTES:
                    yield waiting
                    waiting, size = [], 0
        yield waiting

    def records(self) -> Iterator[list[dict[str, Any]]]:
        """Give the objects as they are, some at a time."""
        before = 0
        for lines in self._batches():
            yield list(self._objects(lines, before))
            before += len(lines)

    def _objects(self, lines: list[bytes], before: int) -> Iterator[dict[str, Any]]:
        for number, line in enumerate(lines, before + 1):
            if line.strip():
                try:
                    yield read_object(line)
                except InputError as error:
                    raise self._refusal(number, error) from None

    def _mixed_columns(self, lines: list[bytes], before: int) -> RawChunk:
        rows: list[dict[str, Any]] = []
        keys: dict[str, Any] = {}
        for row in self._objects(lines, before):
            rows.append(row)
            keys |= row
            headers.check_width(len(keys))
        return {key: [row.get(key) for row in rows] for key in keys}


def _check_width(lines: list[bytes]) -> None:
    """Refuse a flood of keys before Arrow makes a column of each. Rows alike need no count."""
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):  # reported when it is read
        last = [_keys_of(line) for line in lines[-_PROBED_LINES:] if line.strip()]
        if last and len(set().union(*last)) > 2 * max(map(len, last)):
            keys: set[str] = set()
            for line in filter(bytes.strip, lines):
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
    except pa.ArrowException:
        return None
    if any(map(_is_altered, table.columns)):
        return None
    return {name: table[name].combine_chunks() for name in table.column_names}


def _is_altered(column: Any) -> bool:
    """Say whether Arrow has respelt dates, or may have rounded long whole numbers."""
    if pa.types.is_floating(column.type):
        return has_long_wholes(column)
    return bool(pa.types.is_temporal(column.type))


class JsonLines(JsonRecords):
    def _lines(self) -> Iterator[list[bytes]]:
        for block in line_blocks(self._opener, self._encoding):
            yield block.splitlines()

    def _refusal(self, number: int, problem: object) -> InputError:
        return InputError(f"line {number}: {problem}; each line must be one object")


class JsonArray(JsonRecords):
    """An array of any length, read an item at a time."""

    def _lines(self) -> Iterator[list[bytes]]:
        text = _Cursor(text_pieces(self._opener, self._encoding))
        text.take("[")
        number = 0
        while not text.take("]"):
            number += 1
            if number > 1 and not text.take(","):
                raise self._refusal(number, "the JSON is broken (a comma or the end is missing)")
            try:
                record = text.take_object()
            except json.JSONDecodeError as error:
                raise self._refusal(number, f"the JSON is broken ({error.msg})") from None
            except RecursionError:
                raise self._refusal(number, "the JSON is nested too deeply") from None
            if record is None:
                raise self._refusal(number, "the JSON is not an object")
            yield [record.encode().replace(b"\n", b" ").replace(b"\r", b" ")]
        if text.next_character():
            raise InputError("there is more text after the JSON array")

    def _refusal(self, number: int, problem: object) -> InputError:
        return InputError(f"record {number}: {problem}; the array must hold only objects")


class _Cursor:
    """A place in a long text, with at least the longest record's worth in view ahead of it."""

    # Only the end of each value is wanted, so numbers are not converted.
    _decoder = json.JSONDecoder(parse_float=len, parse_int=len)

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._text, self._at = pieces, "", 0

    def next_character(self) -> str:
        """Move past white space, and return what follows it."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            in_view = len(self._text) - self._at
            if in_view > MAX_RECORD_BYTES or not (piece := next(self._pieces, "")):
                return self._text[self._at : self._at + 1]
            self._text, self._at = self._text[self._at :] + piece, 0

    def take(self, character: str) -> bool:
        found = self.next_character() == character
        if found:
            self._at += 1
        return found

    def take_object(self) -> str | None:
        if self.next_character() not in ("{", ""):
            return None
        start = self._at
        try:
            _, self._at = self._decoder.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            reached = len(self._text) if error.msg.startswith("Unterminated") else error.pos
            if reached - start > MAX_RECORD_BYTES:
                raise too_long("a record") from None
            raise
        if self._at - start > MAX_RECORD_BYTES:
            raise too_long("a record")
        return self._text[start : self._at]
