"""Driving the kernels that change the counts, with the upkeep that they leave to Python."""

from collections.abc import Collection

import numpy as np

from streamcredal.counts import recutting
from streamcredal.counts.backlog import backlog_room
from streamcredal.counts.counts import Counts
from streamcredal.counts.declarations import Growth
from streamcredal.counts.filling import fill_cells
from streamcredal.errors import InputError
from streamcredal.interrupts import uninterrupted
from streamcredal.kernels.records import LEARNT, NO_ROOM, forget_record, learn_record
from streamcredal.kernels.stream import Outputs, SideInputs, run_records
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Ints
from streamcredal.schema.labels import NO_LABEL

_NONE = np.zeros(0, np.int64)
_NO_RECORDS = Batch(np.zeros((0, 0)), _NONE)


def run_batch(
    counts: Counts, batch: Batch, wanted: Collection[str], verdicts: Ints | None
) -> Outputs:
    records, classes, features = len(batch.labels), len(counts.classes), len(batch.rows)
    length = {field: records if field in wanted else 0 for field in Outputs._fields}
    if counts.promise_keys and (batch.labels != NO_LABEL).any():
        length["sets"] = records  # a promise learns from the sets
        counts.table.progress["debt_waived"] = False
    outputs = Outputs(
        sets=np.zeros((length["sets"], classes), np.bool_),
        best=np.zeros(length["best"], np.int64),
        probabilities=np.zeros((length["probabilities"], classes)),
        fates=np.zeros((length["fates"], features), np.int8),
        set_aside=np.zeros((2, features), np.int64),
    )
    run = _run_in_window if counts.window else _run_to_recut
    done = 0
    while done < records:
        with uninterrupted():
            done = run(counts, batch, _NONE if verdicts is None else verdicts, done, outputs)
            recutting.recut_if_due(counts)
    return outputs


def _run_to_recut(counts: Counts, batch: Batch, verdicts: Ints, start: int, out: Outputs) -> int:
    stop = run_records(
        counts.table, counts.rule, batch, SideInputs(verdicts, _NO_RECORDS), start, out
    )
    fill_cells(counts, batch, start, stop)
    return stop


def _run_in_window(counts: Counts, batch: Batch, verdicts: Ints, start: int, out: Outputs) -> int:
    """Run so few records that all that they push out is in the window already.

    The cells are left alone, since they are counted afresh from the window whenever needed.
    """
    assert counts.window
    stop = min(start + counts.window.stride, len(batch.labels))
    part, rows = batch.take(np.arange(start, stop)), slice(start, stop)
    side = SideInputs(verdicts[rows], counts.window.expiring(part))
    outputs = Outputs(
        out.sets[rows], out.best[rows], out.probabilities[rows], out.fates[rows], out.set_aside
    )
    done = run_records(counts.table, counts.rule, part, side, 0, outputs)
    counts.window.extend(Batch(part.rows[:, :done], part.labels[:done]))
    return start + done


def learn(counts: Counts, packed: bytes, label: int, verdict: int) -> None:
    """Learn a coded record, and do the upkeep that its kernel asks for."""
    outcome = counts.handle[learn_record](packed, label, verdict, counts.backlog.buffer)
    while outcome == NO_ROOM:
        _make_room(counts)
        outcome = counts.handle[learn_record](packed, label, verdict, counts.backlog.buffer)
    if counts.window and (oldest := counts.window.push(packed, label)):
        counts.handle[forget_record](*oldest, False)
    if outcome != LEARNT:
        recutting.recut_if_due(counts)


def _make_room(counts: Counts) -> None:
    """Near the limit of size there is no backlog, so that the record to pass it is refused."""
    recutting.recut_if_due(counts)
    counts.backlog.close(counts)
    counts.make_room_for_cells()
    features = len(counts.positions)
    room = backlog_room(features, counts.learnt)
    at_worst = counts.most_cells + (counts.window.size if counts.window else room)
    may_wait = len(counts.table.cell_shifts) > 0 and counts.cells_fit(Growth(), at_worst)
    counts.backlog.open(features, room if may_wait else 0)


def forget(counts: Counts, packed: bytes, label: int) -> None:
    """Take a coded record out of the counts, or raise and change nothing."""
    counts.backlog.interrupt(counts)
    table = counts.table
    if label < 0 or not table.class_counts[label]:
        raise not_learnt("no learnt record has its label")
    if counts.window and not counts.window.remove(packed, label):
        raise not_learnt("it is not in the window")
    uncounted = counts.whole_handle()[forget_record](packed, label, counts.window is None)
    if uncounted >= 0:
        name = list(counts.positions)[uncounted]
        raise not_learnt(f"no learnt record of its class matches it in feature {name!r}")
    features = table.features
    emptied = (features["records"] == 0) & (features["records_at_cut"] > 0)
    if counts.declarations.absent_is_zero:
        emptied |= (counts.presences() == 0) & (~features["rare"] | (features["values"] > 0))
    if (features["numeric"] & emptied).any():
        recutting.recut(counts)  # or cuts would outlive the last record that they were drawn from


def not_learnt(why: str) -> InputError:
    return InputError(f"this record cannot be forgotten: {why}", "not_learnt")
