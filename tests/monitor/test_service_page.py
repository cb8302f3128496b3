"""The live page on a real broker, with workers that stop in every way."""

import json
import re

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition
from playwright.sync_api import expect

from tests.browsing import assert_readable_everywhere, rows_of
from tests.deployment import RECORDS, messages_of, wait_until
from tests.monitor.reading import (
    address_in,
    bins_of,
    bins_shown,
    expect_count,
    expect_status,
    fetch,
    metrics_at,
)
from tests.samples import mixed_stream

HANGS_WHILE = """
import os, time
from streamcredal.service.processor import Processor
process = Processor.process
def hanging(*arguments):
    while os.path.exists({flag!r}):
        time.sleep(0.05)
    return process(*arguments)
Processor.process = hanging
"""


def test_each_reason_for_silence_is_told_apart(deploy, launch, page, promtool, tmp_path):
    service, flag = deploy(partitions=3), tmp_path / "hang"
    _, address = launch("monitor", service.config, "--stall", 3)
    page.goto(address)
    expect_status(page, "Cannot read the answers", "that the service has run")
    first = service.fork(HANGS_WHILE.format(flag=str(flag))).await_log("Serving")
    expect_status(page, "No record is arriving", "A worker is running", "system that sends")
    service.send([b"broken"] * 3)
    expect_status(page, "Messages arrive, but all are refused", "invalid_json")
    expect_count(page, "Messages refused", 3)

    X, y = mixed_stream(200)
    messages = iter(messages_of(X, y))
    second = service.fork()
    wait_until(lambda: re.search(r"Serving partitions \[\d", second.log))
    expect_count(page, "Workers running", 2)
    flag.touch()
    service.send([next(messages) for _ in range(30)])
    expect_status(page, "A worker is not answering", "of 3 partitions")
    assert metrics_at(address)["stuck_partitions"] in (1, 2)
    flag.unlink()
    expect_status(page, "Live")
    worker_metrics = fetch(f"{address_in(second, 'Health and metrics at')}/metrics")
    assert 'streamcredal_worker_replies_total{event="prediction"}' in worker_metrics
    promtool("metrics", text=worker_metrics)
    promtool("metrics", text=fetch(f"{address}/metrics"))

    sender = KafkaProducer(bootstrap_servers=service.address, transactional_id=service.name)
    sender.init_transactions()
    sender.begin_transaction()
    sender.send(service.name, json.dumps(next(messages)).encode(), b"31").get()
    expect_status(page, "No record is arriving", "has not committed")
    sender.commit_transaction()
    sender.close()
    second.leave()
    expect_status(page, "1 of 2 workers stopped", "taken over")
    expect_count(page, "Records learnt", 31)
    expect_count(page, "Messages not yet read", 0)  # although a marker ends that partition
    first.leave()
    expect_status(page, "No worker is running", "No message is waiting")
    service.send([next(messages) for _ in range(7)])
    expect_status(page, "No worker is running", "Up to 7 messages")
    assert_readable_everywhere(page)
    service.fork()
    expect(page.locator("#status-no_worker")).to_have_count(0)
    expect_count(page, "Records learnt", 38)


def test_the_counts_outlast_the_replies_that_they_came_from(deploy, launch, page):
    settings = "[service]\nnext_tests = true\nmax_waiting = 20\nkeep_cases_days = 1"
    service = deploy(partitions=3, records=f"{RECORDS}\n{settings}")
    workers = [service.fork(), service.fork()]
    X, y = mixed_stream(200, missing=0.25)
    X = [x | {"age": 70} for x in X]
    service.send(messages_of(X, y[:110] + [None] * 90))
    replies = service.read(at_least=230)  # each partition has room for 20 of the 90
    gone = {reply["id"] for reply in replies if reply["event"] == "expired"}
    late = [number for number in range(111, 201) if number not in gone]
    service.send([{"id": number, "diagnosis": y[number - 1]} for number in late[:25]])
    service.send([{"id": number, "retract": True} for number in (1, 2, 3, late[-1])])
    replies = service.read(at_least=259)
    page.goto(launch("monitor", service.config)[1])  # which rebuilds all from the topics
    for name, count in (("Records learnt", 132), ("Cases waiting", 34), ("expired", 30)):
        expect_count(page, name, count)
    expect(page.locator("#scope")).to_contain_text("25 came late, for answers given from")
    answers = {r["id"]: r for r in replies if r["event"] == "prediction"}
    judged = [answers[number] for number in [*range(1, 111), *late[:25]] if answers[number]["set"]]
    guesses = [(r["probability"], r["best"] == y[r["id"] - 1]) for r in judged]
    wait_until(lambda: bins_shown(page) == bins_of(guesses), 10)
    offers = [test for r in answers.values() for test in r.get("next_tests", ())]
    chances = [test["chance_of_single"] for test in offers if test["feature"] == "score"]
    assert ["score", str(len(chances)), f"{sum(chances):.1f}"] in rows_of(page, "tests")

    for worker in workers:
        worker.leave()
    service.admin.delete_records(
        {TopicPartition(f"{service.name}.predictions", p): -1 for p in range(3)}
    )
    page.goto(launch("monitor", service.config)[1])
    expect(page.locator("#scope")).to_contain_text("Kafka has deleted older replies")
    expect_count(page, "Cases waiting", 34)
    expect_count(page, "Records learnt", 132)

    offsets = service.admin.list_group_offsets(service.name)[service.name]
    released = {p: OffsetAndMetadata(o.offset, o.metadata.split()[0]) for p, o in offsets.items()}
    service.admin.alter_group_offsets(service.name, released)
    expect_count(page, "Cases waiting", "not known")
    service.fork()
    expect_count(page, "Cases waiting", 34)
