"""These fail if kafka-python moves a private name that internals.py uses.

test_compaction.py does the same for its consumer, and test_refusals.py for the split of a batch.
"""

import threading
from contextlib import closing
from itertools import islice

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import KafkaError, MessageSizeTooLargeError, UnknownTopicOrPartitionError

from scripts.kafka_broker import free_port
from streamcredal.service import load_config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import connect
from streamcredal.service.kafka.internals import AdminClient, Producer, keep_rejoining
from tests.deployment import wait_until


def test_a_producer_closes_with_unsent_messages(deploy):
    service = deploy()
    producer = Producer(bootstrap_servers=service.address, linger_ms=60_000)
    assert producer._closed is False
    producer.send(service.name, b"unsent")

    def gives_up(timeout):
        raise KafkaError

    producer.flush = gives_up
    producer.close(timeout=0)
    wait_until(lambda: not producer._sender.is_alive(), 10)
    with pytest.raises(KafkaError, match="closed"):
        producer.send(service.name, b"too late")


def test_messages_sent_to_a_partition_keep_their_order_and_their_checks(deploy):
    service = deploy(partitions=2)
    place, limits = TopicPartition(service.name, 1), {"batch_size": 500, "max_request_size": 5000}
    sent = [(b"%d" % i, b"x" * i if i % 7 else None) for i in range(200)]
    with closing(Producer(bootstrap_servers=service.address, linger_ms=5, **limits)) as producer:
        futures = list(producer.send_to(place, sent[:-1]))
        with pytest.raises(MessageSizeTooLargeError):
            list(producer.send_to(place, [sent[-1], (b"key", b"x" * 5000)]))
        offsets = [future.get(30).offset for future in futures]
        assert offsets[0] == 0
        assert 10 < len(offsets) < 150
    with closing(KafkaConsumer(bootstrap_servers=service.address)) as consumer:
        consumer.assign([place])
        consumer.seek(place, 0)
        assert [(r.key, r.value) for r in islice(consumer, 200)] == sent


def test_an_admin_client_that_cannot_connect_leaves_no_thread():
    before = set(threading.enumerate())
    with pytest.raises(KafkaError):
        AdminClient(bootstrap_servers=f"127.0.0.1:{free_port()}", bootstrap_timeout_ms=200)
    assert set(threading.enumerate()) <= before


def test_an_admin_client_reports_why_it_has_no_settings(broker):
    with (
        closing(AdminClient(bootstrap_servers=broker.address)) as admin,
        pytest.raises(UnknownTopicOrPartitionError),
    ):
        admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, "never-made")])


def test_requests_find_another_broker_when_theirs_has_gone(deploy):
    service = deploy(kafka="patience_seconds = 20")
    with connect(load_config(service.config).kafka) as clients:
        assert clients.group_offsets(service.name, service.name) == {}
        coordinators = clients.admin._manager.cluster._coordinators
        [group] = coordinators
        coordinators[group] = 99
        assert clients.group_offsets(service.name, service.name) == {}
        clients.admin._controller_id = 99
        assert topics.create(clients, f"{service.name}.new", 2).partitions == 2


def test_a_consumer_can_be_made_to_rejoin(deploy):
    service = deploy()
    consumer = KafkaConsumer(service.name, bootstrap_servers=service.address, group_id=service.name)

    def generation():
        consumer.poll(timeout_ms=500)
        return consumer.group_metadata().generation_id

    with closing(consumer):
        wait_until(lambda: generation() > 0 and consumer.assignment(), 30)
        settled = generation()
        assert generation() == settled
        keep_rejoining(consumer)
        wait_until(lambda: generation() > settled, 10)
