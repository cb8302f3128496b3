"""One worker on a real broker, with transactions, beside two loops written by hand."""

import json
import threading
import time
from urllib.request import urlopen

import numpy as np
import psutil
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.harness import VERSUS, heading, row, versus
from benchmarks.services import (
    committed,
    complete,
    labelled,
    labelled_late,
    new_broker,
    send,
    written,
)
from scripts.kafka_broker import free_port
from tests.deployment import wait_until

MESSAGES = 120_000
FEW, MANY = 100_000, 400_000


def rate(service, process, role, count, partitions):
    """Messages a second between a tenth and nine tenths of `count`, so start-up is left out."""
    marks = []
    for share in (0.1, 0.9):
        wait_until(
            lambda s=share: written(service, role, partitions) >= s * count, 300, service.logs
        )
        marks.append((written(service, role, partitions), time.perf_counter()))
    process.kill()
    return (marks[1][0] - marks[0][0]) / (marks[1][1] - marks[0][1])


def worker_rate(service, partitions):
    return rate(service, service.start(), "predictions", MESSAGES, partitions)


def loop_rate(service, loop, partitions, count=MESSAGES, sends=1):
    """Time a loop that sends so many messages for each that it reads."""
    roles = [f"{loop}{number}" for number in range(sends)]
    topics = {f"{service.name}.{role}": {"num_partitions": partitions} for role in roles}
    service.admin.create_topics(topics, wait_for_metadata=True)
    process = service.start(
        "-m", "benchmarks.kafka_loops", loop, service.address, service.name, *roles
    )
    return rate(service, process, roles[0], count, partitions)


def latencies(service, count=1200):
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

    threading.Thread(target=pace, args=[list(labelled(count))]).start()
    while len(delays) < count:
        for batch in reader.poll(timeout_ms=100).values():
            delays += [time.perf_counter() - sent[int(record.key)] for record in batch]
    reader.close()
    producer.close()
    return 1000 * np.percentile(delays[200:], [50, 99])


def recovery(service, learnt, total):
    """Bring the service to `total` records; then time a new process to its first reply."""
    send(service, labelled(total - learnt, learnt))
    worker = service.start().await_log("Serving")
    wait_until(lambda: committed(service) >= total, 600, service.logs)
    worker.leave()
    before = written(service, "predictions")
    send(service, labelled(1, total))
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
    for target in (FEW, MANY):
        while (
            read := json.load(urlopen(f"http://127.0.0.1:{port}/figures.json"))["total"]["records"]
        ) < target:
            time.sleep(0.3)
        memory = psutil.Process(monitor.pid).memory_info().rss
        marks[target] = read, time.perf_counter(), memory / 2**20
    (first, started, early), (last, ended, late) = marks.values()
    return (last - first) / (ended - started), early, late


def main():
    with new_broker() as deployed:
        heading("One worker on Kafka, in messages a second", *VERSUS)
        idle_peer = "a transactional loop that sends as many and does nothing"
        for path, messages, partitions, peer in (
            ("complete labelled records, 1 partition", complete, 1, idle_peer),
            ("complete labelled records, 6 partitions", complete, 6, idle_peer),
            ("labelled, 60% stay open, 6 partitions", labelled, 6, "that loop, storing none"),
        ):
            with deployed(partitions) as service:
                send(service, messages(MESSAGES))
                usual = loop_rate(service, "usual", partitions, 15_000)
                idle, ours = (
                    loop_rate(service, "idle", partitions),
                    worker_rate(service, partitions),
                )
            versus(path, ours, "kafka-python, json and GaussianNB", usual)
            versus(path, ours, peer, idle)
        with deployed(6) as service:
            send(service, labelled_late(MESSAGES // 2))
            idle = loop_rate(service, "idle", 6, sends=2)  # a reply, and a waiting case or its end
            versus("every label late, 6 partitions", worker_rate(service, 6), idle_peer, idle)

        heading("From send to readable reply, at 100 records/s", "p50", "p99")
        with deployed() as service:
            row(*(f"{delay:.0f} ms" for delay in latencies(service)))

        heading(
            f"From starting a process to its first reply, {FEW:,} ids remembered",
            "records learnt",
            "seconds",
        )
        with deployed(more=f"[service]\nremembered_ids = {FEW}") as service:
            for learnt, total in ((0, FEW), (FEW + 1, MANY)):
                row(f"{total:,}", f"{recovery(service, learnt, total):.2f}")
            reading, early, late = monitor_reading(service)

        heading(
            "The monitor on those replies",
            "replies/s",
            "beside one worker",
            f"memory at {FEW:,}",
            f"at {MANY:,}",
        )
        row(f"{reading:,.0f}", f"{reading / ours:.1f}×", f"{early:.0f} MB", f"{late:.0f} MB")
