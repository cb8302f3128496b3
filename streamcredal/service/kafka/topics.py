"""Making the service's topics, and noticing when they are no longer what they were."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple

from kafka import errors
from kafka.admin import ConfigResource, ConfigResourceType

from streamcredal.errors import ServiceError
from streamcredal.service.kafka.clients import LARGEST_MESSAGE, Clients, partitions_of

log = logging.getLogger("streamcredal")

_HOUR_MS = 3_600_000
_ROOMY = {"max.message.bytes": str(LARGEST_MESSAGE)}
_COMPACTED = _ROOMY | {
    "cleanup.policy": "compact",
    "min.compaction.lag.ms": "60000",  # a follower is not overtaken
    "max.compaction.lag.ms": str(24 * _HOUR_MS),  # what is removed really goes
    "segment.bytes": str(2**26),
}
SETTINGS = {
    "state": _COMPACTED,
    "waiting": _COMPACTED,
    "predictions": _ROOMY,
    "dead_letters": _ROOMY | {"retention.ms": str(30 * 24 * _HOUR_MS)},
}


class Topic(NamedTuple):
    name: str
    id: str
    partitions: int


def describe(clients: Clients, *roles: str) -> dict[str, Topic]:
    """Return those of the topics that exist, by role."""
    roles_by_name = {clients.settings.topic(role): role for role in roles}
    found = {}
    for topic in clients.ask(clients.admin.describe_topics, list(roles_by_name)):
        error = errors.for_code(topic["error_code"])
        if error is errors.NoError:
            name, partitions = topic["name"], len(topic["partitions"])
            found[roles_by_name[name]] = Topic(name, str(topic["topic_id"]), partitions)
        elif error is not errors.UnknownTopicOrPartitionError:
            raise error(topic["name"])
    return found


def require(clients: Clients, role: str) -> Topic:
    topic = describe(clients, role).get(role)
    if topic is None:
        raise ServiceError(
            f"the topic {clients.settings.topic(role)} does not exist; check the names under "
            "[kafka], and that the service has run"
        )
    return topic


def create(clients: Clients, name: str, partitions: int, role: str = "") -> None:
    settings = SETTINGS.get(role, {})
    topic = {
        "num_partitions": partitions,
        "replication_factor": clients.settings.replication_factor,
        "configs": settings,
    }
    try:
        clients.admin.create_topics({name: topic})
        log.info("Created the topic %s", name)
    except errors.TopicAlreadyExistsError:
        pass  # another worker was quicker
    except errors.BrokerResponseError as error:
        options = "".join(f" --config {key}={value}" for key, value in settings.items())
        raise ServiceError(
            f"the topic {name} cannot be created ({type(error).__name__}). Have it made with: "
            f"kafka-topics.sh --create --topic {name} --partitions {partitions}{options}"
        ) from None
    clients.admin.wait_for_topics([name])


def prepare(clients: Clients, keep_waiting: Callable[[], bool]) -> dict[str, Topic]:
    """Make whichever of the service's own topics are missing, unless that would hide a loss."""
    records = wait_for(clients, "records", keep_waiting)
    has_run = _has_run(clients)  # asked first, as a worker that starts now may make it true
    topics = {"records": records} | describe(clients, *SETTINGS)
    if has_run and "state" not in topics:
        raise state_lost(clients, "is gone")
    for role in SETTINGS:
        if role not in topics:
            create(clients, clients.settings.topic(role), records.partitions, role)
            topics[role] = require(clients, role)
    for role in ("state", "waiting"):
        if topics[role].partitions != records.partitions:
            raise repartitioned(records, topics[role].partitions, topics[role].name)
        policy = setting(clients, topics[role], "cleanup.policy")
        if policy != "compact":
            raise ServiceError(
                f"the topic {topics[role].name} has cleanup.policy={policy}, so it would lose "
                "what is stored there; set cleanup.policy=compact"
            )
    return topics


def wait_for(clients: Clients, role: str, keep_waiting: Callable[[], bool]) -> Topic:
    """Return a topic that another program makes, giving it a while to appear."""
    name = clients.settings.topic(role)
    deadline = time.monotonic() + clients.settings.patience_seconds
    if not describe(clients, role):
        log.info("Waiting for the topic %s to be created", name)
    while not (found := describe(clients, role)):
        if not keep_waiting() or time.monotonic() > deadline:
            maker = "replay" if role == "records" else "serve"
            raise ServiceError(
                f"the {role} topic {name} does not exist; check its name, or make it with "
                f"`streamcredal {maker}` or: kafka-topics.sh --create --topic {name}"
            )
        time.sleep(0.2)
    return found[role]


def _has_run(clients: Clients) -> bool:
    """Look for traces of earlier work. Group offsets alone will not do, since they expire."""
    outputs = describe(clients, "predictions", "waiting").values()
    written = [p for t in outputs for p in partitions_of(t.name, range(t.partitions))]
    settings = clients.settings
    return bool(clients.group_offsets(settings.group, settings.records)) or any(
        clients.offsets(written, end=True).values()
    )


def setting(clients: Clients, topic: Topic, key: str) -> str:
    resource = ConfigResource(ConfigResourceType.TOPIC, topic.name, [key])
    described = clients.ask(clients.admin.describe_configs, [resource], config_filter="all")
    return str(described["topic"][topic.name][key]["value"])


def check_unchanged(clients: Clients, topics: dict[str, Topic]) -> None:
    now = describe(clients, *topics)
    for role, topic in topics.items():
        if role not in now or now[role].id != topic.id:
            if role in ("state", "waiting"):
                raise state_lost(clients, "was deleted", role)
            raise ServiceError(f"the topic {topic.name} was deleted; restore it and start again")
    if "records" in topics and now["records"].partitions != topics["records"].partitions:
        raise repartitioned(now["records"], topics["records"].partitions, topics["state"].name)


def state_lost(clients: Clients, what: str, role: str = "state") -> ServiceError:
    return ServiceError(
        f"the {role} topic {clients.settings.topic(role)} {what}, though this group has run "
        "before, so what it stored is lost. Restore the topic from a backup; or use a new group "
        "with new topics, which learns again from the records topic or from an exported model"
    )


def repartitioned(records: Topic, before: int, other: str) -> ServiceError:
    return ServiceError(
        f"the partition count of {records.name} is {records.partitions}, but that of {other} is "
        f"{before}; labels would no longer reach their records. Run `streamcredal export`, and "
        "start a new group on a new records topic from that model"
    )
