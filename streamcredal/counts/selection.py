"""Choosing the features that say most about the class."""

from collections.abc import Hashable, Sequence

import numpy as np

from streamcredal.kernels.table import CountTable
from streamcredal.schema.arrays import Floats, Ints


def _n_log_n(counts: Ints) -> Floats:
    terms: Floats = counts.astype(float) * np.log(np.maximum(counts, 1))
    return terms


def information(table: CountTable, even: bool = False) -> Floats:
    """Return each feature's mutual information with the class, times the share that has a value.

    Without that factor, a feature measured twice would look perfect. With `even`, a numeric
    feature is judged by its bins of equal frequency.
    """
    observed = table.class_counts - table.missing
    by_slot = _n_log_n(table.counts).sum(axis=1) - _n_log_n(table.totals)
    start, stop = ("stop", "end") if even else ("start", "stop")
    before = np.append(0.0, by_slot.cumsum())
    total = before[table.features[stop]] - before[table.features[start]]
    total += _n_log_n(observed.sum(axis=1)) - _n_log_n(observed).sum(axis=1)
    shares: Floats = total / max(table.class_counts.sum(), 1)
    return shares


def select(table: CountTable, names: Sequence[Hashable], most: int) -> None:
    """Keep the `most` informative of the features learnt; ties go by name, not by arrival."""
    usable = (table.features["values"] > 0) & (table.missing < table.class_counts).any(axis=1)
    table.features["selected"] = False
    if usable.any():
        scores = information(table).round(9).tolist()
        ranked = sorted(np.flatnonzero(usable).tolist(), key=lambda f: (-scores[f], str(names[f])))
        table.features["selected"][ranked[:most]] = True
