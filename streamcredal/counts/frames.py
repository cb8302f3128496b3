"""Coding a whole frame at once, by the same rule as single records."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from streamcredal.counts.counts import Counts
from streamcredal.counts.declarations import Growth
from streamcredal.counts.repeats import times_of_rows
from streamcredal.errors import MAX_CLASSES, MAX_MODEL_BYTES, InputError, LimitError, check_rows
from streamcredal.kernels.coding import SMALL_WHOLES, index_small_wholes, look_up
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Bools, Floats, Ints
from streamcredal.schema.columns import (
    Column,
    Columns,
    Factors,
    arrow_factors,
    cells_of,
    factors_of_objects,
)
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.values import Record, not_finite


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


def labels_of(y: Any) -> Factors:
    if isinstance(y, str | bytes | Mapping) or not isinstance(y, Iterable):
        raise InputError(f"y must be a list, an array or a series, not a {type(y).__name__}")
    labels = factors_of("y", y)
    if len(labels.values) > 2 * MAX_CLASSES:  # some may be other spellings, or missing
        raise LimitError(f"there are more than {MAX_CLASSES:,} classes, the limit")
    return labels


def are_records(X: Any) -> bool:
    return isinstance(X, list) and all(isinstance(x, Mapping) for x in X)


def given_values(counts: Counts, X: Sequence[Record]) -> dict[Hashable, dict[int, Any]]:
    """Return each feature's values, by the rows that have its key."""
    columns: defaultdict[Hashable, dict[int, Any]] = defaultdict(dict)
    for i, x in enumerate(X):
        for name, value in x.items():
            columns[name][i] = value
    return {name: cells for name, cells in columns.items() if name not in counts.rules.not_features}


def _filled(counts: Counts, X: Sequence[Record]) -> Iterator[tuple[Hashable, Column]]:
    """Make columns of dictionaries, with zeros where a number's key is absent."""
    columns = given_values(counts, X)
    if 8 * len(X) * max(len(columns), len(counts.positions)) > MAX_MODEL_BYTES:
        raise LimitError(
            f'with absent="zero", these {len(X):,} records are too many to answer at once; '
            "give fewer at a time, or use `predict_set_one`"
        )
    for name, cells in columns.items():
        growth = Growth()
        counts.plan_values(growth, name, cells.values())
        if counts.is_nominal(name) or growth.features.get(name) is not None:
            yield name, factors_of(name, [cells.get(i) for i in range(len(X))])
        else:
            numbers = np.zeros(len(X))
            numbers[list(cells)] = [counts.number(name, value) for value in cells.values()]
            yield name, numbers


