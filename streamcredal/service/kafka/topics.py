"""Making the service's topics, and noticing when they are no longer what they were."""

import logging
import time
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from kafka import errors
from kafka.admin import ConfigResource, ConfigResourceType

from streamcredal.errors import ServiceError
from streamcredal.service.kafka.clients import LARGEST_MESSAGE, Clients, partitions_of

log = logging.getLogger("streamcredal")

_HOUR_MS = 3_600_000
_SETTLE_SECONDS = 1  # for every broker of a cluster to hear of a new topic
MAX_LAG, MAX_LAG_MS = "max.compaction.lag.ms", 4 * _HOUR_MS
# A removed value goes within one lag. Its tombstone, which may have an id as its key, is kept for
# replicas that are away, and goes within one more lag: 4 + 12 + 4 hours is under a day.
_ERASURE = {MAX_LAG: MAX_LAG_MS, "delete.retention.ms": 12 * _HOUR_MS}
_ROOMY = {"max.message.bytes": LARGEST_MESSAGE}
_COMPACTED = {
    "cleanup.policy": "compact",
    "min.compaction.lag.ms": 60_000,  # a follower is not overtaken
    "segment.bytes": 2**26,
}
ERASABLE = ("state", "waiting")
SETTINGS: dict[str, dict[str, Any]] = {
    "state": _ROOMY | _COMPACTED | _ERASURE,
    "waiting": _ROOMY | _COMPACTED | _ERASURE,
    "predictions": _ROOMY,
    # Retention deletes whole segments, which would otherwise span a week.
    "dead_letters": _ROOMY | {"retention.ms": 30 * 24 * _HOUR_MS, "segment.ms": 24 * _HOUR_MS},
}
_SETTINGS_ON_DEMAND = {"bookmarks": _COMPACTED | {"segment.bytes": 2**20}}


class Topic(NamedTuple):
    name: str
    id: str
    partitions: int


def describe(clients: Clients, *roles: str) -> dict[str, Topic]:
    """Return those of the topics that exist, by role."""
    roles_by_name = {clients.settings.topic(role): role for role in roles}
    return {roles_by_name[topic.name]: topic for topic in existing(clients, *roles_by_name)}


def existing(clients: Clients, *names: str) -> list[Topic]:
    found = []
    for topic in clients.ask(clients.admin.describe_topics, list(names)):
        error = errors.for_code(topic["error_code"])
        if error is errors.NoError:
            found.append(Topic(topic["name"], str(topic["topic_id"]), len(topic["partitions"])))
        elif error is not errors.UnknownTopicOrPartitionError:
            raise error(topic["name"])
    return found


def await_visible(clients: Clients, name: str) -> Topic:
    """Return a topic that is known to exist, though not every broker may have heard of it yet."""

    def look() -> Topic:
        if found := existing(clients, name):
            return found[0]
        raise errors.UnknownTopicOrPartitionError(name)

    topic: Topic = clients.ask(look)
    return topic


def require(clients: Clients, role: str) -> Topic:
    topic = describe(clients, role).get(role)
    if topic is None:
        raise ServiceError(
            f"the topic {clients.settings.topic(role)} does not exist; check the names under "
            "[kafka], and that the service has run"
        )
    return topic


def server_option(clients: Clients) -> str:
    """Return what Kafka's own commands need in order to find this cluster."""
    servers = clients.settings.bootstrap_servers
    return f"--bootstrap-server {servers if isinstance(servers, str) else ','.join(servers)}"


def create(clients: Clients, name: str, partitions: int, role: str = "") -> Topic:
    """Make a topic, unless it exists: only then does the account need the right to."""
    if found := existing(clients, name):
        return found[0]
    replicas = clients.settings.replication_factor
    if replicas is None:
        replicas = min(3, len(clients.ask(clients.admin.describe_cluster)["brokers"]))
    settings = dict((SETTINGS | _SETTINGS_ON_DEMAND).get(role, {}))
    if replicas > 0:  # work goes on without one broker, and from three up no write is on one alone
        settings["min.insync.replicas"] = 2 if replicas >= 3 else 1
    topic = {
        "num_partitions": partitions,
        "replication_factor": replicas,
        "configs": {key: str(value) for key, value in settings.items()},
    }
    try:
        clients.ask(clients.admin.create_topics, {name: topic})
        log.info("Created the topic %s", name)
    except errors.TopicAlreadyExistsError:
        pass  # another worker was quicker
    except errors.BrokerResponseError as error:
        options = f" --replication-factor {replicas}" if replicas > 0 else ""
        options += "".join(f" --config {key}={value}" for key, value in settings.items())
        raise ServiceError(
            f"the topic {name} cannot be created ({type(error).__name__}). Have it made with: "
            f"kafka-topics.sh {server_option(clients)} --create --topic {name} "
            f"--partitions {partitions}{options}"
        ) from None
    clients.admin.wait_for_topics([name])
    return await_visible(clients, name)


