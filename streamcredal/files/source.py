"""What the reader of each format gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from streamcredal.files.cell_types import untyped_table

RawChunk = dict[str, Any]  # each column's cells, as an Arrow array or a list
Kind = Literal["numeric", "nominal", "text"]


class Source(ABC):
    names: list[str]  # as in the header, so a name may be repeated
    paths: Mapping[str, str] = {}  # of the columns that come from within nested records

    has_spacing_rows = False  # whether a blank row may be only layout
    totals = 0  # how many rows at its foot only sum up the others, once it has been read
    sheet: str | None = None  # the one that is read, if there are several

    @abstractmethod
    def chunks(self, only: str | None = None) -> Iterator[RawChunk]:
        """Read from the start. `only` spares the other columns."""

    def with_written(self) -> Iterator[tuple[RawChunk, Any]]:
        """Give each of `chunks` with its rows as written: an Arrow table, with its own headers."""
        for raw in self.chunks():
            yield raw, untyped_table(list(raw), list(raw.values()))

    def declared_kind(self, name: str) -> Kind | None:
        """Return what the file itself says that a column holds."""
        return None

    def declared_values(self, name: str) -> list[Any]:
        """Return all the values that the file allows a column, if it lists them."""
        return []
