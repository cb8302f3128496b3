"""Exactly once, through kills.

`make chaos` runs the long form, on three brokers, by setting STREAMCREDAL_CHAOS_KILLS.
"""

import itertools
import json
import os
import random
import signal
import threading
import time
from contextlib import contextmanager

from tests.deployment import RECORDS, Deployment, messages_of, wait_until
from tests.samples import mixed_stream
from tests.service.kafka.faults import STEPS
from tests.service.kafka.killing import LONG, QUICK, SESSION_SECONDS, SWEEP, await_fault, start
from tests.service.kafka.verifier import verify, without_time

KILLS = int(os.environ.get("STREAMCREDAL_CHAOS_KILLS", len(STEPS) + 2))
CREW = 4
CALIBRATED = RECORDS + '[model]\nclassifier = "calibrated"\n'


@contextmanager
def feeding(service, messages):
    """Send a few messages every moment, and give the list of them with where each went."""
    sent, done = [], threading.Event()

    def feed():
        while not done.wait(0.1):
            batch = list(itertools.islice(messages, 10))
            sent.extend(zip(batch, service.send(batch), strict=True))

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield sent
    finally:
        done.set()
        thread.join()


def hospital_traffic(chance):
    """Labelled records, records whose label comes later, resends and rubbish."""
    X, y = mixed_stream(5000)
    due = []
    for i, (x, label) in enumerate(itertools.cycle(zip(X, y, strict=True))):
        late = chance.random() < 0.5
        record = {"id": i, **x} | ({} if late else {"diagnosis": label})
        yield record
        if late:
            due.append({"id": i, "diagnosis": label})
        elif chance.random() < 0.2:
            due.append(chance.choice([record, b"{broken"]))
        if len(due) > 100:
            yield due.pop(chance.randrange(100))


def await_answers(service, sent):
    def all_answered():
        return len(service.records("predictions")) + len(service.records("dead_letters")) >= len(
            sent
        )

    wait_until(all_answered, 120, service.logs)
    for worker in service.workers:
        if worker.poll() is None:
            worker.await_log("Serving").leave()


def kill_workers(service, count, chance):
    """Start crews of workers and kill them, at each step of a commit in turn and at random."""
    faults = list(itertools.islice(itertools.cycle([*STEPS, *["random"] * 3]), count))
    faults += ["leave"] * (1 + count // 20)
    chance.shuffle(faults)
    for first in range(0, len(faults), CREW):
        crew = {start(service, f, chance.randint(1, 5)): f for f in faults[first : first + CREW]}
        for worker, fault in sorted(crew.items(), key=lambda pair: pair[1] in STEPS):
            if fault in STEPS:
                await_fault(service, worker, f"SIGKILL at {fault}")
            else:
                worker.await_log("Serving")
                time.sleep(chance.uniform(0, 0.5))
                worker.leave() if fault == "leave" else worker.kill()
            worker.wait()


def freeze_a_worker(service, step):
    frozen = start(service, step, 3, "SIGSTOP")
    await_fault(service, frozen, "SIGSTOP")
    time.sleep(2 * SESSION_SECONDS + 1)
    frozen.send_signal(signal.SIGCONT)
    wait_until(lambda: "Serving" in frozen.log.partition("SIGSTOP")[2], 60, service.logs)
    frozen.leave()


def partitions_of(service, role):
    return service.ask(service.admin.describe_topics, [f"{service.name}.{role}"])[0]["partitions"]


def await_full_replication(service, replicas):
    def in_sync():
        topics = service.ask(service.admin.describe_topics)
        return all(len(p["isr_nodes"]) == replicas for t in topics for p in t["partitions"])

    wait_until(in_sync)


@contextmanager
def leader_killed(cluster, service, role):
    """Kill the broker that leads a topic's first partition, and start it again afterwards."""
    await_full_replication(service, len(cluster.brokers))
    leader = cluster.brokers[partitions_of(service, role)[0]["leader_id"]]
    leader.stop(kill=True)
    yield
    # A lone broker that sweeps as it starts can leave a transaction hanging.
    leader.start({} if len(cluster.brokers) > 1 else {SWEEP: "10000"})


def await_more_replies(service):
    service.read(at_least=len(service.records("predictions")) + 200)


def test_one_worker_on_one_partition_equals_run(cluster, tmp_path, request, cli):
    chance = random.Random(2003)
    service = Deployment(
        cluster.address, tmp_path, kafka=QUICK, records=CALIBRATED + "coverage = 0.9"
    )
    request.addfinalizer(service.close)
    X, y = mixed_stream(20_000)
    messages = messages_of(X, [None if i % 5 == 0 else label for i, label in enumerate(y)])
    steps = [step for step in STEPS if step != "sent dead_letters"]
    with feeding(service, iter(messages)) as sent:
        for step in steps if LONG else steps[-4:]:
            await_fault(service, start(service, step, chance.randint(2, 6)), f"SIGKILL at {step}")
    start(service)
    await_answers(service, sent)
    table, expected = tmp_path / "records.jsonl", tmp_path / "expected.jsonl"
    table.write_text("".join(json.dumps(message) + "\n" for message, _ in sent))
    cli("run", table, "--config", service.config, "--predictions", expected)
    assert without_time(service.read()) == [
        json.loads(line) for line in expected.read_text().splitlines()
    ]
    print(verify(service, sent))


def test_many_workers_on_six_partitions(cluster, tmp_path, request):
    chance, began = random.Random(2003), time.monotonic()
    service = Deployment(cluster.address, tmp_path, partitions=6, kafka=QUICK, records=CALIBRATED)
    request.addfinalizer(service.close)
    with feeding(service, hospital_traffic(chance)) as sent:
        without_a_broker = KILLS // 4 if LONG else 0
        kill_workers(service, KILLS - without_a_broker, chance)
        print(f"{KILLS - without_a_broker} kills took {time.monotonic() - began:.0f} s")
        if without_a_broker:
            with leader_killed(cluster, service, "predictions"):
                kill_workers(service, without_a_broker, chance)
        steady = [start(service), start(service)]
        for step in ["flushed", "sent offsets", "begun"] if LONG else ["flushed"]:
            freeze_a_worker(service, step)
        steady.append(start(service).await_log("Serving"))
        with leader_killed(cluster, service, "state"):
            if LONG:  # the other two brokers must carry on without it
                await_more_replies(service)
        await_more_replies(service)
    assert [worker.poll() for worker in steady] == [None] * 3, service.logs()
    await_answers(service, sent)
    kills = sum(worker.poll() == -signal.SIGKILL for worker in service.workers)
    assert kills == KILLS
    for role in ("predictions", "dead_letters", "state", "waiting"):
        copies = {len(partition["replica_nodes"]) for partition in partitions_of(service, role)}
        assert copies == {len(cluster.brokers)}
        assert service.setting(role, "min.insync.replicas") == ("2" if LONG else "1")
    print(f"{kills} kills on {len(cluster.brokers)} brokers:", verify(service, sent))
