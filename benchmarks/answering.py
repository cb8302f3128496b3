"""The service without Kafka: the processor's time for a message, and the answer over HTTP."""

import http.client
import json
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.harness import heading, row
from benchmarks.services import RECORDS, cpu_seconds, labelled, labelled_late
from scripts.kafka_broker import free_port
from streamcredal.service import load_config
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.ledger import Ledger
from streamcredal.service.processor import Processor
from streamcredal.service.stdio import Line
from tests.deployment import Worker

CASES, POLL, REQUESTS = 20_000, 5000, 3000


def processed(folder, messages, settings=""):
    """Return the processor's CPU seconds for a message, after the first poll, and its model."""
    (folder / "config.toml").write_text(f"{RECORDS}[service]\n{settings}")
    config = load_config(folder / "config.toml")
    processor, ledger = Processor(*Blueprint.starting(config)), Ledger(config.service)
    lines = [Line(json.dumps(message).encode(), i) for i, message in enumerate(messages)]
    processor.process(0, ledger, lines[:POLL], 0)
    started = time.process_time()
    for start in range(POLL, len(lines), POLL):
        processor.process(0, ledger, lines[start : start + POLL], 0)
    return (time.process_time() - started) / (len(lines) - POLL), processor.model


def ask(connection, body):
    started = time.perf_counter()
    connection.request("POST", "/classify", body)
    response = connection.getresponse()
    response.read()
    assert response.status == 200
    return time.perf_counter() - started


def http_answers(folder, model):
    """Return the seconds that each request took, and the server's CPU seconds for one."""
    model.save(folder / "model")
    port, bodies = free_port(), []
    for message in labelled(REQUESTS):
        del message["id"], message["label"]
        bodies.append(json.dumps(message).encode())
    server = Worker(["-m", "streamcredal", "api", folder / "model", "--port", port], folder / "log")
    try:
        server.await_log("Answering at")
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            before, delays = cpu_seconds(server), [ask(connection, body) for body in bodies]
            return delays, (cpu_seconds(server) - before) / REQUESTS
    finally:
        server.kill()
        server.wait()


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        heading("The processor alone", "messages", "CPU time for one")
        for path, messages, settings in (
            ("labelled records", labelled, ""),
            ("every label late", labelled_late, ""),
            ("labelled, with `next_tests`", labelled, "next_tests = true"),
            ("labelled, with `explain`", labelled, "explain = true"),
        ):
            spent, model = processed(folder, messages(CASES), settings)
            row(path, f"{1e6 * spent:.0f} µs")

        heading(
            "The HTTP answer, to one client that asks without a pause",
            "answers/s",
            "p50",
            "p99",
            "the server's CPU time for one",
        )
        delays, spent = http_answers(folder, model)
        times = (*np.percentile(delays, [50, 99]), spent)
        row(f"{len(delays) / sum(delays):,.0f}", *(f"{1e3 * taken:.2f} ms" for taken in times))
