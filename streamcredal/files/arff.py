"""ARFF files. Arrow splits each block of lines that is plain CSV, and Python the others."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamcredal.errors import InputError
from streamcredal.files import headers
from streamcredal.files.arff_syntax import Attribute, read_attribute, read_row
from streamcredal.files.cell_types import text_column
from streamcredal.files.limits import chunk_rows
from streamcredal.files.source import Kind, RawChunk, Source
from streamcredal.files.text import Opener, decoded, line_blocks

_KEYWORD_LINE = re.compile(rb"(?<![^\r\n])[ \t]*(@attribute|@data)\b[^\r\n]*", re.IGNORECASE)
_COMMENT_LINE = re.compile(rb"\n%[^\r\n]*")
_CODED_ESCAPE = re.compile(rb"""\\[^'"\\%]""")  # Arrow would read \t as t


class Arff(Source):
    def __init__(self, opener: Opener, encoding: str) -> None:
        self._opener, self._encoding = opener, encoding
        self._attributes, _ = self._open()
        self.names = headers.column_names([attribute.name for attribute in self._attributes])
        self._by_name = dict(zip(self.names, self._attributes, strict=True))

    def declared_kind(self, name: str) -> Kind | None:
        return self._by_name[name].kind

    def declared_values(self, name: str) -> list[Any]:
        return self._by_name[name].values

    def _open(self) -> tuple[list[Attribute], Iterator[bytes]]:
        """Return the attributes, and the blocks of lines that follow @data."""
        attributes: list[Attribute] = []
        blocks = line_blocks(self._opener, self._encoding)
        for block in blocks:
            for line in _KEYWORD_LINE.finditer(block):
                if line[1].lower() == b"@data":
                    return attributes, chain([block[line.end() :]], blocks)
                attributes.append(read_attribute(decoded(line[0], self._encoding)))
                headers.check_width(len(attributes))
        raise InputError("the ARFF file has no @data line")

    def chunks(self, only: str | None = None) -> Iterator[RawChunk]:
        before = 0
        for block in self._open()[1]:
            if not block or block.isspace():
                continue
            plain = self._split_by_arrow(block, only)
            for chunk in [plain] if plain else self._split_by_line(block, only, before):
                before += len(next(iter(chunk.values())))
                yield chunk

    def _split_by_arrow(self, block: bytes, only: str | None) -> RawChunk | None:
        if b"%" in block:
            block = _COMMENT_LINE.sub(b"", b"\n" + block)
        quote = _plain_quote(block)
        if quote is None or any("?" in attribute.values for attribute in self._attributes):
            return None
        table = self._read_csv(block, quote, only)
        for end in (b"\n", b"\r"):
            if table is None and b"," + end in block:  # MOA ends each row with a comma
                table = self._read_csv(block.replace(b"," + end, end), quote, only)
        if table is None or not table.num_rows:
            return None
        (batch,) = table.combine_chunks().to_batches()
        return dict(zip(batch.schema.names, batch.columns, strict=True))

    def _read_csv(self, block: bytes, quote: str, only: str | None) -> Any:
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(block) + 1, column_names=self.names
                ),
                pyarrow.csv.ParseOptions(
                    quote_char=quote if quote.encode() in block else False,
                    escape_char="\\" if b"\\" in block else False,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.string()),
                    include_columns=[] if only is None else [only],
                    null_values=["?"],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _split_by_line(self, block: bytes, only: str | None, before: int) -> Iterator[RawChunk]:
        rows: list[list[str | None]] = []
        most = chunk_rows(len(self.names))
        for line in io.StringIO(decoded(block, self._encoding), newline=None):
            try:
                row = read_row(line, self._attributes)
            except InputError as error:
                raise InputError(f"data row {before + len(rows) + 1}: {error}") from None
            if row:
                rows.append(row)
            if len(rows) == most:
                yield self._columns(rows, only)
                rows, before = [], before + most
        if rows:
            yield self._columns(rows, only)

    def _columns(self, rows: list[list[str | None]], only: str | None) -> RawChunk:
        return {
            name: text_column(row[i] for row in rows)
            for i, name in enumerate(self.names)
            if only in (None, name)
        }


def _plain_quote(block: bytes) -> str | None:
    """Return the one quote with which a block can be read as CSV, or None if it cannot be."""
    if b"\\" in block and _CODED_ESCAPE.search(block):
        return None
    quotes = [quote for quote in "'\"" if quote.encode() in block]
    if len(quotes) < 2 and b"%" not in block and b"{" not in block:
        return quotes[0] if quotes else "'"
    offsets = pa.py_buffer(np.array([0, len(block)], np.int32))
    whole = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(block)])
    for quote in quotes:
        # Such signs mean nothing within quotes. Arrow's expressions are far quicker than Python's.
        all_quoted = rf"""^(?:[^'"%{{]|{quote}(?:[^{quote}\\\n]|\\.)*{quote})*$"""
        if pc.match_substring_regex(whole, all_quoted).true_count:
            return quote
    return None
