"""The types of the columns that are written out, and turning one into another.

Besides Arrow's own, there are two. *Untyped* text comes from a format that does not say whether
`12` is a number. `JSON` holds what no other type can, such as "?" among numbers.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamcredal.schema.arrays import Bools
from streamcredal.schema.ids import EXACT_FLOATS

JSON = pa.json_()
PERCENT = {b"streamcredal": b"percent"}  # a field's metadata, to have it shown so
_UNTYPED = {b"streamcredal": b"untyped"}
_encoder = msgspec.json.Encoder(enc_hook=str)


def untyped_field(name: str) -> Any:
    return pa.field(name, pa.string(), metadata=_UNTYPED)


def untyped_table(names: Sequence[str], columns: Sequence[Any]) -> Any:
    return pa.Table.from_arrays(columns, schema=pa.schema(map(untyped_field, names)))


def is_untyped(field: Any) -> bool:
    return bool(field.metadata == _UNTYPED)


def number_column(numbers: NDArray[Any], nulls: Bools | None = None) -> Any:
    """Wrap numbers for Arrow. Like `text_column`, it spares `pa.array`'s 0.3 s import of pandas."""
    buffers = [_validity(nulls), pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def text_column(texts: Iterable[str | None]) -> Any:
    return _utf8_column([None if text is None else text.encode() for text in texts])


def json_column(values: Sequence[Any]) -> Any:
    texts = [None if value is None else _encoder.encode(value) for value in values]
    return pa.ExtensionArray.from_storage(JSON, _utf8_column(texts))


def _utf8_column(cells: list[bytes | None]) -> Any:
    nulls = np.array([cell is None for cell in cells], np.bool_)
    texts = [cell or b"" for cell in cells]
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    buffers = [_validity(nulls), pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(pa.string())


def _validity(nulls: Bools | None) -> Any:
    return None if nulls is None else pa.py_buffer(np.packbits(~nulls, bitorder="little"))


def from_json_values(values: Sequence[Any]) -> Any:
    """Return decoded JSON as a column of the one type that holds it exactly."""
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float}:
        exact = all(abs(value) < EXACT_FLOATS for value in values if type(value) is int)
    else:
        exact = types in ({str}, {bool})
    return pa.array(values) if exact else json_column(values)


def has_long_wholes(column: Any) -> bool:
    """Say whether a float would round any of a column's whole numbers."""
    return any(abs(end or 0) >= EXACT_FLOATS for end in pc.min_max(column).as_py().values())


def in_one_piece(column: Any) -> Any:
    """Return a table's column as an array. `combine_chunks` would copy even a single piece."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def without_dictionary(column: Any) -> Any:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def as_text(column: Any) -> Any:
    """Write any column as text: nested values as JSON, and bytes in base 64."""
    column = without_dictionary(column)
    kind = column.type
    if kind == JSON:
        cells = column.to_pylist()
        texts = [msgspec.json.decode(c) if c and c.startswith('"') else c for c in cells]
        return text_column(texts)
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+($|[Z+-])", r"\1")
    if pa.types.is_duration(kind) or isinstance(kind, pa.BaseExtensionType):
        return text_column(c if c is None else str(c) for c in column.to_pylist())
    if pa.types.is_nested(kind) or "binary" in str(kind):
        return as_text(json_column(column.to_pylist()))
    return column.cast(pa.string())


def is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def as_json(array: Any) -> Any:
    """Write each cell as JSON, leaving nulls as they are. An infinity becomes text."""
    array = without_dictionary(array)
    kind = array.type
    if pa.types.is_floating(kind) and not pc.all(pc.is_finite(array), min_count=0).as_py():
        texts = pc.if_else(pc.is_nan(array), None, array.cast(pa.string()))
        return pc.if_else(pc.is_inf(array), as_json(texts), texts)
    if kind == JSON:  # Parquet's own may be laid out over several lines
        return pc.replace_substring(pc.replace_substring(array.storage, "\n", " "), "\r", " ")
    if is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        return array.cast(pa.string())
    if pa.types.is_nested(kind):
        return json_column(array.to_pylist()).storage
    coded = as_text(array).dictionary_encode()
    return json_column(coded.dictionary.to_pylist()).storage.take(coded.indices)
