"""A file's rows written out again, with a model's answers beside them."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pyarrow as pa

from streamcredal.classifiers.interface import NO_TEST, Advice
from streamcredal.errors import InputError
from streamcredal.evaluate.runs import Run
from streamcredal.evaluate.scoring import Scorer
from streamcredal.files import cell_types, writers
from streamcredal.files.chunks import Chunk
from streamcredal.files.overlap import ahead, two_at_a_time
from streamcredal.files.own_columns import OwnColumns
from streamcredal.files.tables import OpenTable
from streamcredal.schema.values import tidy

Rows = tuple[Any, Chunk]  # as they were written, and as records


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
        for number, (scored, advice) in enumerate(self._all_scored()):
            self._count(advice)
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

    def _all_scored(self) -> Iterator[tuple[Any, Advice]]:
        """Score two pieces at once. One model cannot answer both, so every other goes to a twin."""
        scorers = cycle([self._scorer, self._scorer.twin()])
        jobs = zip(scorers, self._pieces(self.own.beside_records()), strict=False)
        closed = self._table.closed_with_table
        done = closed(two_at_a_time(self._scored, jobs))
        return (result for _, result in closed(ahead(done)))

    def _pieces(self, rows: Iterator[Rows]) -> Iterator[Rows]:
        most = self._scorer.rows_at_a_time
        for own, chunk in rows:
            if 0 < len(own) <= most:
                yield own, chunk
                continue
            for start in range(0, len(own), most):
                stop = min(start + most, len(own))
                yield own[start:stop], chunk.take(np.arange(start, stop))

    def _scored(self, job: tuple[Scorer, Rows]) -> tuple[Any, Advice]:
        scorer, (own, chunk) = job
        advice = scorer.advise(chunk)
        added = scorer.columns(chunk, advice)
        schema = pa.schema(
            [*own.schema, *map(_added_field, self._names, added)], own.schema.metadata
        )
        return pa.Table.from_arrays([*own.columns, *added], schema=schema), advice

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
