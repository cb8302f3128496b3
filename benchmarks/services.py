"""What the benchmarks of the service share: its messages, and ways to watch a deployment."""

import json
import tempfile
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path

import psutil
from kafka import TopicPartition
from kafka.protocol.consumer import OffsetSpec

from benchmarks.harness import numeric_table, records
from scripts.kafka_broker import Broker
from tests.deployment import Deployment

RECORDS = f"""[records]
target = "label"
classes = [0, 1, 2, 3]
numeric = {[f"f{i}" for i in range(18)]}
[model]
classifier = "calibrated"
"""
LABEL_DELAY = 10_000  # cases; more than a poll holds, so that each is really stored while it waits


@cache
def _stream(missing):
    return records(*numeric_table(20_000, missing=missing))


def labelled(count, first=0, missing=0.05):
    """With a twentieth of the values missing, three cases in five lack one and stay open."""
    stream = _stream(missing)
    for i in range(first, first + count):
        x, y = stream[i % len(stream)]
        yield {"id": i, **x, "label": y}


def complete(count):
    return labelled(count, missing=0)


def labelled_late(cases):
    """Two messages for each case: its record, and much later its label."""
    labels = []
    for message in labelled(cases):
        labels.append({"id": message["id"], "label": message.pop("label")})
        yield message
        if len(labels) > LABEL_DELAY:
            yield labels[-1 - LABEL_DELAY]
    yield from labels[-LABEL_DELAY:]


def produce(producer, service, messages):
    for message in messages:
        producer.send(service.name, json.dumps(message).encode(), b"%d" % message["id"])
    producer.flush()


def send(service, messages):
    produce(service.producer, service, messages)


def written(service, role, partitions=1):
    topic = f"{service.name}.{role}"
    if topic not in service.admin.list_topics():
        return 0
    specs = {TopicPartition(topic, p): OffsetSpec.LATEST for p in range(partitions)}
    return sum(end.offset for end in service.admin.list_partition_offsets(specs).values())


def committed(service):
    offsets = service.admin.list_group_offsets(service.name)[service.name]
    return sum(place.offset for place in offsets.values())


def cpu_seconds(*processes):
    times = [psutil.Process(process.pid).cpu_times() for process in processes]
    return sum(spent.user + spent.system for spent in times)


def deployed_on(address, folder, partitions=1, more=""):
    return closing(Deployment(address, folder, partitions, records=RECORDS + more))


@contextmanager
def new_broker():
    """Give a function that deploys a service on a broker of its own."""
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder, "kafka")) as broker:
        yield partial(deployed_on, broker.address, Path(folder))
