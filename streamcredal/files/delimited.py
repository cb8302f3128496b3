"""CSV and its kin: text whose rows Arrow splits into cells. Every cell stays text here."""

import csv
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from statistics import median_high
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv

from streamcredal.errors import InputError
from streamcredal.files import headers
from streamcredal.files.cell_types import untyped_table
from streamcredal.files.limits import MAX_RECORD_BYTES, too_long
from streamcredal.files.source import RawChunk, Source
from streamcredal.files.text import Opener, decoded, line_blocks, wrong_encoding
from streamcredal.files.totals import find_totals

_DELIMITERS = ",;\t|"
_BLOCK_BYTES = MAX_RECORD_BYTES  # Arrow reads any row that fits in a block


@dataclass
class Delimited(Source):
    """A text table: where its rows start, and how they are written."""

    open: Opener
    encoding: str
    header: list[str]  # as it is written
    lines_before: int
    delimiter: str = ","
    escapes_quotes: bool = False  # with a backslash, as R's write.table does

    has_spacing_rows = True

    def __post_init__(self) -> None:
        self.names = headers.column_names(self.header)

    def chunks(self, only: str | None = None) -> Iterator[RawChunk]:
        for batch in self._without_totals():
            raw = dict(zip(self.names, batch.columns, strict=True))
            yield raw if only is None else {only: raw[only]}

    def with_written(self) -> Iterator[tuple[RawChunk, Any]]:
        for batch in self._without_totals():
            columns = batch.columns
            yield dict(zip(self.names, columns, strict=True)), untyped_table(self.header, columns)

    def _without_totals(self) -> Iterator[Any]:
        held: list[Any] = []  # two, since the last may have just one row
        for batch in self._batches():
            held.append(batch)
            if len(held) > 2:
                yield held.pop(0)
        if held:
            totals = find_totals(pa.concat_batches(held), self._batches)
            self.totals = len(totals)
            yield from pa.Table.from_batches(held)[: min(totals, default=None)].to_batches()

    def _batches(self) -> Iterator[Any]:
        ragged: list[Any] = []

        def on_ragged_row(row: Any) -> str:
            if not row.text.strip(_DELIMITERS + " "):
                return "skip"
            ragged.append(row)
            return "error"

        options = {
            "read_options": pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=_BLOCK_BYTES,
                skip_rows=self.lines_before,
                column_names=self.names,
                encoding=self.encoding,
            ),
            "parse_options": pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                escape_char="\\" if self.escapes_quotes else False,
                newlines_in_values=True,
                invalid_row_handler=on_ragged_row,
            ),
            "convert_options": pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(self.names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        }
        with self.open() as file:
            try:
                yield from pyarrow.csv.open_csv(file, **options)
            except UnicodeError:
                raise wrong_encoding(self.encoding) from None
            except pa.ArrowInvalid as error:
                raise self._explain(str(error), ragged) from None

    def _explain(self, error: str, ragged: list[Any]) -> InputError:
        if "straddl" in error or (ragged and len(ragged[0].text) > MAX_RECORD_BYTES):
            return too_long("a row", "; is a quote left open?")
        if ragged:
            row = ragged[0]
            return InputError(
                f"ragged row: row {row.number} of the file has {row.actual_columns} cells, "
                f"but the header has {row.expected_columns}"
            )
        if "UTF8" in error:
            return wrong_encoding(self.encoding)
        if "Empty CSV" in error or "Could not skip" in error:
            return InputError("the file has a header but no rows")
        return InputError(
            f"the rows cannot be split into cells; is a quote left open? ({error[:60]})"
        )


class _Head(NamedTuple):
    """A file's first rows, as one delimiter would split them."""

    delimiter: str
    rows: list[list[str]]
    ends: list[int]  # the number of each row's last line
    naming: int | None  # the row that names known columns

    @property
    def usual_width(self) -> int:
        return median_high([len(row) for row in self.rows if row] or [0])

    @property
    def fitness(self) -> tuple[bool, int]:
        if self.naming is None:
            return False, self.usual_width
        return True, len(self.rows[self.naming])


def _split(lines: list[str], delimiter: str, known: Collection[str]) -> _Head:
    escape = "\\" if delimiter == " " else None
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, escapechar=escape)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # a cell too long, as when the delimiter is wrong
        pass
    return _Head(delimiter, rows, ends, headers.row_naming(rows, known))


def _best_split(lines: list[str], known: Collection[str]) -> _Head:
    best = max((_split(lines, mark, known) for mark in _DELIMITERS), key=lambda head: head.fitness)
    if best.naming is not None:
        return best
    # Spaces come last, since titles and names hold them too.
    spaced = _split(lines, " ", known)
    if spaced.naming is not None and spaced.usual_width - len(spaced.rows[spaced.naming]) in (0, 1):
        return spaced
    return spaced if best.usual_width <= 1 < spaced.usual_width else best


def open_delimited(opener: Opener, encoding: str, known: Collection[str]) -> Delimited:
    first_lines = next(line_blocks(opener, encoding)).splitlines()[: headers.HEAD_ROWS]
    lines = [decoded(line, encoding) + "\n" for line in first_lines]
    head = _best_split(lines, known)
    position = headers.header_row(head.rows, known) if head.naming is None else head.naming
    header, data = _header_as_written(lines, head, position), lines[head.ends[position] :]
    rows = [row for row in head.rows[position + 1 :] if any(row)]
    from_r = head.delimiter == " "
    if rows and median_high(map(len, rows)) == len(header) + 1:
        if not any(row[-1].strip() for row in rows):  # each row ends in a delimiter
            header = [*header, ""]
        elif _start_with_row_names(rows, data, head.delimiter):
            header, from_r = ["", *header], True
    escapes = from_r and any('\\"' in line for line in data)
    return Delimited(opener, encoding, header, head.ends[position], head.delimiter, escapes)


def _header_as_written(lines: list[str], head: _Head, position: int) -> list[str]:
    """Split the header again with its leading spaces, unless that would change a name."""
    start, trimmed = [0, *head.ends][position], head.rows[position]
    spaced = next(csv.reader(lines[start : head.ends[position]], delimiter=head.delimiter))
    return spaced if [cell.lstrip(" ") for cell in spaced] == trimmed else trimmed


def _start_with_row_names(rows: list[list[str]], lines: list[str], delimiter: str) -> bool:
    """Tell R's row names, which have no header, from a cell that a stray comma has split."""
    firsts = [row[0] for row in rows]
    if len(set(firsts)) < len(firsts):
        return False
    return delimiter != "," or lines[0].startswith('"') or all(map(str.isdigit, firsts))
