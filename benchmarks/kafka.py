"""The service on a real broker, with transactions, beside two loops written by hand."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.protocol.consumer import OffsetSpec
from river import naive_bayes

from benchmarks.harness import VERSUS, heading, numeric_table, records, row, versus
from scripts.kafka_broker import Broker, free_port
from tests.deployment import Deployment, wait_until

RECORDS = f"""[records]
target = "label"
classes = [0, 1, 2, 3]
numeric = {[f"f{i}" for i in range(18)]}
[model]
classifier = "calibrated"
"""
TUNED = {"metrics_enabled": False}


def messages(count, first=0):
    stream = records(*numeric_table(min(count, 20_000)))
    for i in range(first, first + count):
        x, y = stream[i % len(stream)]
        yield {"id": i, **x, "label": y}


def send(service, count, first=0):
    for start in range(first, first + count, 100_000):
        service.send(messages(min(100_000, first + count - start), start))


def usual_loop(address, topic):
    """kafka-python, json and river, as tutorials write it: no transactions."""
    consumer = KafkaConsumer(
        topic, bootstrap_servers=address, group_id="usual" + topic, auto_offset_reset="earliest"
    )
    producer, model = KafkaProducer(bootstrap_servers=address), naive_bayes.GaussianNB()
    for record in consumer:
        x = json.loads(record.value)
        id, label = x.pop("id"), x.pop("label")
        reply = {"id": id, "best": model.predict_one(x)}
        model.learn_one(x, label)
        producer.send(f"{topic}.usual", json.dumps(reply).encode(), record.key)


def idle_loop(address, topic):
    """A transaction a poll and a constant reply, with the worker's Kafka settings."""
    consumer = KafkaConsumer(
        topic,
        bootstrap_servers=address,
        group_id="idle" + topic,
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        max_poll_records=5000,
        max_partition_fetch_bytes=2**21,
        **TUNED,
    )
    producer = KafkaProducer(
        bootstrap_servers=address,
        transactional_id=topic,
        batch_size=2**18,
        linger_ms=50,
        retry_backoff_ms=20,
        **TUNED,
    )
    producer.init_transactions()
    while True:
        if polled := consumer.poll(timeout_ms=1000):
            producer.begin_transaction()
            for source, batch in polled.items():
                for record in batch:
                    producer.send(f"{topic}.idle", b'{"id":1}', record.key, None, source.partition)
            offsets = {p: OffsetAndMetadata(batch[-1].offset + 1) for p, batch in polled.items()}
            producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
            producer.commit_transaction()


def written(service, role, partitions=1):
    topic = f"{service.name}.{role}"
    if topic not in service.admin.list_topics():
        return 0
    specs = {TopicPartition(topic, p): OffsetSpec.LATEST for p in range(partitions)}
    return sum(end.offset for end in service.admin.list_partition_offsets(specs).values())


def rate(service, role, count, partitions):
    """Records a second between a tenth and nine tenths of `count`, so start-up is left out."""
    if role == "predictions":
        process = service.start()
    else:
        topic = {f"{service.name}.{role}": {"num_partitions": partitions}}
        service.admin.create_topics(topic, wait_for_metadata=True)
        process = service.start("-m", "benchmarks.kafka", role, service.address, service.name)
    marks = []
    for share in (0.1, 0.9):
        wait_until(
            lambda s=share: written(service, role, partitions) >= s * count, 300, service.logs
        )
        marks.append((written(service, role, partitions), time.perf_counter()))
    process.kill()
    return (marks[1][0] - marks[0][0]) / (marks[1][1] - marks[0][1])


def latencies(service, count=1500):
    service.start().await_log("Serving")
    reader = KafkaConsumer(
        bootstrap_servers=service.address,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
    )
    reader.assign([TopicPartition(f"{service.name}.predictions", 0)])
    sent, delays, producer = {}, [], KafkaProducer(bootstrap_servers=service.address)

    def pace(stream):
        started = time.perf_counter()
        for i, message in enumerate(stream):
            time.sleep(max(started + i / 100 - time.perf_counter(), 0))
            sent[i] = time.perf_counter()
            producer.send(service.name, json.dumps(message).encode(), b"%d" % i)

    threading.Thread(target=pace, args=[list(messages(count))]).start()
    while len(delays) < count:
        for batch in reader.poll(timeout_ms=100).values():
            delays += [time.perf_counter() - sent[int(record.key)] for record in batch]
    reader.close()
    producer.close()
    return 1000 * np.percentile(delays[200:], [50, 99])


def recovery(service, learnt, total):
    """Bring the service to `total` records; then time a new process to its first reply."""
    send(service, total - learnt, learnt)
    worker = service.start().await_log("Serving")
    source = TopicPartition(service.name, 0)

    def caught_up():
        committed = service.admin.list_group_offsets(service.name)[service.name]
        return source in committed and committed[source].offset >= total

    wait_until(caught_up, 600, service.logs)
    worker.leave()
    before = written(service, "predictions")
    send(service, 1, total)
    started, worker = time.perf_counter(), service.start()
    wait_until(lambda: written(service, "predictions") > before)
    taken = time.perf_counter() - started
    worker.leave()
    return taken


def monitor_reading(service):
    """Return the replies a second that a monitor reads, and its memory along the way, in MB."""
    port, marks = free_port(), {}
    monitor = service.start("-m", "streamcredal", "monitor", service.config, "--port", port)
    monitor.await_log("The page is at")
    for target in (100_000, 1_000_000):
        while (
            read := json.load(urlopen(f"http://127.0.0.1:{port}/figures.json"))["total"]["records"]
        ) < target:
            time.sleep(0.3)
        memory = subprocess.check_output(["ps", "-o", "rss=", "-p", str(monitor.pid)])
        marks[target] = read, time.perf_counter(), int(memory) / 1024
    (first, started, early), (last, ended, late) = marks.values()
    return (last - first) / (ended - started), early, late


def main():
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder, "kafka")) as broker:

        def deployed(partitions=1, more=""):
            return closing(
                Deployment(broker.address, Path(folder), partitions, records=RECORDS + more)
            )

        heading("One worker on Kafka, labelled records", *VERSUS)
        for partitions in (1, 6):
            with deployed(partitions) as service:
                send(service, 200_000)
                usual, idle = (
                    rate(service, "usual", 15_000, partitions),
                    rate(service, "idle", 200_000, partitions),
                )
                ours = rate(service, "predictions", 200_000, partitions)
            path = f"`serve`, {partitions} partition{'s' * (partitions > 1)}"
            versus(path, ours, "kafka-python, json and GaussianNB", usual, 4)
            versus(path, ours, "a transactional loop that does nothing", idle, 0.7)

        heading("From send to readable reply, at 100 records/s", "p50", "p99")
        with deployed() as service:
            row(*(f"{delay:.0f} ms" for delay in latencies(service)))

        heading(
            "From starting a process to its first reply, 100,000 ids remembered",
            "records learnt",
            "seconds",
        )
        with deployed(more="[service]\nremembered_ids = 100000") as service:
            for learnt, total in ((0, 100_000), (100_001, 1_000_000)):
                row(f"{total:,}", f"{recovery(service, learnt, total):.2f}")
            reading, early, late = monitor_reading(service)

        heading(
            "The monitor on those replies",
            "replies/s",
            "beside one worker",
            "memory at 100,000",
            "at 1M",
        )
        row(f"{reading:,.0f}", f"{reading / ours:.1f}×", f"{early:.0f} MB", f"{late:.0f} MB")


if __name__ == "__main__":
    {"usual": usual_loop, "idle": idle_loop}[sys.argv[1]](*sys.argv[2:])
