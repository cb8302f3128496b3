"""Scoring new patients: the columns that a model adds to their table."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from itertools import compress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from streamcredal.classifiers.interface import NO_TEST, Advice, Model
from streamcredal.errors import InputError
from streamcredal.evaluate.runs import Run, require_counting
from streamcredal.files import cell_types, headers
from streamcredal.files.cell_types import number_column, text_column
from streamcredal.files.chunks import Chunk
from streamcredal.files.limits import chunk_rows
from streamcredal.schema.arrays import Bools, Ints
from streamcredal.schema.columns import Columns, Factors
from streamcredal.wording import listed_names

_EXPLAINED_ROWS = 1000


def require_explanations(model: Model) -> None:
    if not model.explains:
        raise InputError(f"only the credal classifiers give explanations, and this is {model.kind}")


def check_model(model: Model, explain: bool) -> None:
    require_counting(model)
    if not (model.features and model.labels):
        raise InputError("the model has learnt nothing yet")
    if explain:
        require_explanations(model)


class Scorer:
    """Works out the added columns, for a frame and for a file alike.

    Parameters
    ----------
    model, costs, explain
        As for `score`.
    nests
        Give the set as a list and the explanation as JSON, rather than both as text.
    """

    def __init__(
        self,
        model: Model,
        costs: Mapping[Any, float] | None = None,
        explain: bool = False,
        nests: bool = False,
    ) -> None:
        self.model, self._costs, self._explain, self._nests = model, costs, explain, nests
        self.names = [
            *("set", "set_size", "best", "reason", "next_test", "next_test_chance"),
            *(f"{stem}_{c}" for c in model.labels for stem in ("probability", "lower", "upper")),
            *(["explanation"] if explain else []),
        ]
        self.rows_at_a_time = _EXPLAINED_ROWS if explain else chunk_rows(len(model.labels))

    def twin(self) -> "Scorer":
        return Scorer(self.model.copy(), self._costs, self._explain, self._nests)

    def names_beside(self, own: Iterable[Any]) -> list[str]:
        """Return the added columns' names, with a number after any that the table has already."""
        return list(headers.unused_names(self.names, map(str, own)))

    def advise(self, chunk: Chunk) -> Advice:
        return self.model.advise(self.model.encode(chunk.features), self._costs)

    def columns(self, chunk: Chunk, advice: Advice) -> list[Any]:
        """Return an Arrow array for each of `names`."""
        answers = advice.answers
        figures = answers.probabilities, advice.lower, advice.upper
        columns = [
            self._sets(answers.classes, answers.sets),
            number_column(Run.of(answers).sizes),
            _spread(_labels(answers.classes), answers.best),
            _spread(text_column(advice.reasons.values), advice.reasons.indices),
            _spread(text_column(map(str, answers.features)), advice.next_test),
            number_column(advice.chance, nulls=advice.next_test == NO_TEST),
            *(
                number_column(figure[:, c])
                for c in range(len(answers.classes))
                for figure in figures
            ),
        ]
        if self._explain:
            explanations = list(map(self.model.explain_one, chunk.records()))
            columns.append(
                cell_types.json_column(explanations)
                if self._nests
                else text_column(map(str, explanations))
            )
        return columns

    def _sets(self, classes: list[Any], sets: Bools) -> Any:
        packed = np.ascontiguousarray(np.packbits(sets, axis=1))
        patterns = packed.view(f"V{packed.shape[1]}" if packed.shape[1] > 1 else np.uint8).ravel()
        _, firsts, indices = np.unique(patterns, return_index=True, return_inverse=True)
        distinct = [list(compress(classes, row)) for row in sets[firsts].tolist()]
        if self._nests:
            return _spread(cell_types.json_column(distinct), indices)
        return _spread(text_column("|".join(map(str, s)) for s in distinct), indices)


def _labels(classes: list[Any]) -> Any:
    """Keep the classes' own type, if they have just one."""
    if set(map(type, classes)) in ({int}, {float}, {bool}):
        return cell_types.from_json_values(classes)
    return text_column(map(str, classes))


def _spread(values: Any, indices: Ints) -> Any:
    return values.take(number_column(indices, nulls=indices < 0))


def score(
    model: Model, frame: Any, *, costs: Mapping[Any, float] | None = None, explain: bool = False
) -> Any:
    """Return a copy of a frame of new patients, with the model's answers as further columns.

    They are those of `streamcredal predict`. The model learns nothing. A feature that the frame
    lacks counts as missing, with a warning.

    Parameters
    ----------
    model
        A classifier of this package.
    frame
        A pandas, polars or pyarrow frame. Its columns may be in any order and any letter case,
        and those that are not the model's features are only carried over.
    costs
        What each feature's test costs, to weigh against its gain.
    explain
        Whether to add each row's explanation, as text.

    Examples
    --------
    >>> import pandas as pd
    >>> from streamcredal import NaiveCredalClassifier
    >>> model = NaiveCredalClassifier()
    >>> model.learn_many([{"onset": "gradual"}, {"onset": "sudden"}] * 9, ["AD", "VD"] * 9)
    >>> new = pd.DataFrame({"id": ["007", "008"], "Onset": ["sudden", None]})
    >>> score(model, new)[["id", "set", "next_test"]].fillna("-")
        id    set next_test
    0  007     VD         -
    1  008  AD|VD     onset
    """
    check_model(model, explain)
    scorer = Scorer(model, costs, explain)
    try:
        own = nw.from_native(frame, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"score needs a pandas, polars or pyarrow frame: {error}") from None
    columns = _feature_columns(list(model.features), own.columns)
    named = own[:, [own.columns.index(column) for column in columns]].rename(columns)
    features: Columns = model.split(named.to_native(), [])[0]
    no_labels = Factors([], np.full(len(own), -1))
    chunk = Chunk(features, no_labels, None, np.arange(len(own)))
    advice = scorer.advise(chunk)
    added = pa.table(scorer.columns(chunk, advice), scorer.names_beside(own.columns))
    series = nw.from_arrow(added, backend=own.implementation).iter_columns()
    return own.with_columns(*series).to_native()


def _feature_columns(features: list[Hashable], own: list[Any]) -> dict[Any, Any]:
    """Return each feature by the frame's column for it, and warn of those that have none."""
    present = set(own)
    columns = {name: name for name in features if name in present}
    others = {str(column): column for column in own if column not in columns}
    for name in features:
        if name not in present and (found := headers.find_column(str(name), others)):
            columns[others.pop(found)] = name
    if not columns:
        raise InputError(f"the frame has none of the model's features, such as {features[0]!r}")
    matched = set(columns.values())
    if absent := [name for name in features if name not in matched]:
        unused = f" Not used: {listed_names(list(others))}." if others else ""
        message = f"Not in the frame, and so missing in every row: {listed_names(absent)}.{unused}"
        warnings.warn(message, stacklevel=3)
    return columns
