"""What is removed from a quiet partition really leaves the broker's disk."""

from contextlib import closing, suppress

from kafka import KafkaConsumer, TopicPartition

from streamcredal.service import load_config
from streamcredal.service.kafka import export
from streamcredal.service.kafka.internals import Producer
from tests.deployment import wait_until

HOUR_MS = 3_600_000
AS_FIRST_RELEASED = {
    "cleanup.policy": "compact",
    "max.message.bytes": "4194304",
    "min.compaction.lag.ms": "60000",
    "max.compaction.lag.ms": "86400000",
    "segment.bytes": "67108864",
}
HASTY = {"min.compaction.lag.ms": "0", "max.compaction.lag.ms": "1500", "delete.retention.ms": "1"}
ROLES = ("state", "waiting")


def on_disk(broker, service, role):
    stored = b""
    for segment in (broker.folder / "data" / f"{service.name}.{role}-0").glob("*.log"):
        with suppress(FileNotFoundError):  # compaction has just replaced it
            stored += segment.read_bytes()
    return stored


def test_an_earlier_releases_quiet_topics_are_compacted_and_can_still_be_read(deploy, broker):
    service = deploy()
    made = {f"{service.name}.{role}": {"configs": AS_FIRST_RELEASED} for role in ROLES}
    service.admin.create_topics(made, wait_for_metadata=True)
    worker = service.fork().await_log("Serving")
    for role in ROLES:
        lag = int(service.setting(role, "max.compaction.lag.ms"))
        assert 2 * lag + int(service.setting(role, "delete.retention.ms")) <= 22 * HOUR_MS

    learnt = {"id": "learnt", "age": 71, "site": "FORGOTTEN", "diagnosis": "AD"}
    service.send([learnt, {"id": "ERASED", "age": 72}, {"id": "stays", "age": 73}])
    service.read(at_least=3)
    service.send([learnt | {"retract": True}, {"id": "ERASED", "retract": True}])
    service.read(at_least=5)
    worker.leave()
    # A transaction that its successor aborts, as after a kill. Compaction empties its marker.
    options = {"bootstrap_servers": service.address, "transactional_id": service.name}
    with closing(Producer(**options)) as killed, closing(Producer(**options)) as successor:
        killed.init_transactions()
        killed.begin_transaction()
        killed.send(f"{service.name}.waiting", b"{}", b"waiting/ERASED too").get()
        successor.init_transactions()
    for role in ROLES:
        service.alter(role, HASTY)

    def traces():
        state, waiting = (on_disk(broker, service, role) for role in ROLES)
        return b"FORGOTTEN" in state, b"ERASED" in waiting

    assert traces() == (True, True)
    worker = service.fork()
    wait_until(lambda: traces() == (False, False), 40, service.logs)

    def kafka_pythons_own_consumer_fails():
        options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
        with closing(KafkaConsumer(bootstrap_servers=service.address, **options)) as consumer:
            consumer.assign([TopicPartition(f"{service.name}.waiting", 0)])
            try:
                while consumer.poll(timeout_ms=300):
                    pass
            except RuntimeError as error:
                return "StopIteration" in str(error)
        return False

    wait_until(kafka_pythons_own_consumer_fails, 40)
    worker.leave()
    assert traces() == (False, False)
    service.send([{"id": "stays", "diagnosis": "VD"}])
    service.fork()
    assert service.read(at_least=6, seconds=20)[-1]["event"] == "outcome"
    assert export(load_config(service.config)).n_learnt == 1
