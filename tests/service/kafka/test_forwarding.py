"""Sources on the real broker."""

import json
import threading
import urllib.request
from contextlib import closing

from kafka import KafkaProducer

from scripts.kafka_broker import free_port
from streamcredal.service.kafka.health import metrics_of, trouble_of
from streamcredal.service.kafka.watchdog import Vitals
from tests.deployment import RECORDS, wait_until
from tests.service.registry import StandInRegistry, record_schema

CODECS = ["gzip", "lz4", "snappy", "zstd"]
SOURCES = """
paths = {{ id = "unused.id" }}
[service]
metrics_port = {port}
[[sources]]
topic = "{name}.labs"
paths = {{ id = "{id_path}", score = "labs[?code=='s'].value | [0]" }}
[[sources]]
topic = "{name}.labels"
format = "avro"
registry = {{ url = "{registry}", patience_seconds = 0.5 }}
paths = {{ id = "case", diagnosis = "dx" }}
"""


def result(i, holder="patient"):
    nested = {holder: {"mrn": f"{i}.0", "name": "SECRET"}, "labs": [{"code": "s", "value": i}]}
    return json.dumps(nested).encode()


def test_sources_are_forwarded_once(deploy, cli):
    service, port = deploy(partitions=0), free_port()
    name, admin = service.name, service.admin
    labs, labels = f"{name}.labs", f"{name}.labels"
    sizes = {labs: {"num_partitions": 3}, labels: {"num_partitions": 1}}
    admin.create_topics(sizes, wait_for_metadata=True)

    def send(topic, values, partition, codec=None):
        options = {"compression_type": codec, "linger_ms": 50}
        with closing(KafkaProducer(bootstrap_servers=service.address, **options)) as producer:
            sent = [producer.send(topic, value, b"other", partition=partition) for value in values]
            assert all(future.get(30) for future in sent)

    def start(id_path):
        text = SOURCES.format(name=name, port=port, id_path=id_path, registry=registry.url)
        service.configure(RECORDS + text)
        return service.start()

    with StandInRegistry() as registry:
        frame = registry.register("label", record_schema("Label", case="long", dx="string"))
        for n, codec in enumerate(CODECS):
            send(labs, map(result, range(25 * n, 25 * n + 25)), n % 3, codec)
        send(labs, [result(100, "subject")], 2)
        worker = start("patient.mrn")
        service.read(at_least=100)
        (letter,) = service.read("dead_letters", 1)
        assert (letter["reason"], letter["topic"], letter["partition"]) == ("missing_id", labs, 2)
        wait_until(lambda: urllib.request.urlopen(f"http://127.0.0.1:{port}/health").status == 200)

        admin.create_partitions({labs: 5})
        wait_until(lambda: len(admin.describe_topics([labs])[0]["partitions"]) == 5)
        send(labs, map(result, range(101, 110)), 4)
        service.read(at_least=109, seconds=30)

        # A registry that is down stops both loops, and makes no dead letter.
        registry.failures = [503] * 100
        send(labels, [frame({"case": i, "dx": "AD"}) for i in range(100)], 0, "zstd")
        assert "schema registry" in worker.last_words()
        registry.failures = []

        admin.delete_groups([f"{name}.sources"])  # as when its offsets expire
        assert not admin.list_group_offsets(f"{name}.sources")[f"{name}.sources"]
        cli("resend", service.config, "--reason", "missing_id")
        worker = start("(patient || subject).mrn")
        service.read(at_least=210)
        worker.leave()

    replies = service.read()
    by_event = {"prediction": [], "outcome": []}
    for reply in replies:
        by_event[reply["event"]].append(int(float(reply["id"])))
    assert sorted(by_event["prediction"]) == list(range(110))
    assert sorted(by_event["outcome"]) == list(range(100))
    assert len(service.read("dead_letters")) == 1
    plain_senders = service.send({"id": i} for i in range(110))
    assert all(r["partition"] == plain_senders[int(float(r["id"]))][0] for r in replies)
    assert {reply["partition"] for reply in replies} == {0, 1, 2}
    assert "SECRET" not in service.logs()


def test_neither_loop_hides_the_others_stall():
    stop = threading.Event()
    well, stalled = Vitals(stop, beats=9, lag=1), Vitals(stop, beats=5, silent_seconds=40, lag=2)
    assert trouble_of([well, well]) is None
    for loops in ([well, stalled], [stalled, well], [well, Vitals(stop, lag=2)]):
        figures = {s.name: s.value for family in metrics_of(loops) for s in family.samples}
        assert trouble_of(loops) == "no answer"
        assert figures["streamcredal_worker_healthy"] == 0
        assert figures["streamcredal_worker_lag_records"] == 3
    well.failing["group"] = "cause"
    assert trouble_of([stalled, well]) == "cause"
