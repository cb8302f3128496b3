"""A file's rows written out again, with a model's answers beside them."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from streamcredal.classifiers.interface import NO_TEST, Advice
from streamcredal.errors import InputError
from streamcredal.evaluate.runs import Run
from streamcredal.evaluate.scoring import Scorer
from streamcredal.files import cell_types, writers
from streamcredal.files.chunks import Chunk
from streamcredal.files.overlap import ahead
from streamcredal.files.own_columns import OwnColumns
from streamcredal.files.tables import OpenTable
from streamcredal.schema.values import tidy


class FileScoring:
    """Scores an open table, and keeps count of what its user should be told.

    Attributes
    ----------
    records, single, testable
        How many rows there were, how many had a single class, and how many a next test.
    unseen, out_of_range, drifted
        How many rows had such a value, by feature.
    """

    def __init__(self, table: OpenTable, scorer: Scorer, writer: writers.TableWriter) -> None:
        self._table, self._scorer, self._writer = table, scorer, writer
        self.own = OwnColumns(table, writer.typed, writer.check)
        self._names = scorer.names_beside(self.own.schema.names)
        self.records = self.single = self.testable = 0
        self.unseen, self.out_of_range, self.drifted = (Counter[Any]() for _ in range(3))

    def write(self, advance: Callable[[int], None]) -> None:
        tables = self._table.closed_with_table(ahead(self._scored(self.own.beside_records())))
        for number, scored in enumerate(tables):
            if number == 0:
                self._writer.start(scored)
            self._writer.write(scored)
            advance(len(scored))
        if not self.records:
            raise InputError("the file has a header but no rows")
        self._writer.finish()

    @property
    def absent(self) -> list[Any]:
        """The model's features that the file lacks."""
        present = {cleaner.name for cleaner in self._table.cleaners.values()}
        return [name for name in self._scorer.model.features if name not in present]

    @property
    def unused(self) -> list[str]:
        """The file's columns that are neither features nor the id."""
        used = {*self._table.cleaners, self._table.id, ""}
        return [name for name in self.own.schema.names if tidy(name) not in used]

    @property
    def renamed(self) -> dict[str, str]:
        """The added columns whose usual names were taken."""
        pairs = zip(self._scorer.names, self._names, strict=True)
        return {usual: name for usual, name in pairs if usual != name}

    def _scored(self, rows: Iterator[tuple[Any, Chunk]]) -> Iterator[Any]:
        most = self._scorer.rows_at_a_time
        for own, chunk in rows:
            for start in range(0, len(own), most):
                part = chunk.take(np.arange(start, min(start + most, len(own))))
                advice = self._scorer.advise(part)
                self._count(advice)
                added = self._scorer.columns(part, advice)
                fields = [*own.schema, *map(_added_field, self._names, added)]
                schema = pa.schema(fields, own.schema.metadata)
                yield pa.Table.from_arrays([*own.slice(start, most).columns, *added], schema=schema)

    def _count(self, advice: Advice) -> None:
        answers = advice.answers
        self.records += len(answers.sets)
        self.single += int((Run.of(answers).sizes == 1).sum())
        self.testable += int((advice.next_test != NO_TEST).sum())
        totals = self.unseen, self.out_of_range, self.drifted
        for total, rows in zip(totals, (answers.unseen.sum(0), *answers.set_aside), strict=True):
            total.update({answers.features[f]: int(rows[f]) for f in np.flatnonzero(rows)})


def _added_field(name: str, column: Any) -> Any:
    is_chance = pa.types.is_floating(column.type) and not name.startswith("best")
    return pa.field(name, column.type, metadata=cell_types.PERCENT if is_chance else None)
