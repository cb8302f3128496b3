"""Parquet files."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamcredal.errors import MAX_VALUES
from streamcredal.files import headers
from streamcredal.files.limits import MIB, check_expansion, chunk_rows
from streamcredal.files.raw_columns import distinct_cells, is_text
from streamcredal.files.source import Kind, RawChunk, Source
from streamcredal.files.text import Opener

_CHUNK_BYTES = 64 * MIB
_REMEDY = "if it is sound, save it as CSV"


class Parquet(Source):
    def __init__(self, opener: Opener, stored_bytes: int) -> None:
        self._opener, self._stored_bytes = opener, stored_bytes
        with self._open([]) as file:
            schema, metadata = file.schema_arrow, file.metadata
        self._schema = schema
        fields = [field for field in schema if not field.name.startswith("__index_level_")]
        self.names = headers.column_names([field.name for field in fields])
        self._stored = {name: field.name for name, field in zip(self.names, fields, strict=True)}
        # Parquet keeps only categories of text as such. pandas notes the others beside the schema.
        self._categories = {field.name for field in fields if pa.types.is_dictionary(field.type)}
        self._categories |= {
            column.get("field_name")
            for column in (schema.pandas_metadata or {}).get("columns", [])
            if column.get("pandas_type") == "categorical"
        }
        parts = [
            metadata.row_group(group).column(column)
            for group in range(metadata.num_row_groups)
            for column in range(metadata.num_columns)
        ]
        unpacked = sum(max(part.total_uncompressed_size, part.num_values) for part in parts)
        check_expansion(stored_bytes, unpacked, _REMEDY)
        fitting_rows = _CHUNK_BYTES * metadata.num_rows // max(unpacked, 1)
        self._chunk_rows = max(min(chunk_rows(len(self.names)), fitting_rows), 1)
        # One long text may stand for every row, so such a column is measured before it is expanded.
        spelt_out = {part.path_in_schema for part in parts if not part.has_dictionary_page}
        worst_case = Counter[str]()
        for part in parts:
            worst_case[part.path_in_schema] += part.total_uncompressed_size * part.num_values
        self._coded = [
            field.name
            for field in fields
            if (is_text(field) or pa.types.is_binary(field.type))
            and field.name not in spelt_out
            and worst_case[field.name] > _CHUNK_BYTES
        ]

    def _open(self, coded: list[str]) -> Any:
        import pyarrow.parquet  # noqa: PLC0415 (slow to import)

        return pyarrow.parquet.ParquetFile(self._opener(), read_dictionary=coded)

    def declared_kind(self, name: str) -> Kind | None:
        return "nominal" if self._stored[name] in self._categories else None

    def declared_values(self, name: str) -> list[Any]:
        if self._stored[name] not in self._categories:
            return []
        values: dict[Any, None] = {}
        for chunk in self.chunks(only=name):  # each row group lists its own
            column = getattr(chunk[name], "dictionary", chunk[name])
            values |= dict.fromkeys(distinct_cells(name, column).values)
            if len(values) > MAX_VALUES:  # as after a filter; those that occur may be few
                return []
        return list(values)

    def chunks(self, only: str | None = None) -> Iterator[RawChunk]:
        wanted = [stored for name, stored in self._stored.items() if only in (None, name)]
        with self._open(self._coded) as file:
            yield from map(self._raw, file.iter_batches(self._chunk_rows, columns=wanted))

    def with_written(self) -> Iterator[tuple[RawChunk, Any]]:
        with self._open(self._coded) as file:
            for batch in file.iter_batches(self._chunk_rows):
                coded = [c for c in batch.columns if pa.types.is_dictionary(c.type)]
                check_expansion(self._stored_bytes, sum(map(_expanded_bytes, coded)), _REMEDY)
                yield self._raw(batch), pa.Table.from_arrays(batch.columns, schema=self._schema)

    def _raw(self, batch: Any) -> RawChunk:
        names = {stored: name for name, stored in self._stored.items()}
        return {
            names[stored]: self._expanded(column) if stored in self._coded else column
            for stored, column in zip(batch.schema.names, batch.columns, strict=True)
            if stored in names
        }

    def _expanded(self, column: Any) -> Any:
        if not pa.types.is_dictionary(column.type):  # another column of the same name
            return column
        if 10 * len(column.dictionary) < len(column):  # few values are quicker to read as they are
            return column
        size = _expanded_bytes(column)
        return column.dictionary_decode() if size * len(self._coded) <= _CHUNK_BYTES else column


def _expanded_bytes(column: Any) -> int:
    if not is_text(column.dictionary) and not pa.types.is_binary(column.type.value_type):
        return 0
    return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
