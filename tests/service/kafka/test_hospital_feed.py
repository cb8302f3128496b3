"""hypothyroid as a hospital would send it: in pieces, nested and compressed, from two systems."""

import json
import random
import signal
import zlib
from collections import Counter

from kafka import KafkaProducer

from streamcredal.service import load_config
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.kafka import export
from tests.deployment import Deployment, wait_until
from tests.samples import counts_by_name, real_table, shared
from tests.service.kafka.killing import QUICK, await_fault, start

LABS = [["TSH", "T3"], ["TT4", "T4U", "FTI"]]
PARTITIONS = {"results": 5, "labels": 2}  # and the records topic has 3
FAULTS = ["flushed", "sent offsets", "committed", "begun", "flushed", "sent offsets"]


def configuration(cli, name):
    flat = cli("init", shared("data/hypothyroid.csv"), "--target", "class")
    paths = "\n".join(
        f'"{column}" = "results[?code==\'{column}\'].value | [0]"'
        if any(column in panel for panel in LABS)
        else f'"{column}" = \'history."{column}"\''
        for column in real_table("hypothyroid")[0][0]
        if f'"{column}"' in flat or f"\n{column} =" in flat
    )
    return f"""{flat[flat.index("[records]") :]}
[[sources]]
topic = "{name}.labels"
paths = {{ id = "discharge.visit", class = "discharge.diagnosis" }}
[[sources]]
topic = "{name}.results"
[sources.paths]
id = "visit.number"
{paths}
"""


def traffic(X, y, chance):
    """Each case's messages are spread over the time of 400 others, so labels come at any point."""
    timed = []
    for visit, (x, label) in enumerate(zip(X, y, strict=True)):
        known = {name: value for name, value in x.items() if value is not None}
        panels = [
            [{"code": code, "value": float(known.pop(code))} for code in panel if code in known]
            for panel in LABS
        ]
        pieces = [{"history": known}, *({"results": panel} for panel in panels if panel)]
        messages = [("results", visit, {"visit": {"number": visit}, **piece}) for piece in pieces]
        discharge = {"discharge": {"visit": str(visit), "diagnosis": label}}
        messages += [("labels", visit, discharge)] * chance.choice([1, 1, 2, 3])
        timed += [(visit + 400 * chance.random(), message) for message in messages]
    return [message for _, message in sorted(timed, key=lambda pair: pair[0])]


def send(service, messages, codec):
    producer = KafkaProducer(
        bootstrap_servers=service.address.split(","), compression_type=codec, linger_ms=20
    )
    for source, visit, message in messages:
        key = f"{source}-{visit}".encode()
        # The ward's client has librdkafka's partitioner, and the laboratory's has Java's.
        partition = zlib.crc32(key) % PARTITIONS[source] if source == "labels" else None
        producer.send(
            f"{service.name}.{source}", json.dumps(message).encode(), key, partition=partition
        )
    producer.close()


def test_every_case_is_learnt_once_through_kills(cluster, tmp_path, request, cli):
    X, y = real_table("hypothyroid")
    service = Deployment(cluster.address, tmp_path, partitions=3)
    request.addfinalizer(service.close)
    service.configure(kafka=QUICK, records=configuration(cli, service.name))
    topics = {
        f"{service.name}.{source}": {"num_partitions": count, "replication_factor": -1}
        for source, count in PARTITIONS.items()
    }
    service.admin.create_topics(topics, wait_for_metadata=True)
    messages = traffic(X, y, random.Random(2003))

    steady, share = start(service), len(messages) // len(FAULTS) + 1
    for turn, fault in enumerate(FAULTS):
        doomed = start(service, fault, after_commits=1).await_log("Serving")
        part = messages[turn * share : (turn + 1) * share]
        for first, codec in enumerate(["zstd", "lz4", "snappy", "gzip"]):
            send(service, part[first * share // 4 : (first + 1) * share // 4], codec)
        await_fault(service, doomed, f"SIGKILL at {fault}")
        assert doomed.wait() == -signal.SIGKILL

    def answered():
        return len(service.records("predictions")) + len(service.records("dead_letters"))

    wait_until(lambda: answered() >= len(messages), 180, service.logs)
    steady.leave()
    replies, letters = service.read(), service.read("dead_letters")
    assert len({(r["partition"], r["offset"]) for r in replies + letters}) == answered()
    assert answered() == len(messages)
    assert {letter["reason"] for letter in letters} == {"already_learnt"}
    assert {r["event"] for r in replies} == {"prediction", "outcome", "early_label", "revision"}
    learnt = [r for r in replies if r["event"] in ("prediction", "outcome") and "label" in r]
    assert Counter((int(r["id"]), r["label"]) for r in learnt) == Counter(enumerate(y))

    config = load_config(service.config)
    served, one_pass = export(config), Blueprint(config).build()
    one_pass.learn_many([{name: x[name] for name in config.records.features} for x in X], y)
    for model in (served, one_pass):
        model.rediscretize()
    assert (served.kind, len(served.features)) == ("calibrated", len(config.records.features))
    assert counts_by_name(served) == counts_by_name(one_pass)
