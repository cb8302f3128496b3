"""Which rows belong together, such as a patient's visits or a site's patients."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from streamcredal.errors import InputError, check_rows
from streamcredal.schema.arrays import Ints
from streamcredal.schema.columns import Columns, cells_of, factors_of_objects
from streamcredal.schema.ids import are_visits, id_key, names_patients
from streamcredal.schema.rules import ReadingRules
from streamcredal.schema.values import plain

NO_GROUP = -1


class Grouping(NamedTuple):
    codes: Ints | None = None  # each row's group, or NO_GROUP
    column: Any = None  # the one that holds them, and so is no feature


def find_groups(X: Any, groups: Any, rules: ReadingRules, columns: Columns) -> Grouping:
    """Read groups given as a column's name or row by row. By default, repeated ids are groups."""
    if groups is None:
        return _repeated_ids(X, rules, [*columns.columns])
    column: Any
    if isinstance(groups, str | int):
        column, cells = groups, _column(X, groups)
        if cells is None:
            raise InputError(f"groups names {groups!r}, which is not a column")
    elif isinstance(groups, Iterable) and not isinstance(groups, Mapping | set | bytes):
        series = nw.from_native(groups, allow_series=True, pass_through=True)
        if isinstance(series, nw.DataFrame):
            raise InputError("groups must be one column, not a frame")
        column, cells = getattr(groups, "name", None), list(series)
    else:
        raise InputError("groups must be a column's name, or a list with each row's group")
    check_rows(columns.length, len(cells), "groups")
    return Grouping(_codes(cells, rules), column)


def _repeated_ids(X: Any, rules: ReadingRules, features: list[Any]) -> Grouping:
    """Try the columns that are named as patients' ids, and then the rows' own ids."""
    ids = (
        [name for name in features if str(name).casefold() == "id"]
        if rules.id is None
        else [rules.id]
    )
    for name in [*filter(names_patients, features), *ids]:
        if (cells := _column(X, name)) is None:
            continue
        codes = _codes(cells, rules)
        unnamed = codes == NO_GROUP
        groups, rows = len(np.unique(codes[~unnamed])), int((~unnamed).sum())
        if groups < rows if name == rules.id else are_visits(groups, rows):
            codes[unnamed] = codes.max() + 1 + np.arange(unnamed.sum())
            return Grouping(codes, name)
    return Grouping()


def _column(X: Any, name: Any) -> list[Any] | None:
    """Take a column as it was given: a long id would lose digits as a feature's float."""
    if isinstance(X, Columns):
        return cells_of(X.columns[name]) if name in X.columns else None
    if isinstance(X, list):
        return [x.get(name) for x in X] if any(name in x for x in X) else None
    frame = nw.from_native(X, eager_only=True)
    return frame.get_column(name).to_list() if name in frame.columns else None


def _codes(cells: list[Any], rules: ReadingRules) -> Ints:
    distinct = factors_of_objects("groups", cells)
    known: dict[str | None, int] = {None: NO_GROUP}
    codes = [known.setdefault(_key(plain(cell), rules), len(known)) for cell in distinct.values]
    return np.array(codes, np.int64).take(distinct.indices)


def _key(cell: Any, rules: ReadingRules) -> str | None:
    if rules.is_missing(cell):
        return None
    return id_key(cell if type(cell) in (int, float) else str(cell))
