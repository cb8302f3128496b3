"""Finding the source topics, which other programs make."""

from collections.abc import Callable, Collection, Iterable

from streamcredal.errors import ServiceError
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients
from streamcredal.service.kafka.topics import Topic


def existing(clients: Clients, names: Iterable[str]) -> dict[str, Topic]:
    return {topic.name: topic for topic in topics.existing(clients, *names)}


def wait_for_sources(
    clients: Clients, names: Collection[str], keep_waiting: Callable[[], bool]
) -> dict[str, Topic]:
    found = {topic.name: topic for topic in topics.existing_soon(clients, names, keep_waiting)}
    if absent := [name for name in names if name not in found]:
        raise ServiceError(f"the source topic {absent[0]} does not exist; check its name")
    return found
