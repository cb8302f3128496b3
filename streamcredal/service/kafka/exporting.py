"""Reading a group's model, and its cases, so that a new group can carry on with them."""

from streamcredal.classifiers.interface import Model
from streamcredal.errors import ServiceError
from streamcredal.service.config import Config
from streamcredal.service.handover import Handover
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients, connect
from streamcredal.service.kafka.recovery import read_ledgers
from streamcredal.service.kafka.state_topic import Replica


def export(config: Config) -> Model:
    """Return the service's model as last committed, without disturbing the workers."""
    with connect(config.kafka) as clients:
        return committed_replica(config, clients).model


def committed_replica(config: Config, clients: Clients) -> Replica:
    """Read the state once, with its model fit to be saved."""
    replica = Replica(config, clients, clients.consumer(), topics.require(clients, "state"))
    if not any(shard.origin for shard in replica.shards):
        raise ServiceError(f"the state topic {config.kafka.topic('state')} holds no model")
    for p, offset in replica.group_offsets.items():
        if offset.offset > replica.shards[p].progress.next_offset:
            raise topics.state_lost(clients, "is behind the group's offsets")
    replica.take_lowest_account()
    return replica


def export_with_cases(config: Config, wanted: bool) -> tuple[Model, Handover | None, int]:
    """Return the model, the cases and how many of those are stored.

    The cases are read if they are `wanted`, or if the group cannot go on as its records topic is
    gone or has another number of partitions.
    """
    with connect(config.kafka) as clients:
        replica = committed_replica(config, clients)
        progress = {p: shard.progress for p, shard in enumerate(replica.shards)}
        stored = sum(shard.waiting + shard.kept for shard in progress.values())
        found = topics.describe(clients, "records", "waiting")
        can_go_on = "records" in found and found["records"].partitions == len(progress)
        if not wanted and (can_go_on or "waiting" not in found):
            return replica.model, None, stored
        topic, shards = topics.require(clients, "waiting"), dict(enumerate(replica.shards))
        ledgers = read_ledgers(config, clients, clients.consumer(), topic, shards)
        if replica.was_overtaken(clients, shards):
            raise ServiceError("the cases changed while they were read; stop the workers first")
        if not all(progress[p].describes(ledger) for p, ledger in ledgers.items()):
            raise topics.state_lost(clients, "does not match the state topic", "waiting")
        return replica.model, Handover.of(ledgers.values()), stored
