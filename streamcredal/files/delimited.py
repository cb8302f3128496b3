"""CSV and ARFF: text whose rows Arrow splits into cells. Every cell stays text here."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from streamcredal.errors import InputError
from streamcredal.files import headers

Opener = Callable[[], IO[bytes]]

_DELIMITERS = ",;\t|"
_HEAD_LINES = 60
_BLOCK_BYTES = 2**22
_ATTRIBUTE = re.compile(
    r"""\s*@attribute\s+(?:(['"])(?P<quoted>.*?)\1|(?P<bare>[^\s{]+))\s*(?P<type>.+)""", re.I
)


@dataclass
class Delimited:
    """A text table: where its rows start, and how they are written."""

    open: Opener
    encoding: str
    names: list[str]
    lines_before: int
    delimiter: str = ","
    arff: bool = False
    nominal: list[str] = field(default_factory=list)
    quote: str = '"'

    def chunks(self, only: str | None = None) -> Iterator[dict[str, Any]]:
        ragged: list[Any] = []

        def on_ragged_row(row: Any) -> str:
            text = row.text.strip(_DELIMITERS + " ")
            if not text or (self.arff and text.startswith("%")):
                return "skip"
            ragged.append(row)
            return "error"

        columns = (
            self.names if only is None else list(dict.fromkeys([only, *self.names[: self.arff]]))
        )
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
                quote_char=self.quote,
                escape_char="\\" if self.arff else False,
                newlines_in_values=not self.arff,
                invalid_row_handler=on_ragged_row,
            ),
            "convert_options": pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(self.names, pa.string()),
                include_columns=columns,
                null_values=["?" if self.arff else ""],
                strings_can_be_null=True,
            ),
        }
        with self.open() as file:
            try:
                for batch in pyarrow.csv.open_csv(file, **options):
                    rows = _without_comments(batch, self.names[0]) if self.arff else batch
                    yield dict(zip(columns, rows.columns, strict=True))
            except UnicodeError:
                raise wrong_encoding(self.encoding) from None
            except pa.ArrowInvalid as error:
                raise self._explain(str(error), ragged) from None

    def _explain(self, error: str, ragged: list[Any]) -> InputError:
        if ragged and self.arff and ragged[0].text.lstrip().startswith("{"):
            return InputError("sparse ARFF is not read; save it in the dense form")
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


def _without_comments(batch: Any, first: str) -> Any:
    comments = pa.compute.starts_with(batch[first], "%")
    if not comments.true_count:
        return batch
    return batch.filter(pa.compute.invert(comments.fill_null(False)))


def wrong_encoding(encoding: str) -> InputError:
    return InputError(
        f"the file is not {encoding} text; name its encoding with --encoding, "
        "such as --encoding cp1252 or --encoding utf-16"
    )


def text_lines(opener: Opener, encoding: str) -> Iterator[str]:
    try:
        codec = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"--encoding {encoding} is not an encoding that Python knows") from None
    with io.TextIOWrapper(opener(), "utf-8-sig" if codec == "utf-8" else codec) as text:
        try:
            for line in text:
                if "\0" in line:  # UTF-16 without a byte-order mark, or no text at all
                    raise wrong_encoding(encoding)
                yield line
        except UnicodeError:
            raise wrong_encoding(encoding) from None


def open_csv(opener: Opener, encoding: str, target: str) -> Delimited:
    lines = list(islice(text_lines(opener, encoding), _HEAD_LINES))

    def split(delimiter: str) -> tuple[list[list[str]], list[int]]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows, ends = [], []
        try:
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
        except csv.Error:  # a cell too long, as when the delimiter is wrong
            pass
        return rows, ends

    def fitness(delimiter: str) -> tuple[bool, int]:
        rows, _ = split(delimiter)
        named = headers.row_naming(rows, target)
        if named is not None:
            return True, len(rows[named])
        widths = sorted(len(row) for row in rows if row)
        return False, widths[len(widths) // 2] if widths else 0

    delimiter = max(_DELIMITERS, key=fitness)
    rows, ends = split(delimiter)
    header = headers.header_row(rows, target)
    return Delimited(opener, encoding, headers.column_names(rows[header]), ends[header], delimiter)


def open_arff(opener: Opener, encoding: str) -> Delimited:
    names: list[str] = []
    nominal: list[int] = []
    lines = text_lines(opener, encoding)
    for number, line in enumerate(lines, 1):
        if line.strip().lower().startswith("@data"):
            data = "".join(row for row in islice(lines, 1000) if not row.startswith("%"))
            quote = re.search(r"""(?:^|,)\s*(['"])""", data, re.MULTILINE)
            table = Delimited(opener, encoding, headers.column_names(names), number, arff=True)
            table.nominal = [table.names[i] for i in nominal]
            table.quote = quote[1] if quote else "'"
            return table
        if attribute := _ATTRIBUTE.match(line):
            if attribute["type"].startswith("{"):
                nominal.append(len(names))
            names.append(attribute["bare"] or attribute["quoted"])
    raise InputError("the ARFF file has no @data line")
