"""Finding the source topics, which other programs make."""

import logging
import time
from collections.abc import Callable, Collection, Iterable

from streamcredal.errors import ServiceError
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients
from streamcredal.service.kafka.topics import Topic

log = logging.getLogger("streamcredal")


def existing(clients: Clients, names: Iterable[str]) -> dict[str, Topic]:
    return {topic.name: topic for topic in topics.existing(clients, *names)}


def wait_for_sources(
    clients: Clients, names: Collection[str], keep_waiting: Callable[[], bool]
) -> dict[str, Topic]:
    deadline, announced = time.monotonic() + clients.settings.patience_seconds, False
    while len(found := existing(clients, names)) < len(names):
        absent = next(name for name in names if name not in found)
        if not keep_waiting() or time.monotonic() > deadline:
            raise ServiceError(f"the source topic {absent} does not exist; check its name")
        if not announced:
            log.info("Waiting for the source topic %s to be created", absent)
            announced = True
        time.sleep(0.2)
    return found
