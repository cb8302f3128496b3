"""Reading a text file in pieces of a bounded size."""

import codecs
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from streamcredal.errors import InputError
from streamcredal.files.limits import MAX_RECORD_BYTES, too_long

Opener = Callable[[], IO[bytes]]


def wrong_encoding(encoding: str) -> InputError:
    return InputError(
        f"the file is not {encoding} text; name its encoding with --encoding, "
        "such as --encoding cp1252 or --encoding utf-16"
    )


def _codec(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # which, unlike a look-up, refuses "hex"
    except LookupError:
        raise InputError(f"--encoding {encoding} is not an encoding that Python knows") from None
    return codecs.lookup(encoding).name


def text_pieces(opener: Opener, encoding: str, size: int = MAX_RECORD_BYTES) -> Iterator[str]:
    codec = _codec(encoding)
    with io.TextIOWrapper(opener(), "utf-8-sig" if codec == "utf-8" else codec, newline="") as text:
        try:
            yield from iter(partial(text.read, size), "")
        except UnicodeError:
            raise wrong_encoding(encoding) from None


def _utf8_pieces(opener: Opener, encoding: str) -> Iterator[bytes]:
    if _codec(encoding) != "utf-8":
        yield from map(str.encode, text_pieces(opener, encoding, MAX_RECORD_BYTES // 4))
        return
    with opener() as file:
        yield file.read(MAX_RECORD_BYTES).removeprefix(codecs.BOM_UTF8)
        yield from iter(partial(file.read, MAX_RECORD_BYTES), b"")


def line_blocks(opener: Opener, encoding: str) -> Iterator[bytes]:
    """Give whole lines as UTF-8, a few megabytes at a time. They keep their own line ends."""
    unfinished = b""
    after_return = False
    for raw in _utf8_pieces(opener, encoding):
        piece = raw.removeprefix(b"\n") if after_return else raw
        after_return = piece.endswith(b"\r")
        end = max(piece.rfind(b"\n"), piece.rfind(b"\r")) + 1
        first_end = min((piece.find(mark) for mark in b"\n\r" if mark in piece), default=len(piece))
        if len(unfinished) + first_end > MAX_RECORD_BYTES:
            raise too_long("a line")
        if end:
            yield unfinished + memoryview(piece)[:end]
            unfinished = b""
        unfinished += piece[end:]
    if unfinished:
        yield unfinished + b"\n"


def decoded(block: bytes, encoding: str) -> str:
    """Decode part of `line_blocks`. `encoding` is the file's, for the message."""
    try:
        return block.decode()
    except UnicodeError:
        raise wrong_encoding(encoding) from None


def first_characters(opener: Opener, encoding: str) -> str:
    """Return how a file starts, leaving out white space."""
    for piece in text_pieces(opener, encoding, 4096):
        if "\0" in piece:  # UTF-16 without a byte-order mark, or no text at all
            raise wrong_encoding(encoding)
        if not piece.isspace():
            return "".join(piece.split())
    raise InputError("the file is empty")
