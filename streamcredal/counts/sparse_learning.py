"""Learning dictionaries under absent="zero", without ever spelling out their zeros."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from streamcredal.counts import recutting
from streamcredal.counts.declarations import Growth
from streamcredal.counts.frames import given_values, labelled_rows
from streamcredal.counts.repeats import times_of_rows
from streamcredal.counts.sparse import Coded, SparseCounts
from streamcredal.kernels import records
from streamcredal.kernels.coverage import UNJUDGED
from streamcredal.kernels.handles import Handle
from streamcredal.schema.columns import Factors, cells_of
from streamcredal.schema.values import Record


def learn_keys(counts: SparseCounts, coded: Coded, label: int, verdict: int) -> None:
    outcome = records.NO_ROOM
    while outcome == records.NO_ROOM:
        excerpt = counts.excerpt(coded)
        handle = Handle(excerpt.table, excerpt.rule)
        outcome = handle[records.learn_record](excerpt.packed, label, verdict, records.NO_BACKLOG)
        counts.put_back(excerpt)
        if outcome != records.LEARNT:
            recutting.recut_if_due(counts)


def learn_records(counts: SparseCounts, X: Sequence[Record], y: Factors, w: Any) -> None:
    """Learn each record as often as its weight says; or raise and change nothing."""
    times = times_of_rows(w, len(X))
    labelled_rows(counts, y, len(X), required=times > 0)
    X, labels = list(compress(X, times)), list(compress(cells_of(y), times))
    growth = Growth(counts.labels.new_classes(dict.fromkeys(labels)))
    for name, cells in given_values(counts, X).items():
        counts.plan_key(growth, name, cells.values())
    counts.grow_keys(growth)
    for x, label, repeats in zip(X, labels, times[times > 0].tolist(), strict=True):
        coded = counts.code_keys(x)
        for _ in range(repeats):
            learn_keys(counts, coded, counts.labels.code(label), UNJUDGED)
