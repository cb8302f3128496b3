"""The demonstration's replies, from the synthetic cohort."""

import threading

import numpy as np

from streamcredal.classifiers.calibrated import CalibratedCredalClassifier
from streamcredal.evaluate.cohort import synthetic_cohort
from streamcredal.evaluate.file_run import FileRun
from streamcredal.files.chunks import Chunk
from streamcredal.monitor import status
from streamcredal.monitor.live import Live
from streamcredal.schema.columns import factors_of_objects

_FAILING_TESTS = ("word_recall_pct", "word_recognition_pct", "picture_recognition_pct")


def follow_cohort(live: Live, seed: int, rate: float, stop: threading.Event) -> None:
    """Classify the synthetic cohort at `rate`; halfway, its episodic memory tests stop coming."""
    X, y = synthetic_cohort(seed)
    for name in _FAILING_TESTS:
        X.columns[name][len(y) // 2 :] = np.nan  # type: ignore[index]
    labels, step = factors_of_objects("diagnosis", y), max(int(rate / 10), 1)
    model = CalibratedCredalClassifier(classes=sorted(set(y)))
    run = FileRun(model, [live.take])
    for rows in np.split(np.arange(len(y)), range(step, len(y), step)):
        run.feed(Chunk(X.take(rows), labels.take(rows), None, rows))
        live.told = None
        if stop.wait(step / rate):
            return
    live.told = status.DEMO_FINISHED
    stop.wait()