def prepare(clients: Clients, keep_waiting: Callable[[], bool]) -> dict[str, Topic]:
    """Make whichever of the service's own topics are missing, unless that would hide a loss."""
    records = wait_for(clients, "records", keep_waiting)
    has_run = _has_run(clients)  # asked first, as a worker that starts now may make it true
    topics = {"records": records} | describe(clients, *SETTINGS)
    if has_run and "state" not in topics:
        raise state_lost(clients, "is gone")
    for role in SETTINGS:
        if role not in topics:
            topics[role] = create(clients, clients.settings.topic(role), records.partitions, role)
    for role in ERASABLE:
        if topics[role].partitions != records.partitions:
            raise repartitioned(records, topics[role].partitions, topics[role].name)
        require_compaction(clients, topics[role])
        _hasten_erasure(clients, topics[role])
    return topics


def require_compaction(clients: Clients, topic: Topic) -> None:
    policy = setting(clients, topic, "cleanup.policy")
    if policy != "compact":
        raise ServiceError(
            f"the topic {topic.name} has cleanup.policy={policy}, so it would lose "
            "what is stored there; set cleanup.policy=compact"
        )


def _hasten_erasure(clients: Clients, topic: Topic) -> None:
    """Shorten the times of a topic that was made by hand, or by an earlier release."""
    shorter = {
        key: str(most) for key, most in _ERASURE.items() if int(setting(clients, topic, key)) > most
    }
    if not shorter:
        return
    resource = ConfigResource(ConfigResourceType.TOPIC, topic.name, shorter)
    results = clients.ask(clients.admin.alter_configs, [resource], raise_on_unknown=False)
    listed = ",".join(f"{key}={value}" for key, value in shorter.items())
    if results["topic"][topic.name] == "OK":
        log.info("Set %s on the topic %s", listed, topic.name)
    else:
        log.warning(
            "What is removed from the topic %s may stay for over a day, and Kafka does not let "
            "this account change that. Have this run: kafka-configs.sh %s --alter --topic %s "
            "--add-config %s",
            *(topic.name, server_option(clients), topic.name, listed),
        )


def wait_for(clients: Clients, role: str, keep_waiting: Callable[[], bool]) -> Topic:
    """Return a topic that another program makes, giving it a while to appear."""
    name = clients.settings.topic(role)
    if found := existing_soon(clients, [name], keep_waiting):
        return found[0]
    maker = "replay" if role == "records" else "serve"
    raise ServiceError(
        f"the {role} topic {name} does not exist; check its name, or make it with "
        f"`streamcredal {maker}` or: kafka-topics.sh {server_option(clients)} --create "
        f"--topic {name}"
    )


def existing_soon(
    clients: Clients, names: Collection[str], keep_waiting: Callable[[], bool]
) -> list[Topic]:
    """Return the topics once all exist, or those that do when the patience runs out."""
    deadline = time.monotonic() + clients.settings.patience_seconds
    found = existing(clients, *names)
    for name in sorted(set(names) - {topic.name for topic in found}):
        log.info("Waiting for the topic %s to be created", name)
    while len(found) < len(names) and keep_waiting() and time.monotonic() < deadline:
        time.sleep(0.2)
        found = existing(clients, *names)
    return found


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
    try:
        described = clients.ask(clients.admin.describe_configs, [resource], config_filter="all")
    except errors.AuthorizationError:
        raise ServiceError(
            f"this account may not read the settings of the topic {topic.name}, so it cannot check "
            "that they are safe; grant it DescribeConfigs on that topic"
        ) from None
    return str(described["topic"][topic.name][key]["value"])


def check_unchanged(clients: Clients, topics: dict[str, Topic]) -> None:
    now = describe(clients, *topics)
    if len(now) < len(topics):
        time.sleep(_SETTLE_SECONDS)
        now = describe(clients, *topics)
    for role, topic in topics.items():
        if role not in now or now[role].id != topic.id:
            if role in ("state", "waiting"):
                raise state_lost(clients, "was deleted", role)
            raise _deleted(topic)
    if "records" in topics and now["records"].partitions != topics["records"].partitions:
        raise repartitioned(now["records"], topics["records"].partitions, topics["state"].name)


def check_not_deleted(clients: Clients, topic: Topic) -> None:
    """Check a topic that has no role in the configuration."""
    if not existing(clients, topic.name):
        time.sleep(_SETTLE_SECONDS)
        if not existing(clients, topic.name):
            raise _deleted(topic)


def _deleted(topic: Topic) -> ServiceError:
    return ServiceError(f"the topic {topic.name} was deleted; restore it and start again")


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
        "start a new group on a new records topic from that model, which carries the waiting "
        "records over"
    )
