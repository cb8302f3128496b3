"""What more partitions and more workers cost on Kafka."""

import time
from contextlib import closing

from kafka import KafkaProducer

from benchmarks.harness import heading, row
from benchmarks.services import committed, cpu_seconds, labelled, new_broker, produce, send
from streamcredal.service import load_config
from streamcredal.service.kafka.clients import connect
from streamcredal.service.kafka.exporting import committed_replica
from tests.deployment import wait_until

BURSTS, BURST_GAP_SECONDS = 16, 0.3
BACKLOG, PARTITIONS = 120_000, 6
WARM_UP = 5000  # records, after which numeric features are seldom recut


def warm_up(service):
    send(service, labelled(WARM_UP))
    wait_until(lambda: committed(service) >= WARM_UP, explain=service.logs)


def burst_cpu(service, worker, size):
    """Return the worker's CPU seconds for each burst of so many labelled records."""
    first, before = committed(service), cpu_seconds(worker)
    for start in range(first, first + BURSTS * size, size):
        send(service, labelled(size, start))
        time.sleep(BURST_GAP_SECONDS)
    wait_until(lambda: committed(service) >= first + BURSTS * size, explain=service.logs)
    return (cpu_seconds(worker) - before) / BURSTS


def burst_costs(deployed, partitions, sizes):
    with deployed(partitions) as service:
        worker = service.start().await_log("Serving")
        warm_up(service)
        return [burst_cpu(service, worker, size) for size in sizes]


def start_workers(service, count):
    workers = [service.start() for _ in range(count)]

    def has_its_share(worker):
        latest = worker.log.rpartition("Serving partitions [")
        return latest[1] and latest[2].partition("]")[0].count(",") + 1 == PARTITIONS // count

    wait_until(lambda: all(map(has_its_share, workers)), explain=service.logs)
    return workers


def work_off_backlog(service, workers):
    """Return the records a second, and all the workers' CPU seconds for each record."""
    # Sent in one transaction, the whole backlog becomes readable at one moment.
    sender = KafkaProducer(
        bootstrap_servers=service.address, transactional_id=service.name, batch_size=2**18
    )
    with closing(sender):
        sender.init_transactions()
        sender.begin_transaction()
        produce(sender, service, labelled(BACKLOG, WARM_UP))
        sender.commit_transaction()
    started, before = time.perf_counter(), cpu_seconds(*workers)
    wait_until(lambda: committed(service) >= WARM_UP + BACKLOG, explain=service.logs)
    return BACKLOG / (time.perf_counter() - started), (cpu_seconds(*workers) - before) / BACKLOG


def following_cpu(replica):
    """Return the CPU seconds that it takes to learn one of the backlog's records second-hand."""
    started = time.process_time()
    while replica.model.n_learnt < WARM_UP + BACKLOG:
        replica.follow()
        time.sleep(0.01)
    return (time.process_time() - started) / BACKLOG


def scaled(deployed, count):
    with deployed(PARTITIONS) as service:
        workers, config = start_workers(service, count), load_config(service.config)
        warm_up(service)
        with connect(config.kafka) as clients:
            replica = committed_replica(config, clients)
            return *work_off_backlog(service, workers), following_cpu(replica)


def main():
    with new_broker() as deployed:
        heading("A worker's CPU time for a burst", "records", "6 partitions", "48", "ratio")
        sizes = (2000, 500, 50)
        costs = [burst_costs(deployed, partitions, sizes) for partitions in (6, 48)]
        for size, few, many in zip(sizes, *costs, strict=True):
            row(f"{size:,}", f"{1e3 * few:.0f} ms", f"{1e3 * many:.0f} ms", f"{many / few:.1f}×")

        heading(
            f"A backlog of labelled records on {PARTITIONS} partitions",
            "workers",
            "records/s",
            "their CPU time for a record",
            "CPU time to follow another's record",
        )
        for count in (1, 2):
            speed, own, following = scaled(deployed, count)
            row(count, f"{speed:,.0f}", f"{1e6 * own:.0f} µs", f"{1e6 * following:.1f} µs")
