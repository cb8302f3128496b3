"""Driving the kernels that change the counts, with the upkeep that they leave to Python."""

from collections.abc import Collection

import numpy as np

from streamcredal.counts.counts import Counts
from streamcredal.errors import InputError
from streamcredal.kernels.records import forget_record
from streamcredal.kernels.stream import Extras, Outputs, run_records
from streamcredal.kernels.table import Batch, Rule
from streamcredal.schema.arrays import Ints

_NONE = np.zeros(0, np.int64)
_NO_RECORDS = Batch(np.zeros((0, 0)), _NONE)


def run_batch(
    counts: Counts, rule: Rule, batch: Batch, wanted: Collection[str], verdicts: Ints | None
) -> Outputs:
    records, classes = len(batch.labels), len(counts.classes)
    length = {field: records if field in wanted else 0 for field in Outputs._fields}
    answers = Outputs(
        sets=np.zeros((length["sets"], classes), np.bool_),
        best=np.zeros(length["best"], np.int64),
        probabilities=np.zeros((length["probabilities"], classes)),
        unseen=np.zeros((length["unseen"], len(batch.rows)), np.bool_),
    )
    extras, done = Extras(_NONE if verdicts is None else verdicts, _NO_RECORDS), 0
    while done < records:
        if counts.window:
            done = _run_in_window(counts, rule, batch, extras.verdicts, done, answers)
        else:
            done = run_records(counts.table, rule, batch, extras, done, answers)
        counts.maintain()
    return answers


def _run_in_window(
    counts: Counts, rule: Rule, batch: Batch, verdicts: Ints, start: int, answers: Outputs
) -> int:
    """Run so few records that all that they push out is in the window already."""
    assert counts.window
    stop = min(start + counts.window.stride, len(batch.labels))
    part = batch.take(np.arange(start, stop))
    extras = Extras(verdicts[start:stop], counts.window.expiring(part))
    done = run_records(
        counts.table, rule, part, extras, 0, Outputs._make(a[start:stop] for a in answers)
    )
    counts.window.extend(Batch(part.rows[:, :done], part.labels[:done]))
    return start + done


def forget(counts: Counts, packed: bytes, label: int) -> None:
    """Take a coded record out of the counts, or raise and change nothing."""
    table = counts.table
    if label < 0 or not table.class_counts[label]:
        raise not_learnt("no learnt record has its label")
    if counts.window and not counts.window.remove(packed, label):
        raise not_learnt("it is not in the window")
    uncounted = forget_record(table, packed, label, counts.window is None)
    if uncounted >= 0:
        name = list(counts.positions)[uncounted]
        raise not_learnt(f"no learnt record of its class matches it in feature {name!r}")
    features = table.features
    if (features["numeric"] & (features["values"] > 0) & (features["cells"] == 0)).any():
        counts.recut()  # or cuts would outlive the last record that they were drawn from


def not_learnt(why: str) -> InputError:
    return InputError(f"this record cannot be forgotten: {why}", "not_learnt")
