"""Where the live page's replies come from: Kafka or the synthetic cohort."""

import logging
import threading

import numpy as np

from streamcredal.errors import ServiceError
from streamcredal.monitor import status
from streamcredal.monitor.events import read_event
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
                live.is_partial = batch.is_partial
                live.take([*map(read_event, batch.replies)], batch.times)
                live.take_service(batch.group, batch.refusals)
                live.told = status.CATCHING_UP if batch.historic else None
        except UnreachableError as error:
            if not lost:
                log.warning("Kafka at %s does not answer (%s); still trying", address, error.cause)
            detail = (
                f"Kafka at {address} is unreachable or refuses the monitor ({error.cause}). Check "
                "that the broker is up, and the address, login and rights. The monitor keeps "
                "trying."
            )
            live.told = status.unreadable("no_broker", "Cannot reach the broker", detail)
            lost = True
        except ServiceError as error:
            detail = f"{str(error)[0].upper()}{str(error)[1:]}."
            if live.trouble != detail:
                log.warning("%s", error)
            live.told = status.unreadable("no_topic", "Cannot read the answers", detail)
            lost = False
        live.group = None
        stop.wait(1)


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
    run = FileRun(model, [live.take])
    for rows in np.split(np.arange(len(y)), range(step, len(y), step)):
        run.feed(Chunk(X.take(rows), labels.take(rows), None, rows))
        live.told = None
        if stop.wait(step / rate):
            return
    live.told = status.DEMO_FINISHED
    stop.wait()
