"""Reading a group's cases, so that a new group can carry on with them."""

from streamcredal.classifiers.interface import Model
from streamcredal.errors import ServiceError
from streamcredal.service.config import Config
from streamcredal.service.handover import Handover
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import connect
from streamcredal.service.kafka.recovery import read_ledgers
from streamcredal.service.kafka.state_topic import committed_replica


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
        if replica.was_overtaken(clients):
            raise ServiceError("the cases changed while they were read; stop the workers first")
        if not all(progress[p].describes(ledger) for p, ledger in ledgers.items()):
            raise topics.state_lost(clients, "does not match the state topic", "waiting")
        return replica.model, Handover.of(ledgers.values()), stored
