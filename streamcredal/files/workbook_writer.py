"""Writing a table as a workbook in which text stays text."""

import math
import tempfile
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from streamcredal.errors import LimitError
from streamcredal.files import cell_types, spelt_numbers
from streamcredal.files.writers import TableWriter

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767

_LONGEST_WHOLE = 10**15
_FIRST, _LAST = datetime(1900, 3, 1), datetime(9999, 12, 31, 23, 59, 59)  # of Excel's true dates
_NARROWEST, _WIDEST, _MEASURED_ROWS = 9, 60, 1000
_HEADER = {"bold": True, "bg_color": "#DDEBF7", "bottom": 1, "num_format": "@"}


def _past_limit(what: str) -> LimitError:
    return LimitError(f"{what}, the limit of a workbook; write .csv or .parquet instead")


class WorkbookWriter(TableWriter):
    def check(self, table: Any, before: int) -> None:
        if before + len(table) >= MAX_ROWS:
            raise _past_limit(f"there are more than {MAX_ROWS - 1:,} rows")
        if table.num_columns > MAX_COLUMNS:
            raise _past_limit(f"there would be more than {MAX_COLUMNS:,} columns")
        too_long = f"is longer than {MAX_CHARACTERS:,} characters"
        if _first_too_long(cell_types.text_column(table.column_names)) is not None:
            raise _past_limit(f"a header {too_long}")
        for name, column in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_primitive(column.type):
                continue
            if (row := _first_too_long(cell_types.as_text(column))) is not None:
                raise _past_limit(f"column {name!r}, data row {before + row + 1}, {too_long}")

    def start(self, first: Any) -> None:
        # The rows wait on disk, in a folder that is private and goes whatever happens.
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory())
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        self._book = xlsxwriter.Workbook(self._file, options)
        self._sheet = sheet = self._book.add_worksheet("Predictions")
        self._rows, self._width = 0, first.num_columns
        self._text = self._book.add_format({"num_format": "@", "valign": "top"})
        self._lines = self._book.add_format({"text_wrap": True, "valign": "top"})
        self._formats = [
            self._book.add_format({"num_format": _number_format(field), "valign": "top"})
            for field in first.schema
        ]
        header = self._book.add_format(_HEADER)
        for i, field in enumerate(first.schema):
            sheet.set_column(i, i, _width(field, first.column(i)[:_MEASURED_ROWS]))
            sheet.write_string(0, i, field.name, header)
        sheet.freeze_panes(1, 0)

    def write(self, table: Any) -> None:
        self.check(table, self._rows)
        sheet = self._sheet
        for cells in zip(*map(_cells, table.schema, table.columns), strict=True):
            self._rows += 1
            for i, cell in enumerate(cells):
                if cell is None:
                    continue
                if isinstance(cell, str):
                    style = self._lines if "\n" in cell else self._text
                    sheet.write_string(self._rows, i, cell, style)
                else:
                    sheet.write(self._rows, i, cell, self._formats[i])

    def finish(self) -> None:
        self._sheet.autofilter(0, 0, self._rows, self._width - 1)
        self._sheet.ignore_errors({"number_stored_as_text": f"A1:XFD{MAX_ROWS}"})
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, such as a full disk


def _first_too_long(texts: Any) -> int | None:
    """Excel counts a character outside the basic plane, such as an emoji, as two."""
    if (pc.max(pc.binary_length(texts)).as_py() or 0) <= MAX_CHARACTERS:
        return None
    lengths = (len((text or "").encode("utf-16-le")) // 2 for text in texts.to_pylist())
    return next((row for row, length in enumerate(lengths) if length > MAX_CHARACTERS), None)


def _number_format(field: Any) -> str:
    if field.metadata == cell_types.PERCENT:
        return "0.0%"
    if pa.types.is_timestamp(field.type):
        return "yyyy-mm-dd hh:mm:ss"
    if pa.types.is_date(field.type):
        return "yyyy-mm-dd"
    if pa.types.is_time(field.type):
        return "hh:mm:ss"
    return "0" if pa.types.is_integer(field.type) else "General"  # which shows 12 digits as 1E+11


def _width(field: Any, sample: Any) -> int:
    texts = [] if pa.types.is_floating(field.type) else cell_types.as_text(sample).to_pylist()
    longest = max((len(line) for text in texts if text for line in text.split("\n")), default=0)
    return min(max(longest + 2, len(field.name) + 4, _NARROWEST), _WIDEST)  # 4 for the filter


def _cells(field: Any, column: Any) -> list[Any]:
    """Return a column's values, as text wherever a workbook could not hold them exactly."""
    column = cell_types.without_dictionary(column)
    if column.type == pa.float32():  # by way of text, or 0.1 would become 0.10000000149
        column = column.cast(pa.string()).cast(pa.float64())
    kind = column.type
    if pa.types.is_floating(kind):
        return [_finite_or_text(cell) for cell in column.to_pylist()]
    if pa.types.is_integer(kind):
        return [str(n) if n and abs(n) >= _LONGEST_WHOLE else n for n in column.to_pylist()]
    if pa.types.is_boolean(kind):
        return list(column.to_pylist())
    if kind == cell_types.JSON:  # in which a number is the only text without quotes
        return _numbers_among(cell_types.as_text(column), column.cast(pa.string()))
    texts = cell_types.as_text(column)
    if cell_types.is_untyped(field) or pa.types.is_decimal(kind):
        return _numbers_among(texts, texts)
    if pa.types.is_time(kind):
        return list(column.cast(pa.time64("us"), safe=False).to_pylist())
    if pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and kind.tz is None):
        moments = column.cast(pa.timestamp("us"), safe=False)
        held = pc.and_(pc.greater_equal(moments, _FIRST), pc.less_equal(moments, _LAST))
        pairs = zip(pc.if_else(held, moments, None).to_pylist(), texts.to_pylist(), strict=True)
        return [moment or text for moment, text in pairs]
    return list(texts.to_pylist())


def _finite_or_text(number: float | None) -> float | str | None:
    if number is None or math.isnan(number):
        return None
    return number if math.isfinite(number) else str(number)


def _numbers_among(texts: Any, spelt: Any) -> list[Any]:
    numbers = spelt_numbers.are_numbers(spelt, measured=True).to_pylist()
    pairs = zip(texts.to_pylist(), numbers, strict=True)
    return [float(text) if is_number else text for text, is_number in pairs]
