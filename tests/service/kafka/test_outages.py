"""What an operator reads when the broker resets its connections."""

import json
import time
from contextlib import closing

import pytest

from scripts.kafka_broker import free_port
from tests.deployment import Deployment, wait_until
from tests.monitor.reading import address_in, expect_count, expect_status, metrics_at
from tests.service.kafka.proxy import Proxy

LOST, BACK = "does not answer", "answers again"


@pytest.fixture(scope="module")
def proxy(new_broker):
    port = free_port()
    with closing(Proxy(port)) as proxy:
        advertised = {"advertised.listeners": f"PLAINTEXT://{proxy.address}"}
        with new_broker(port=port, extra=advertised) as broker:
            yield proxy
            broker.stop(kill=True)


@pytest.fixture
def service(proxy, tmp_path):
    with closing(Deployment(proxy.address, tmp_path)) as service:
        yield service
        proxy.come_back()


def command(service, name, *arguments):
    return service.start("-m", "streamcredal", name, *arguments)


def lines_since(process, start):
    """The lines after `start`, but for the one that a worker logs at every rebalance."""
    return [line for line in process.log[start:].splitlines() if "Serving partitions" not in line]


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "in a transaction"])
def test_one_line_when_the_broker_goes_and_one_when_it_is_back(service, proxy, page, busy):
    service.configure(kafka="[kafka.client]\nbootstrap_timeout_ms = 2000")  # so several attempts
    worker = service.fork().await_log("Serving")
    router = service.start("consumers/review_router.py", service.config)
    monitor = command(service, "monitor", service.config, "--port", 0).await_log("The page is at")
    service.send([{"id": "before", "age": 70}])
    service.read("review", at_least=1)
    starts = {process: len(process.log) for process in (worker, router, monitor)}
    page.goto(address := address_in(monitor, "The page is at"))

    if busy:
        proxy.go_down_at(b'"event":"prediction","id":"during"')
    service.producer.send(service.name, json.dumps({"id": "during", "age": 70}).encode(), b"key")
    if not busy:
        service.read("review", at_least=2)
        proxy.down = True
    for process in starts:
        process.await_log(LOST)
    expect_status(page, "Cannot reach the broker", "Check that the broker is up")
    metrics = metrics_at(address)
    assert metrics["feed_up"] == 0
    assert not {"lag_records", "workers", 'determinacy{since="window"}'} & metrics.keys()
    time.sleep(5)  # time to repeat themselves, and for an open transaction to time out
    proxy.come_back()
    service.send([{"id": "after", "age": 70}])
    for role in ("predictions", "review"):
        assert [reply["id"] for reply in service.read(role, 3)] == ["before", "during", "after"]

    expect_count(page, "Cases waiting", 3)
    expect_status(page, "Live")
    for process, start in starts.items():
        process.await_log(BACK).leave()
        lines = lines_since(process, start)
        assert len(lines) == 2, process.log
        assert LOST in lines[0]
        assert BACK in lines[1]


def test_a_commit_that_takes_several_attempts_is_logged_once(service):
    # The first commit stores the empty shard; then one record takes four attempts, and one two.
    failing = "from tests.service.kafka.faults import fail_commits; fail_commits({2, 3, 4, 6})"
    worker = service.fork(after=failing).await_log("Serving")
    for count in (1, 2):
        service.send([{"id": count, "age": 70, "diagnosis": "AD"}])
        replies = service.read(at_least=count)
        assert worker.log.count("back to the last commit after CommitFailedError") == count
    assert [(reply["id"], reply["learnt"]) for reply in replies] == [(1, 0), (2, 1)]


def test_a_worker_that_gives_up_with_unsent_replies(service, proxy):
    service.configure(kafka="patience_seconds = 6")
    worker = service.fork().await_log("Serving")
    start = len(worker.log)
    proxy.go_down_at(b'"event":"prediction"')
    service.producer.send(service.name, b'{"id": 1, "age": 70}', b"key")
    assert "is unreachable" in worker.last_words()
    lines = lines_since(worker, start)
    assert len(lines) == 2, worker.log
    assert LOST in lines[0]


def test_the_short_commands_end_with_one_line(service, proxy, tmp_path):
    service.send([{"id": 1, "age": 70, "tremor": "undeclared"}])
    worker = service.fork()
    service.read("dead_letters", at_least=1)
    worker.leave()
    service.configure(kafka="patience_seconds = 2")
    table = tmp_path / "records.csv"
    table.write_text("id,age,score,site,tremor,diagnosis\nreplayed,70,1,a,no,AD\n")
    resend = ["resend", service.config, "--reason", "undeclared_value"]
    group = f"{service.name}.resend.undeclared_value".encode()
    committing = group + bytes([len(group) + 1]) + group  # the transaction's id, then the group's
    for trigger, arguments in [
        (b"replayed", ["replay", table, service.config]),
        (b'{"id": 1, "age"', resend),
        (committing, resend),
        (f"{service.name}.state".encode(), ["export", service.config, tmp_path / "out.model"]),
    ]:
        proxy.go_down_at(trigger)
        process = command(service, *arguments)
        assert "is unreachable" in process.last_words()
        assert len(process.log.splitlines()) == 1, process.log
        proxy.come_back()


def test_the_clients_own_log_on_request(service, proxy):
    service.configure(kafka='client_log = "warning"')
    worker = service.fork().await_log("Serving")
    proxy.go_down_at(b'"event":"prediction"')
    service.producer.send(service.name, b'{"id": "SECRET", "age": 70}', b"key")
    wait_until(lambda: LOST in worker.log, explain=service.logs)
    assert "ERROR kafka.net." in worker.log
    assert "Traceback" not in worker.log
    assert "SECRET" not in worker.log
