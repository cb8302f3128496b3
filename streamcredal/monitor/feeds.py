"""Where the live page's replies come from: Kafka, a file, or the synthetic cohort."""

import logging
import os
import threading
from contextlib import suppress

import msgspec
import numpy as np

from streamcredal.errors import ServiceError
from streamcredal.monitor.live import Live
from streamcredal.schema.columns import factors_of_objects
from streamcredal.service.config import Config

log = logging.getLogger("streamcredal")

FAILING_TESTS = ("word_recall_pct", "word_recognition_pct", "picture_recognition_pct")


def follow_kafka(live: Live, config: Config, stop: threading.Event) -> None:
    """Read the predictions topic from its start, and again after losing the broker."""
    # Imported here, since following a file needs no Kafka client.
    from streamcredal.service.kafka.clients import UnreachableError  # noqa: PLC0415
    from streamcredal.service.kafka.tailing import tail  # noqa: PLC0415

    address, lost = config.kafka.bootstrap_servers, False
    while not stop.is_set():
        try:
            for number, batch in enumerate(tail(config, stop)):
                if number == 0:
                    live.start_over()
                if lost:
                    log.info("Kafka at %s answers again", address)
                    lost = False
                live.trouble, live.lag, live.reading_history = None, batch.lag, batch.historic
                live.take(batch.replies, batch.times)
                live.take_dead_letters(batch.dead_letter_reasons)
        except UnreachableError as error:
            if not lost:
                log.warning("Kafka at %s does not answer (%s); still trying", address, error.cause)
            live.trouble, lost = str(error), True
        except ServiceError as error:
            if live.trouble != str(error):
                log.warning("%s", error)
            live.trouble, lost = str(error), False
        stop.wait(1)


def follow_file(live: Live, path: str, stop: threading.Event) -> None:
    """Read a JSON Lines file as it grows, and from its start if it is replaced or cut."""
    while not stop.is_set():
        with suppress(FileNotFoundError), open(path, "rb") as file:
            live.start_over()
            live.trouble, unfinished = None, b""
            while not stop.is_set():
                if data := file.read(2**18):
                    *lines, unfinished = (unfinished + data).split(b"\n")
                    live.take(line for line in lines if line.strip())
                    continue
                now = os.stat(path)
                if now.st_ino != os.fstat(file.fileno()).st_ino or now.st_size < file.tell():
                    break
                stop.wait(0.2)
            continue
        live.trouble = f"the file {path} does not exist"
        stop.wait(0.5)


def follow_cohort(live: Live, seed: int, rate: float, stop: threading.Event) -> None:
    """Classify the synthetic cohort at `rate`; halfway, its episodic memory tests stop coming."""
    from streamcredal.classifiers.calibrated import CalibratedCredalClassifier  # noqa: PLC0415
    from streamcredal.evaluate.cohort import synthetic_cohort  # noqa: PLC0415
    from streamcredal.evaluate.file_run import FileRun  # noqa: PLC0415
    from streamcredal.files.chunks import Chunk  # noqa: PLC0415

    X, y = synthetic_cohort(seed)
    for name in FAILING_TESTS:
        X.columns[name][len(y) // 2 :] = np.nan  # type: ignore[index]
    labels, step = factors_of_objects("diagnosis", y), max(int(rate / 10), 1)
    model = CalibratedCredalClassifier(classes=sorted(set(y)))
    run = FileRun(model, [lambda replies: live.take(map(msgspec.json.encode, replies))])
    for rows in np.split(np.arange(len(y)), range(step, len(y), step)):
        run.feed(Chunk(X.take(rows), labels.take(rows), None, rows))
        if stop.wait(step / rate):
            return
    stop.wait()
