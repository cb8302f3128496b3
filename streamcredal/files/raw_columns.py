"""Columns as a reader gives them, which are Arrow arrays or lists."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamcredal.errors import InputError
from streamcredal.files.cell_types import number_column
from streamcredal.files.source import RawChunk
from streamcredal.schema.arrays import Bools, Ints
from streamcredal.schema.columns import Factors, arrow_factors, arrow_numbers, factors_of_objects
from streamcredal.schema.values import tidy


def is_text(column: Any) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def distinct_cells(name: str, column: Any) -> Factors:
    """Split a raw column into its distinct cells, with text trimmed."""
    if isinstance(column, list):
        factors = factors_of_objects(name, column)
    elif pa.types.is_nested(column.type):  # refused at its first value, before more are converted
        factors = factors_of_objects(name, column.drop_null()[:1].to_pylist() or column.to_pylist())
    else:
        factors = arrow_factors(
            column.cast(pa.string()) if pa.types.is_temporal(column.type) else column
        )
    return factors._replace(values=[_trimmed(value) for value in factors.values])


def _trimmed(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = tidy(cell)
    # Arrow keeps the quotes of a cell that has a space before them.
    if cell[:1].isspace() and len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return tidy(text[1:-1])
    return text


def rows_by_value(cells: Factors) -> list[int]:
    """Return how many rows have each distinct value."""
    counts: list[int] = np.bincount(cells.indices + 1, minlength=len(cells.values) + 1).tolist()
    return counts[1:]


def cell_error(name: str, cells: Factors, index: int, before: int, problem: str) -> InputError:
    row = before + 1 + int((cells.indices == index).argmax())
    return InputError(f"column {name!r}, data row {row}: {cells.values[index]!r:.60} {problem}")


def length_of(raw: RawChunk) -> int:
    return len(next(iter(raw.values()), ()))


def take_rows(column: Any, rows: Ints) -> Any:
    if isinstance(column, list):
        return [column[row] for row in rows.tolist()]
    return column.take(number_column(rows))


def blank_rows(columns: Iterable[Any], length: int) -> Bools:
    blank = np.ones(length, np.bool_)
    for column in columns:
        if not blank.any():
            break
        blank &= _blank_cells(column)
    return blank


def without_blank_rows(chunks: Iterable[RawChunk]) -> Iterator[RawChunk]:
    for raw in filter(length_of, chunks):
        blank = blank_rows(raw.values(), length_of(raw))
        if not blank.any():
            yield raw
        elif not blank.all():
            kept = np.flatnonzero(~blank)
            yield {name: take_rows(column, kept) for name, column in raw.items()}


def _blank_cells(column: Any) -> Any:
    if isinstance(column, list):
        return np.array(
            [cell is None or (isinstance(cell, str) and not cell.strip()) for cell in column]
        )
    if pa.types.is_dictionary(column.type):
        blank = np.append(_blank_cells(column.dictionary), True)
        return blank[arrow_numbers(column.indices.cast(pa.int32()), np.int32, -1)]
    if is_text(column):
        lengths = pc.binary_length(pc.utf8_trim_whitespace(column)).cast(pa.int64())
        return arrow_numbers(lengths, np.int64, 0) == 0
    return arrow_numbers(column.is_null().cast(pa.int8()), np.int8, 0) == 1
