"""Records in one JSON array, in any layout."""

import json
import re
from collections.abc import Iterator

from streamcredal.errors import InputError
from streamcredal.files.json_records import JsonRecords
from streamcredal.files.limits import MAX_RECORD_BYTES, too_long
from streamcredal.files.text import text_pieces

_SPACE = re.compile(r"\s*")


class JsonArray(JsonRecords):
    """An array of any length, read an item at a time."""

    def _blocks(self) -> Iterator[bytes]:
        block = bytearray()
        for line in self._lines():
            block += line + b"\n"
            if len(block) > MAX_RECORD_BYTES:
                yield bytes(block)
                block.clear()
        yield bytes(block)

    def _lines(self) -> Iterator[bytes]:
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
            yield record.encode().replace(b"\n", b" ").replace(b"\r", b" ")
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