def columns_of(counts: Counts, X: Any) -> Columns:
    """Take the features out of a pandas, polars or pyarrow frame, or a list of dictionaries."""
    if isinstance(X, Columns):
        columns = {
            name: factors_of(name, column) if counts.is_nominal(name) else column
            for name, column in X.columns.items()
            if name not in counts.rules.not_features
        }
        return Columns(columns, X.length)
    if are_records(X) and counts.declarations.absent_is_zero:
        return Columns(dict(_filled(counts, X)), len(X))
    if are_records(X):
        fields = dict.fromkeys(name for x in X for name in x)
        names = [name for name in fields if name not in counts.rules.not_features]
        counts.check_width(len(names))
        return Columns({name: factors_of(name, [x.get(name) for x in X]) for name in names}, len(X))
    try:
        frame = nw.from_native(X, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a data frame or a list of dictionaries: {error}") from None
    counts.check_width(len(frame.columns))
    return Columns(dict(_split(counts, frame)), len(frame))


def _split(counts: Counts, frame: nw.DataFrame[Any]) -> Iterator[tuple[Hashable, Column]]:
    numbers = _pandas_numbers(frame.to_native()) if frame.implementation.is_pandas_like() else {}
    for name in frame.columns:
        if name in counts.rules.not_features:
            continue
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


def encode_frame(counts: Counts, X: Any, y: Any = None, *, all_labelled: bool = False) -> Batch:
    """Code a frame, making room for what its labelled rows add; or raise and change nothing."""
    columns, length = columns_of(counts, X)
    targets = Factors([], np.full(length, -1)) if y is None else labels_of(y)
    labelled = labelled_rows(counts, targets, length, all_labelled)
    growth = _plan(counts, columns, None if labelled.all() else labelled)
    growth.classes = counts.labels.new_classes(targets.values)

    # All that can be refused is met before the counts grow.
    kinds = dict(zip(counts.positions, counts.vocabularies, strict=True)) | growth.features
    rows, nominal = np.empty((len(kinds), length)), []
    for row, (name, vocabulary) in zip(rows, kinds.items(), strict=True):
        column = columns.get(name)
        if column is None:
            row[:] = counts.absent_number(name) if vocabulary is None else np.nan
        elif not isinstance(column, Factors):
            row[:] = _readings(counts, name, column)
        elif vocabulary is None:
            _spread([counts.number(name, value) for value in column.values], column, row)
        else:
            for value in column.values:
                vocabulary.code(value)
            nominal.append((vocabulary, column, row))
    if labelled.any():
        numeric = {name: rows[f] for f, name in enumerate(kinds) if kinds[name] is None}
        counts.plan_cells(growth, numeric)
        counts.grow(growth)

    for vocabulary, column, row in nominal:
        _spread([vocabulary.code(value) for value in column.values], column, row)
    codes = [counts.labels.code(value) for value in targets.values]
    return Batch(rows, np.array([*codes, NO_LABEL], np.int64)[targets.indices])


def encode_weighted(counts: Counts, X: Any, y: Any, w: Any) -> tuple[Batch, Ints]:
    """Code the rows that have some weight, as if the others were not there. Return theirs too."""
    columns, targets = columns_of(counts, X), labels_of(y)
    times = times_of_rows(w, columns.length)
    labelled_rows(counts, targets, columns.length, required=times > 0)
    if not times.all():
        kept = np.flatnonzero(times)
        taken = {name: _only(name, column, kept) for name, column in columns.columns.items()}
        columns, targets = Columns(taken, len(kept)), _only("y", targets, kept)
    return encode_frame(counts, columns, targets), times[times > 0]


def _only(name: Hashable, column: Any, rows: Ints) -> Any:
    """Take some rows of a column, leaving no trace of the values in the others."""
    part = column.take(rows)
    return factors_of_objects(name, cells_of(part)) if isinstance(part, Factors) else part


def labelled_rows(counts: Counts, targets: Factors, length: int, required: bool | Bools) -> Bools:
    check_rows(length, len(targets.indices))
    given = [counts.labels.code(value) != NO_LABEL for value in targets.values]
    labelled: Bools = np.array([*given, False])[targets.indices]
    if (lacking := required & ~labelled).any():
        raise InputError(f"the label is missing in row {lacking.argmax()} (counted from 0)")
    return labelled


def _spread(codes: list[float], column: Factors, row: Floats) -> None:
    look_up(np.array([*codes, np.nan]), _read_only(column.indices, np.int32), row)


def _readings(counts: Counts, name: Hashable, numbers: Floats) -> Floats:
    """Return a column of numbers with NaN for those that mark a missing value."""
    if marks := counts.rules.missing_numbers:
        numbers = np.where(np.isin(numbers, list(marks)), np.nan, numbers)
    if np.count_nonzero(np.isinf(numbers)):  # on a short column, far quicker than `any`
        raise not_finite(name)
    return numbers


def _plan(counts: Counts, columns: Mapping[Hashable, Column], labelled: Bools | None) -> Growth:
    growth = Growth()
    for name, column in columns.items() if labelled is None or labelled.any() else ():
        if isinstance(column, Factors):
            counts.plan_values(growth, name, column.used(labelled))
        elif name not in counts.positions:
            numbers = _readings(counts, name, column)
            gaps = np.isnan(numbers if labelled is None else numbers[labelled])
            has_values = np.count_nonzero(gaps) < len(gaps)
            if counts.declarations.absent_is_zero or has_values:  # or gaps would become zeros
                growth.features[name] = None
    return growth
