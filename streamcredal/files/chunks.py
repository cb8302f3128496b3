"""Chunks of clean records, and joining and reordering them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from streamcredal.errors import InputError
from streamcredal.files.raw_columns import distinct_cells, take_rows
from streamcredal.schema.arrays import Bools, Ints
from streamcredal.schema.columns import Column, Columns, Factors, cells_of
from streamcredal.schema.ids import id_key

_SHUFFLED_ROWS = 50_000
_ROUNDED = re.compile(r"[1-9](?:\.[0-9]+)?[eE]\+[0-9]{2}")  # as a spreadsheet shows a long number


class Chunk(NamedTuple):
    features: Columns
    labels: Factors
    id_cells: Any  # the raw column, which few commands need to read; or None
    rows: Ints  # each record's place in the file, from 0
    bounds: Mapping[Any, Factors] = {}  # the cells such as "<5", which are coded among the features

    @property
    def censored(self) -> dict[Any, Bools]:
        """The rows that have a bound, for each numeric feature that has any."""
        return {name: cells.indices >= 0 for name, cells in self.bounds.items()}

    def take(self, rows: Ints) -> "Chunk":
        ids = None if self.id_cells is None else take_rows(self.id_cells, rows)
        bounds = {name: cells.take(rows) for name, cells in self.bounds.items()}
        return Chunk(self.features.take(rows), self.labels.take(rows), ids, self.rows[rows], bounds)

    def feature_cells(self) -> dict[Any, list[Any]]:
        """Return each feature row by row, with the bounds that stand for numbers."""
        columns = {name: cells_of(column) for name, column in self.features.columns.items()}
        for name, bounds in self.bounds.items():
            pairs = zip(cells_of(bounds), columns[name], strict=True)
            columns[name] = [bound or number for bound, number in pairs]
        return columns

    def records(self) -> Iterator[dict[Any, Any]]:
        columns = self.feature_cells()
        for row in range(self.features.length):
            yield {name: cells[row] for name, cells in columns.items()}

    def ids(self, prefix: str = "") -> list[Any]:
        """Return each record's id or, where it has none, its row number from 1."""
        numbers = (self.rows + 1).tolist()
        ids = [f"{prefix}{number}" for number in numbers] if prefix else numbers
        if self.id_cells is None:
            return ids
        cells = distinct_cells("id", self.id_cells)
        distinct = []
        for index, cell in enumerate(cells.values):
            try:
                distinct.append(_id_of(cell))
            except InputError as error:
                row = numbers[int((cells.indices == index).argmax())]
                error.args = (f"data row {row}: {error}",)
                raise
        given = cells_of(Factors(distinct, cells.indices))
        return [number if id is None else id for id, number in zip(given, ids, strict=True)]


def _id_of(cell: Any) -> Any:
    """Return an id as it is compared, but as a number if the file has it so; or None."""
    if isinstance(cell, str) and _ROUNDED.fullmatch(cell):
        raise InputError(
            "the id has been written as a float, which has lost its last digits; "
            "save the ids as text"
        )
    if isinstance(cell, str | Decimal):
        return id_key(str(cell))
    if isinstance(cell, float):
        if id_key(cell) is None:
            return None
        return int(cell) if cell.is_integer() else cell
    return cell


def _id_cells(chunk: Chunk) -> list[Any]:
    if chunk.id_cells is None:
        return [None] * chunk.features.length
    return cells_of(distinct_cells("id", chunk.id_cells))


def _joined_column(parts: Sequence[Column | None], lengths: Sequence[int]) -> Column:
    pairs = list(zip(parts, lengths, strict=True))
    if not any(isinstance(part, Factors) for part in parts):
        return np.concatenate([np.full(n, np.nan) if part is None else part for part, n in pairs])
    return _joined_factors(parts, lengths)


def _joined_factors(parts: Sequence[Column | None], lengths: Sequence[int]) -> Factors:
    codes: dict[Any, int] = {}
    indices = []
    for part, length in zip(parts, lengths, strict=True):
        if isinstance(part, Factors):
            known = [codes.setdefault(value, len(codes)) for value in part.values]
            indices.append(np.array([*known, -1], np.int32)[part.indices])
        else:
            indices.append(np.full(length, -1, np.int32))
    return Factors(list(codes), np.concatenate(indices))


def joined(chunks: Sequence[Chunk]) -> Chunk:
    lengths = [chunk.features.length for chunk in chunks]
    names = dict.fromkeys(name for chunk in chunks for name in chunk.features.columns)
    columns = {
        name: _joined_column([chunk.features.columns.get(name) for chunk in chunks], lengths)
        for name in names
    }
    labels = _joined_factors([chunk.labels for chunk in chunks], lengths)
    bounds = {
        name: _joined_factors([chunk.bounds.get(name) for chunk in chunks], lengths)
        for name in names
        if any(name in chunk.bounds for chunk in chunks)
    }
    has_ids = any(chunk.id_cells is not None for chunk in chunks)
    ids = [cell for chunk in chunks for cell in _id_cells(chunk)] if has_ids else None
    return Chunk(Columns(columns, sum(lengths)), labels, ids, np.arange(sum(lengths)), bounds)


def shuffled(whole: Chunk, seed: int) -> Iterator[Chunk]:
    """Give the records of a joined chunk in a random order."""
    order = np.random.default_rng(seed).permutation(whole.features.length)
    for start in range(0, len(order), _SHUFFLED_ROWS):
        yield whole.take(order[start : start + _SHUFFLED_ROWS])
