"""Exactly once, through kills. `make chaos` runs the long form."""

import itertools
import json
import os
import random
import signal
import threading
import time
from contextlib import contextmanager

import pytest

from tests.deployment import RECORDS, Deployment, messages_of, wait_until
from tests.samples import mixed_stream
from tests.service.kafka.faults import STEPS
from tests.service.kafka.verifier import verify, without_time

LONG = bool(os.environ.get("STREAMCREDAL_LONG_CHAOS"))
SESSION_SECONDS = 3  # short, so that each kill costs seconds rather than ten
QUICK = f"[kafka.client]\nsession_timeout_ms = {SESSION_SECONDS}000\ntransaction_timeout_ms = 4000"


@pytest.fixture(scope="module")
def own_broker(new_broker):
    with new_broker(extra={"group.min.session.timeout.ms": "1000"}) as broker:
        yield broker
        broker.stop(kill=True)


def start(service, step=None, after_commits=0, name="SIGKILL"):
    arm = f"from tests.service.kafka.faults import arm; arm({step!r}, {after_commits}, {name!r})"
    return service.start(after=arm)


def await_fault(service, worker, fault):
    wait_until(lambda: fault in worker.log or worker.poll() is not None, 120, service.logs)
    assert fault in worker.log, worker.log


@contextmanager
def feeding(service, messages):
    """Send a few messages every moment, and give the list of them with where each went."""
    sent, done = [], threading.Event()

    def feed():
        while not done.wait(0.1):
            batch = list(itertools.islice(messages, 15))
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


def test_three_workers_on_six_partitions(own_broker, tmp_path, request):
    chance = random.Random(2003)
    service = Deployment(own_broker.address, tmp_path, partitions=6, kafka=QUICK)
    request.addfinalizer(service.close)
    faults = [*STEPS, *["random"] * 5, "leave"] * 4 if LONG else [*STEPS, "random", "leave"]
    chance.shuffle(faults)
    kills = 0
    with feeding(service, hospital_traffic(chance)) as sent:
        for first in range(0, len(faults), 3):
            crew = {start(service, f, chance.randint(1, 5)): f for f in faults[first : first + 3]}
            for worker, fault in sorted(crew.items(), key=lambda pair: pair[1] in STEPS):
                if fault in STEPS:
                    await_fault(service, worker, f"SIGKILL at {fault}")
                else:
                    worker.await_log("Serving")
                    time.sleep(chance.uniform(0, 1))
                    worker.leave() if fault == "leave" else worker.kill()
                kills += worker.wait() == -signal.SIGKILL
        steady = [start(service), start(service)]
        for step in ["flushed", "sent offsets", "begun"][: 3 if LONG else 1]:
            frozen = start(service, step, 3, "SIGSTOP")
            await_fault(service, frozen, "SIGSTOP")
            time.sleep(2 * SESSION_SECONDS + 1)
            frozen.send_signal(signal.SIGCONT)
            wait_until(
                lambda w=frozen: "Serving" in w.log.partition("SIGSTOP")[2], 60, service.logs
            )
            frozen.leave()
        steady.append(start(service).await_log("Serving"))
        own_broker.stop(kill=True)
        own_broker.start()
        before = len(sent)
        wait_until(lambda: len(sent) > before + 200)
    assert [worker.poll() for worker in steady] == [None] * 3, service.logs()
    await_answers(service, sent)
    assert kills >= (50 if LONG else 10)
    print(f"{kills} kills:", verify(service, sent))


def test_one_worker_on_one_partition_equals_run(own_broker, tmp_path, request, cli):
    chance = random.Random(2003)
    records = RECORDS + "[model]\ncoverage = 0.9\nmax_features = 3"  # state beyond the counts
    service = Deployment(own_broker.address, tmp_path, kafka=QUICK, records=records)
    request.addfinalizer(service.close)
    X, y = mixed_stream(60_000)
    messages = messages_of(X, [None if i % 5 == 0 else label for i, label in enumerate(y)])
    steps = [step for step in STEPS if step != "sent dead_letters"]
    with feeding(service, iter(messages)) as sent:
        for step in steps * 2 if LONG else steps[-4:]:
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
