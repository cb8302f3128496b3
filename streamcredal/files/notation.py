"""How a file writes numbers: its decimal mark, and how it groups digits."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamcredal.errors import InputError
from streamcredal.files.raw_columns import is_text
from streamcredal.schema.arrays import Floats
from streamcredal.schema.censoring import is_censored
from streamcredal.schema.columns import arrow_numbers
from streamcredal.schema.rules import NO_RULES, ReadingRules
from streamcredal.schema.values import MISSING_WORDS, is_missing, read_number

_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[,' \u00a0\u202f]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[.' \u00a0\u202f]\d{3})+(?:,\d*)?"),
}
_DECIMAL = {mark: re.compile(rf"[+-]?\d*[{mark}]\d+(?:[eE][+-]?\d+)?") for mark in (".", ",")}
_PLAIN_DIGITS = {0x2212: "-", **{wide: chr(wide - 0xFEE0) for wide in range(0xFF0B, 0xFF1A)}}
_MOST_CODES = 10  # more distinct cells like "1,5" are measurements, not lists of codes
_OTHER = {".": ",", ",": "."}


def decimal_mark(columns: Iterable[tuple[str, Iterable[Any]]]) -> str:
    """Tell from columns' distinct cells whether decimals follow a point or a comma."""
    sure: set[str] = set()
    unsure = measured_with_commas = None
    for name, cells in columns:
        texts = [cell for cell in cells if isinstance(cell, str) and not is_missing(cell)]
        texts = [text for text in texts if not is_censored(text)]
        marked = [
            (mark, text)
            for text in texts
            for mark in ".,"
            if mark in text and (_DECIMAL[mark].fullmatch(text) or _GROUPED[mark].fullmatch(text))
        ]
        if 2 * (len(marked) + sum(text.lstrip("+-").isdigit() for text in texts)) <= len(texts):
            continue  # words, of which a few look like numbers
        if sum(mark == "," for mark, _ in marked) > _MOST_CODES:
            measured_with_commas = name
        for mark, text in marked:
            if not _GROUPED[_OTHER[mark]].fullmatch(text):
                sure.add(mark)
            elif mark == ",":
                unsure = name, text
    if measured_with_commas and len(sure) > 1:
        raise InputError(
            f"column {measured_with_commas!r} has decimal commas, but the file has decimal points "
            "too; write them alike or, if the commas part codes, use --decimal ."
        )
    if unsure and not sure:
        raise InputError(
            f"column {unsure[0]!r} has {unsure[1]!r}, where the comma may mark decimals or "
            "thousands; say which with --decimal , or --decimal ."
        )
    return "," if sure == {","} else "."


@dataclass(frozen=True)
class Notation:
    """Reads a file's cells as numbers, leaving it to `rules` to say which are missing."""

    decimal: str = "."
    rules: ReadingRules = NO_RULES

    def with_point(self, cell: Any) -> Any:
        """Rewrite a number with a decimal comma, and leave anything else as it is."""
        if self.decimal == "," and isinstance(cell, str) and _DECIMAL[","].fullmatch(cell):
            return cell.replace(",", ".")
        return cell

    def bound(self, cell: str) -> str:
        """Rewrite a bound such as ">1.000", which means another thing outside this file."""
        is_ambiguous = self.decimal == "," and re.search(r"[.,]\d{3}(?!\d)", cell)
        return cell.translate(str.maketrans(_OTHER)) if is_ambiguous else cell

    def number(self, cell: Any) -> float | None:
        """Return a cell's number, NaN if it is missing, or None if it is anything else."""
        if self.rules.is_missing(cell):
            return math.nan
        if isinstance(cell, str):
            cell = cell.translate(_PLAIN_DIGITS)
            if _GROUPED[self.decimal].fullmatch(cell):
                cell = re.sub(rf"[^\d{self.decimal}+-]", "", cell)
        number = read_number(self.with_point(cell))
        if number in self.rules.missing_numbers:
            return math.nan
        return number if number is not None and math.isfinite(number) else None

    def quick_numbers(self, column: Any) -> Floats | None:
        """Convert a whole column in compiled code, or return None if a cell needs a closer look."""
        if isinstance(column, list):
            if not {float, int, type(None)}.issuperset(map(type, column)):
                return None
            try:
                numbers: Floats | None = np.array(column, np.float64)
            except OverflowError:
                return None
        elif is_text(column):
            numbers = self._parsed(column)
        elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            numbers = arrow_numbers(column.cast(pa.float64(), safe=False), np.float64, np.nan)
        else:
            return None
        if numbers is None or np.isinf(numbers).any():
            return None
        sentinels = list(self.rules.missing_numbers)
        return np.where(np.isin(numbers, sentinels), np.nan, numbers) if sentinels else numbers

    def _parsed(self, texts: Any) -> Floats | None:
        if self.decimal == ",":
            if self.rules.missing or pc.match_substring(texts, ".").true_count:
                texts = self._without_words(texts)
            if pc.match_substring(texts, ".").true_count:
                return None
            texts = pc.replace_substring(texts, ",", ".")
        numbers = cast_to_numbers(texts)
        if numbers is None and cast_to_numbers(self._without_words(texts[:50])) is not None:
            return cast_to_numbers(self._without_words(texts))
        return numbers

    def _without_words(self, texts: Any) -> Any:
        texts = pc.utf8_trim_whitespace(texts)
        words = "|".join(map(re.escape, [*MISSING_WORDS, *self.rules.missing_words]))
        missing = pc.match_substring_regex(texts, f"^(?:{words})$")
        return pc.if_else(missing, pa.nulls(len(texts), texts.type), texts)


def cast_to_numbers(texts: Any) -> Floats | None:
    try:
        if len(texts) > 1000:  # Arrow goes on to the end after a failure, slowly
            texts[:50].cast(pa.float64())
        return arrow_numbers(texts.cast(pa.float64()), np.float64, np.nan)
    except pa.ArrowInvalid:
        return None
