"""Coding a whole frame at once, by the same rule as single records."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from streamcredal.counts import layout
from streamcredal.counts.counts import Counts, Growth
from streamcredal.errors import MAX_CLASSES, MAX_FEATURES, InputError, LimitError
from streamcredal.kernels.coding import SMALL_WHOLES, index_small_wholes, look_up
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Bools, Floats, Ints
from streamcredal.schema.columns import Column, Columns, Factors, arrow_factors, factors_of_objects
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.values import is_missing, not_finite, numeric_value


def take(batch: Batch, records: Ints) -> Batch:
    return Batch(batch.rows.take(records, axis=1), batch.labels[records])


def factors_of(name: Hashable, column: Any) -> Factors:
    """Split a series, an array or a list into its distinct values, in order of appearance."""
    if isinstance(column, Factors):
        return column
    series = nw.from_native(column, allow_series=True, pass_through=True)
    if not isinstance(series, nw.Series):
        if not isinstance(column, np.ndarray):
            return factors_of_objects(name, column)
        numbers = column.ndim == 1 and column.dtype.kind in "biuf"
        factors = _small_whole_factors(column, column.dtype.type) if numbers else None
        return factors or factors_of_objects(name, column.tolist())
    if _holds_numbers(series):
        dtype = float if series.dtype.is_float() else int
        if factors := _small_whole_factors(_numbers(series), dtype):
            return factors
    if series.dtype.is_nested() or series.dtype == nw.Object:
        return factors_of_objects(name, series.to_list())
    if series.implementation.is_pandas_like():
        try:
            indices, values = series.to_native().factorize()
        except TypeError:
            return factors_of_objects(name, series.to_list())
        return Factors(values.tolist(), indices)
    return arrow_factors(series.to_arrow())


def columns_of(counts: Counts, X: Any) -> Columns:
    """Take apart a pandas, polars or pyarrow frame, or a list of dictionaries."""
    if isinstance(X, Columns):
        coded = {n: factors_of(n, c) for n, c in X.columns.items() if counts.is_nominal(n)}
        return Columns({**X.columns, **coded}, X.length)
    if isinstance(X, list) and all(isinstance(x, Mapping) for x in X):
        names = dict.fromkeys(name for x in X for name in x)
        _check_width(len(names))
        return Columns({name: factors_of(name, [x.get(name) for x in X]) for name in names}, len(X))
    try:
        frame = nw.from_native(X, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a data frame or a list of dictionaries: {error}") from None
    _check_width(len(frame.columns))
    return Columns(dict(_split(counts, frame)), len(frame))


def _split(counts: Counts, frame: nw.DataFrame[Any]) -> Iterator[tuple[Hashable, Column]]:
    numbers = _pandas_numbers(frame.to_native()) if frame.implementation.is_pandas_like() else {}
    for name in frame.columns:
        column: Column | None = numbers.get(name)
        if name in numbers and counts.is_nominal(name):
            column = _small_whole_factors(numbers[name], int)
        if column is None:
            series = frame.get_column(name)
            numeric = not counts.is_nominal(name) and _holds_numbers(series)
            column = _numbers(series) if numeric else factors_of(name, series)
        yield name, column


def _pandas_numbers(frame: Any) -> dict[Hashable, Floats]:
    """Take all the numeric columns at once: pandas spends 0.1 ms on each one taken alone."""
    numeric = [dtype.kind in "iuf" for dtype in frame.dtypes.tolist()]
    block = (frame if all(numeric) else frame.loc[:, numeric]).to_numpy(np.float64, na_value=np.nan)
    return dict(zip(compress(frame.columns, numeric), block.T, strict=True))


def _holds_numbers(series: nw.Series[Any]) -> bool:
    return series.dtype.is_float() or series.dtype.is_integer()


def _numbers(series: nw.Series[Any]) -> Floats:
    if series.implementation.is_pandas_like():
        return np.asarray(series.to_native().to_numpy(np.float64, na_value=np.nan))
    return series.to_numpy().astype(np.float64, copy=False)


def _read_only(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """Give numba one type of array to compile for, whatever the frame holds."""
    view: NDArray[Any] = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def _small_whole_factors(numbers: NDArray[Any], dtype: type) -> Factors | None:
    """Split a column of codes such as 0 to 4 several times faster than hashing would."""
    indices, values = np.empty(len(numbers), np.int32), np.empty(SMALL_WHOLES, np.int64)
    found = index_small_wholes(_read_only(numbers, np.float64), indices, values)
    return None if found < 0 else Factors(values[:found].astype(dtype).tolist(), indices)


def _check_width(features: int) -> None:
    if features > MAX_FEATURES:
        raise LimitError(f"there are more than {MAX_FEATURES:,} features, the limit")


def encode_frame(counts: Counts, X: Any, y: Any = None, *, all_labelled: bool = False) -> Batch:
    """Code a frame, making room for what its labelled rows add; or raise and change nothing."""
    columns, length = columns_of(counts, X)
    labels = np.full(length, NO_LABEL, np.int64)
    if y is not None:
        targets = factors_of("y", y)
        if len(targets.indices) != length:
            raise InputError(f"X has {length:,} rows, but y has {len(targets.indices):,}")
        if len(targets.values) > 2 * MAX_CLASSES:
            raise LimitError(f"there are more than {MAX_CLASSES:,} classes, the limit")
        given = [value in counts.class_codes or not is_missing(value) for value in targets.values]
        labelled = np.array([*given, False])[targets.indices]
        if all_labelled and not labelled.all():
            raise InputError(f"the label is missing in row {labelled.argmin()} (counted from 0)")
        growth = _plan(counts, columns, None if labelled.all() else labelled)
        counts.plan_classes(growth, compress(targets.values, given))
        growth.cells = _cells_needed(counts, growth, columns, length)
        counts.grow(growth)
        codes = [counts.class_codes.get(value, NO_LABEL) for value in targets.values]
        labels = np.array([*codes, NO_LABEL], np.int64)[targets.indices]
    rows = np.empty((len(counts.positions), length))
    for (name, f), vocabulary in zip(counts.positions.items(), counts.vocabularies, strict=True):
        column = columns.get(name)
        if isinstance(column, Factors):
            lookup = [
                numeric_value(name, value) if vocabulary is None else vocabulary.code(value)
                for value in column.values
            ]
            look_up(np.array([*lookup, np.nan]), _read_only(column.indices, np.int32), rows[f])
        elif column is not None:
            rows[f] = _finite(name, column)
        else:
            rows[f] = np.nan
    return Batch(rows, labels)


def _finite(name: Hashable, numbers: Floats) -> Floats:
    if np.isinf(numbers).any():
        raise not_finite(name)
    return numbers


def _plan(counts: Counts, columns: Mapping[Hashable, Column], labelled: Bools | None) -> Growth:
    growth = Growth()
    for name, column in columns.items():
        if isinstance(column, Factors):
            counts.plan_values(growth, name, column.used(labelled))
        elif name not in counts.positions:
            learnt = _finite(name, column) if labelled is None else _finite(name, column)[labelled]
            if not np.isnan(learnt).all():
                growth.features[name] = None
    return growth


def _cells_needed(
    counts: Counts, growth: Growth, columns: Mapping[Hashable, Column], length: int
) -> int:
    """Size the cells now, and tightly if memory is short: a batch must not fail halfway."""
    kinds = dict(zip(counts.positions, counts.vocabularies, strict=True)) | growth.features
    numeric = [name for name, vocabulary in kinds.items() if vocabulary is None]
    capacity = layout.capacity_for(counts.table, counts.most_cells + length)
    slots = len(counts.table.counts) + sum(map(len, growth.values.values()))
    classes = len(counts.classes) + len(growth.classes)
    if layout.fits(classes, len(kinds), 2 * slots, 2 * len(numeric), capacity):
        return counts.most_cells + length if numeric else 0
    present = (columns[name] for name in numeric if name in columns)
    distinct = (len(c.values if isinstance(c, Factors) else np.unique(c)) for c in present)
    return counts.most_cells + max(distinct, default=0)
