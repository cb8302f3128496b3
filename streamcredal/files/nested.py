"""Nested JSON records as a table, through paths that are given or that are found in a sample."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from streamcredal.errors import InputError
from streamcredal.files import headers
from streamcredal.files.json_records import JsonRecords
from streamcredal.files.options import FileOptions
from streamcredal.files.path_finding import find_paths, is_nested
from streamcredal.files.source import RawChunk, Source
from streamcredal.schema.paths import Paths

_SAMPLE_RECORDS = 10_000


def flattened(source: Source, options: FileOptions) -> Source:
    """Return the source as it is, unless it is JSON and there are paths to follow."""
    if not isinstance(source, JsonRecords):
        return source
    if options.find_paths:
        sample = list(islice(chain.from_iterable(source.records()), _SAMPLE_RECORDS))
        if any(is_nested(value) for record in sample for value in record.values()):
            return _Flattened(source, find_paths(sample, options))
    return _Flattened(source, options.paths) if options.paths else source


class _Flattened(Source):
    def __init__(self, source: JsonRecords, paths: Mapping[str, str]) -> None:
        self._source, self.paths, self._paths = source, paths, Paths(paths)
        self.names = list(next(self.chunks()))

    def chunks(self, only: str | None = None) -> Iterator[RawChunk]:
        paths = self._paths
        if only is not None:
            paths = Paths({only: self.paths[only]} if only in self.paths else {})
        before = 0
        for records in filter(None, self._source.records()):
            rows = [_row(paths, record, n) for n, record in enumerate(records, before + 1)]
            names = dict.fromkeys(chain(self.paths, *rows))
            headers.check_width(len(names))
            yield {name: [row.get(name) for row in rows] for name in names if only in (None, name)}
            before += len(rows)

    def with_written(self) -> Iterator[tuple[RawChunk, Any]]:
        tables = (table for _, table in self._source.with_written())
        return zip(self.chunks(), filter(len, tables), strict=True)


def _row(paths: Paths, record: dict[str, Any], number: int) -> dict[str, Any]:
    """A file may hold flat records too, whose fields need no path."""
    plain = {name: value for name, value in record.items() if not is_nested(value)}
    try:
        return plain | paths.found(record)
    except InputError as error:
        raise InputError(f"record {number}: {error}") from None
