"""When the guarantees cannot be kept, the worker stops and says why."""

import pytest
from kafka import KafkaProducer, TopicPartition
from kafka.errors import RebalanceInProgressError

from scripts.kafka_broker import free_port
from streamcredal.service import load_config
from streamcredal.service.kafka import export, recovery, topics
from streamcredal.service.kafka.clients import connect
from tests.deployment import RECORDS, Deployment, messages_of
from tests.samples import counts_by_name, mixed_stream

MESSAGES = messages_of(*mixed_stream(60))


@pytest.fixture
def running(deploy):
    service = deploy()
    service.send([*MESSAGES[:30], {"id": "waits", "age": 70}])
    worker = service.fork()
    service.read(at_least=31)
    return service, worker


def test_input_deleted_before_it_was_read(running):
    service, worker = running
    worker.leave()
    service.send(MESSAGES[30:])
    service.admin.delete_records({TopicPartition(service.name, 0): 40})
    words = service.fork().last_words()
    assert "deleted before they were read" in words
    assert "streamcredal export" in words
    assert len(service.read()) == 31


def test_a_deleted_state_topic(running):
    service, worker = running
    state = f"{service.name}.state"
    service.admin.delete_topics([state])
    assert f"{state} was deleted" in worker.last_words(15)
    assert f"{state} is gone" in service.fork().last_words()
    service.admin.create_topics(
        {state: {"num_partitions": 1, "configs": {"cleanup.policy": "compact"}}}
    )
    assert "behind the group's offsets" in service.fork().last_words()


def test_a_deleted_waiting_topic(running):
    service, worker = running
    worker.leave()
    service.admin.delete_topics([f"{service.name}.waiting"])
    assert "waiting does not match the state topic" in service.fork().last_words()


def test_a_worker_overtaken_during_its_restore_does_not_report_a_loss(running, monkeypatch):
    service, _ = running
    config, read_ledgers = load_config(service.config), recovery.read_ledgers

    def read_after_its_successor_wrote(*arguments):
        service.send([{"id": "waits too", "age": 70}])
        service.read(at_least=32)
        return read_ledgers(*arguments)

    monkeypatch.setattr(recovery, "read_ledgers", read_after_its_successor_wrote)
    with connect(config.kafka) as clients:
        known = topics.prepare(clients, lambda: True)
        with pytest.raises(RebalanceInProgressError):
            recovery.Recovery(config, clients, known, lambda: None).restore([0])


def test_a_changed_partition_count(running):
    service, worker = running
    service.admin.create_partitions({service.name: 2})
    assert "partition count" in worker.last_words(15)
    assert "partition count" in service.fork().last_words()


def test_changes_that_would_invalidate_the_counts(running):
    service, worker = running
    worker.leave()
    for old, new, named in [
        ('"score"]\nnominal = {', "]\nnominal = { score = [],", "'score' was learnt as numeric"),
        ('"VD"', '"CBS"', "'VD'"),
        ('"yes", ', "", "'tremor'"),
        ('"diagnosis"', '"outcome"', "target 'diagnosis'"),
    ]:
        service.configure(RECORDS.replace(old, new))
        assert named in service.fork().last_words()
    service.configure(RECORDS.replace(', "score"', "") + 'retired = ["score"]')
    assert set(counts_by_name(export(load_config(service.config)))) == {
        None,
        "age",
        "site",
        "tremor",
    }


def test_a_transaction_that_never_ends(running):
    service, worker = running
    worker.leave()
    producer = KafkaProducer(bootstrap_servers=service.address, transactional_id=service.name)
    producer.init_transactions()
    producer.begin_transaction()
    producer.send(f"{service.name}.state", b"left open", b"key").get()
    hasty = "from streamcredal.service.kafka import clients; clients._HANGING_SECONDS = 1"
    assert "find-hanging" in service.fork(after=hasty).last_words()
    producer.abort_transaction()
    producer.close()


def test_a_later_state_format(running):
    service, worker = running
    worker.leave()
    service.producer.send(f"{service.name}.state", b"\x63future", b"change/9/0/1").get()
    assert "upgrade streamcredal" in service.fork().last_words()


def test_a_state_topic_that_would_lose_data(deploy):
    service = deploy()
    service.admin.create_topics({f"{service.name}.state": {"num_partitions": 1}})
    assert "set cleanup.policy=compact" in service.fork().last_words()


def test_a_topic_that_cannot_be_made_is_spelt_out(deploy):
    service = deploy(kafka="replication_factor = 3")
    words = service.fork().last_words()
    assert f"kafka-topics.sh --bootstrap-server {service.address} --create" in words
    assert ".state --partitions 1 --replication-factor 3" in words
    assert "--config min.insync.replicas=2" in words
    assert "--config cleanup.policy=compact" in words


def test_nearly_everything_refused(deploy):
    service = deploy()
    service.send({"id": i, "renamed": 70} for i in range(1000))
    assert "mostly as no_features" in service.fork().last_words()
    assert service.read("dead_letters") == []


def test_a_broker_that_goes_away_or_was_never_there(new_broker, tmp_path):
    with new_broker() as broker:
        service = Deployment(broker.address, tmp_path, kafka="patience_seconds = 8")
        try:
            worker = service.fork().await_log("Serving")
            broker.stop(kill=True)
            assert "is unreachable" in worker.last_words(8 + 10)
            service.configure(address=f"127.0.0.1:{free_port()}", kafka="patience_seconds = 3")
            assert "Check that the broker is up" in service.fork().last_words(3 + 15)
        finally:
            service.close()
