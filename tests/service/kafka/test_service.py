"""The service on a real broker, when all goes well."""

import json
import os
import subprocess
from unittest import mock

import pytest
from kafka.admin import ConfigResource, ConfigResourceType

import streamcredal as sc
from scripts.kafka_broker import free_port
from streamcredal.service import load_config
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.kafka import export, exporting
from tests.deployment import RECORDS, Deployment, messages_of, wait_until
from tests.samples import counts_by_name, mixed_stream, one_by_one, shared
from tests.service.kafka.verifier import without_time
from tests.service.test_processor import BAD_MESSAGES


def test_a_replayed_file_gives_the_replies_of_run_across_a_restart(deploy, cli, tmp_path):
    table = shared("data/hypothyroid.csv")
    inferred = cli("init", table, "--target", "class")
    service = deploy(partitions=0, records=inferred[inferred.index("[records]") :])
    cli("run", table, "--config", service.config, "--predictions", tmp_path / "run.jsonl")
    expected = [json.loads(line) for line in (tmp_path / "run.jsonl").read_text().splitlines()]
    first = service.start().await_log("Waiting for the topic")
    replay = service.start("-m", "streamcredal", "replay", table, service.config, "--rate", 300)
    service.read(at_least=1500)
    first.leave()
    assert len(service.read()) < len(expected) == 3772
    service.start()
    assert without_time(service.read(at_least=3772)) == expected
    assert replay.wait() == 0


def test_labels_and_resends_meet_their_records_after_a_restart(deploy):
    service, (X, y) = deploy(partitions=3), mixed_stream(300)
    service.send(messages_of(X, y[:100] + [None] * 200))
    worker = service.start()
    issued = {reply["id"]: reply["set"] for reply in service.read(at_least=300)}
    worker.leave()
    service.admin.delete_groups([service.name])  # as when its offsets expire
    service.send({"id": i, "diagnosis": label} for i, label in enumerate(y, 1))
    service.start()
    outcomes = [reply for reply in service.read(at_least=500) if reply["event"] == "outcome"]
    assert {o["id"]: o["set"] for o in outcomes} == {i: issued[i] for i in range(101, 301)}
    assert [letter["reason"] for letter in service.read("dead_letters", 100)] == [
        "already_learnt"
    ] * 100
    config = load_config(service.config)
    expected = Blueprint(config).build()
    expected.learn_many(X, y)
    expected.rediscretize()
    assert counts_by_name(export(config)) == counts_by_name(expected)


def test_cases_are_carried_over_to_a_group_with_other_partitions(deploy, cli, tmp_path):
    old, (X, y) = deploy(partitions=2), mixed_stream(80, missing=0)
    whole = messages_of(X, y)
    first = [{k: m[k] for k in ("id", "age", "site")} for m in whole]
    rest = [{k: m[k] for k in ("id", "score", "tremor")} for m in whole]
    labels = [{k: m[k] for k in ("id", "diagnosis")} for m in whole]
    # Twenty each are closed, learnt but open, waiting for a label, and a label alone.
    old.send([*whole[:20], *first[20:60], *labels[20:40], *labels[60:]])
    worker = old.start()
    old.read(at_least=100)
    assert not cli("export", old.config, tmp_path / "old.model")
    assert not (tmp_path / "old.model.cases").exists()
    read_ledgers = exporting.read_ledgers

    def read_while_the_worker_goes_on(*arguments):
        old.send([first[40] | {"age": 1.0}, first[40]])
        old.read(at_least=102)
        return read_ledgers(*arguments)

    with mock.patch.object(exporting, "read_ledgers", read_while_the_worker_goes_on):
        refusal = cli("export", old.config, tmp_path / "old.model", "--cases", fails=True)
    assert "changed while they were read" in refusal
    old.admin.create_partitions({old.name: 3})
    assert "partition count" in worker.last_words(15)
    cli("export", old.config, tmp_path / "old.model")

    new = deploy(partitions=3, records=RECORDS + '[model]\nstart = "old.model"')
    new.send(rest[20:30])
    worker = new.start(
        after="from streamcredal.service.kafka import worker; worker._HANDED_OVER_AT_ONCE = 7"
    )
    assert {reply["event"] for reply in new.read(at_least=10)} == {"revision"}
    worker.leave()
    (tmp_path / "old.model.cases").unlink()
    new.send([*whole[:20], *rest[30:], *labels[40:60], *first[60:]])
    new.start()
    new.read(at_least=100)
    assert [letter["reason"] for letter in new.read("dead_letters", 20)] == ["already_learnt"] * 20
    config = load_config(new.config)
    expected = sc.NaiveCredalClassifier()
    expected.learn_many(X, y)
    assert counts_by_name(export(config), bins=False) == counts_by_name(expected, bins=False)


def test_every_worker_answers_from_what_all_have_learnt(deploy):
    service = deploy(partitions=2)
    workers = [service.start(), service.start()]
    wait_until(lambda: all("[0]" in w.log or "[1]" in w.log for w in workers), explain=service.logs)
    service.send(messages_of(*mixed_stream(500)))
    answered = len(service.read(at_least=500))

    def both_know_all():
        nonlocal answered
        service.send({"id": f"q{answered + i}", "age": 70} for i in range(10))
        answered += 10
        asked = [r for r in service.read(at_least=answered) if "label" not in r][-10:]
        return {(reply["partition"], reply["learnt"]) for reply in asked} == {(0, 500), (1, 500)}

    assert wait_until(both_know_all, 20)
    assert all("classifier calibrated" in worker.log for worker in workers)


def test_a_group_keeps_its_classifier_and_its_open_cases_across_a_restart(deploy):
    service = deploy(partitions=2, records=RECORDS + '[model]\nclassifier = "ncc"')
    X, y = mixed_stream(40, missing=0)
    whole = messages_of(X, y)
    service.send(message | {"score": None} for message in whole)
    worker = service.fork()
    service.read(at_least=40)
    worker.leave()
    service.configure(RECORDS)
    service.send({"id": message["id"], "score": message["score"]} for message in whole)
    service.fork()
    assert sum(reply["event"] == "revision" for reply in service.read(at_least=80)) == 40
    exported, expected = export(load_config(service.config)), sc.NaiveCredalClassifier()
    expected.learn_many(X, y)
    assert exported.kind == "ncc"
    assert counts_by_name(exported, bins=False) == counts_by_name(expected, bins=False)


def test_dead_letters_stay_out_of_logs_and_go_back_once_mended(deploy, cli):
    service = deploy()
    sources = service.send(
        [raw for raw, _ in BAD_MESSAGES] + [{"id": 9, "age": 70, "diagnosis": "AD"}]
    )
    worker = service.start(after="import logging; logging.basicConfig(level=logging.DEBUG)")
    assert service.read(at_least=1)[0]["id"] == 9
    letters = service.read("dead_letters", len(BAD_MESSAGES))
    assert [(d["reason"], d["topic"], (d["partition"], d["offset"])) for d in letters] == [
        (reason, service.name, source)
        for (_, reason), source in zip(BAD_MESSAGES, sources, strict=False)
    ]
    worker.leave()
    assert "Dead letters" in worker.log
    assert "SECRET" not in worker.log

    mended = RECORDS.replace('"no"]', '"no", "SECRET"]').replace('"VD"]', '"VD", "CBS"]')
    service.configure(mended.replace('"score"]', '"score", "weight"]') + "[model]\ns = 2")
    assert "1  undeclared_value" in cli("resend", service.config)
    assert "1 sent back" in cli("resend", service.config, "--reason", "undeclared_value")
    assert "0 sent back" in cli("resend", service.config, "--reason", "undeclared_value")
    assert "undeclared_value" not in cli("resend", service.config)
    service.start()
    reply = service.read(at_least=2)[1]
    assert (reply["learnt"], len(reply["set"]), "weight" in reply["missing"]) == (1, 4, True)


def test_the_model_digest_outlasts_a_restart_and_old_cases_leave_an_idle_worker(deploy):
    service = deploy(records=RECORDS + "[service]\nkeep_cases_days = 1")
    messages = messages_of(*mixed_stream(3))
    service.send([*messages, {"id": 1, "retract": True}, {"id": "a", "age": 70}])
    worker = service.start()
    service.read(at_least=5)
    worker.leave()
    service.send([{"id": "b", "age": 70}])
    worker = service.start()
    digests = [reply["model"] for reply in service.read(at_least=6)]
    assert (len(set(digests[:4])), len(set(digests[3:]))) == (4, 1)
    worker.leave()
    service.configure(RECORDS + "[service]\nforget_after_days = 0.00001")
    service.start()
    assert [reply["event"] for reply in service.read(at_least=8)[6:]] == ["forgotten"] * 2
    assert export(load_config(service.config)).n_learnt == 0
    latest = {record.key: record.value for record in wait_until(lambda: service.records("waiting"))}
    assert [latest[b"kept/%d" % i] for i in (1, 2, 3)] == [None] * 3


def test_it_starts_from_a_saved_model_which_is_stored_once(deploy, cli, tmp_path):
    X, y = mixed_stream(400)
    start = sc.NaiveCredalClassifier()
    start.learn_many(X[:300], y[:300])
    start.save(tmp_path / "start.model")
    service = deploy(partitions=3, records=RECORDS + '[model]\nstart = "start.model"')
    service.send(messages_of(X[300:], y[300:]))
    service.start()
    assert min(reply["learnt"] for reply in service.read(at_least=100)) == 300
    (tmp_path / "start.model").unlink()  # as on another machine
    cli("export", service.config, tmp_path / "now.model")
    start.learn_many(X[300:], y[300:])
    assert counts_by_name(sc.load(tmp_path / "now.model"), bins=False) == counts_by_name(
        start, bins=False
    )


def test_its_topics_are_compacted_and_snapshots_replace_changes(deploy):
    service = deploy()
    worker = service.start(
        after="from streamcredal.service.kafka import state_topic\n"
        "state_topic.SNAPSHOT_AFTER_CHANGES, state_topic.PART_BYTES = 2, 500"
    )
    messages = messages_of(*mixed_stream(350))
    for start in range(0, 350, 50):
        service.send(messages[start : start + 50])
        service.read(at_least=start + 50)
    worker.leave()
    latest = {record.key: record.value for record in service.records("state")}
    live = [key.split(b"/") for key, value in latest.items() if value]
    assert len({sequence for kind, sequence, *_ in live if kind == b"snapshot"}) == 1
    assert 1 < len(live) < len(latest) / 2
    assert export(load_config(service.config)).n_learnt == 350
    topic = f"{service.name}.waiting"
    settings = service.admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])[
        "topic"
    ][topic]
    assert settings["cleanup.policy"]["value"] == "compact"
    assert int(settings["max.compaction.lag.ms"]["value"]) <= 86_400_000


def test_an_idle_worker_expires_records(deploy):
    service = deploy(records=RECORDS + "[service]\nwaiting_days = 0.00001")
    service.send([{"id": "gone", "age": 70}])
    service.start().await_log("expired unlabelled")
    assert [reply["event"] for reply in service.read(at_least=2)] == ["prediction", "expired"]
    wait_until(lambda: len(service.records("waiting")) == 2)
    assert service.records("waiting")[-1].value is None


@pytest.fixture
def secured(new_broker, tmp_path):
    """A broker with a SASL_SSL listener too, its address there, and its certificate."""
    store, certificate, port = tmp_path / "keys.p12", tmp_path / "ca.pem", free_port()
    keytool = ["keytool", "-keystore", store, "-storepass", "storepass", "-alias", "broker"]
    new_key = ["-genkeypair", "-keyalg", "RSA", "-dname", "CN=broker", "-ext", "SAN=IP:127.0.0.1"]
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_ncc="hunter2";'
    broker = new_broker(
        extra={
            "listeners": f"SASL_SSL://127.0.0.1:{port}",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.location": store.as_posix(),
            "ssl.keystore.password": "storepass",
        }
    )
    for action in (new_key, ["-exportcert", "-rfc", "-file", certificate]):
        subprocess.run([*keytool, *action], check=True, capture_output=True)
    with broker:
        service = Deployment(broker.address, tmp_path)
        yield service, f"127.0.0.1:{port}", certificate
        service.close()
        broker.stop(kill=True)


def test_sasl_ssl_with_the_secret_from_the_environment(secured):
    service, address, certificate = secured
    client = (
        '[kafka.client]\nsecurity_protocol = "SASL_SSL"\nsasl_mechanism = "PLAIN"\n'
        'sasl_plain_username = "ncc"\nsasl_plain_password = "${KAFKA_PASSWORD}"\n'
        f'ssl_cafile = "{certificate.as_posix()}"\nbootstrap_timeout_ms = 5000'
    )
    service.configure(kafka=client, address=address)
    service.send([{"id": 1, "age": 70}])
    refused = service.start(env=os.environ | {"KAFKA_PASSWORD": "wrong-secret"})
    assert "login" in refused.last_words()
    assert "wrong-secret" not in refused.log
    service.start(env=os.environ | {"KAFKA_PASSWORD": "hunter2"})
    assert service.read(at_least=1)[0]["id"] == 1


def test_a_retraction_reaches_the_export_and_outlasts_a_restart(deploy):
    service, messages = deploy(partitions=2), messages_of(*mixed_stream(40))
    retractions = [message | {"retract": True} for message in messages[:10]]
    service.send(messages + retractions)
    worker = service.start()
    service.read(at_least=50)
    worker.leave()
    service.send((retractions + messages[:10]) * 15)  # enough to look like a broken sender
    service.start()
    assert {letter["reason"] for letter in service.read("dead_letters", 300)} == {"retracted"}
    config = load_config(service.config)
    expected = Blueprint(config).build()
    expected.learn_many(*(column[10:] for column in mixed_stream(40)))
    assert counts_by_name(export(config), bins=False) == counts_by_name(expected, bins=False)


def test_a_worker_without_the_starting_models_file_keeps_its_settings(deploy, tmp_path):
    X, y = mixed_stream(400, missing=0.2)
    start = sc.NaiveCredalClassifier(costs={"VD": 9}, reading=sc.ReadingRules(missing=[-999]))
    start.learn_many(X[:300], y[:300])
    start.save(tmp_path / "start.model")
    service = deploy(records=RECORDS + '[model]\nstart = "start.model"')
    service.start().await_log("Serving partitions [0]").leave()
    (tmp_path / "start.model").unlink()
    marked = [{k: -999 if v is None else v for k, v in x.items()} for x in X[300:]]
    service.send(messages_of(marked, y[300:]))
    service.start()
    expected = one_by_one(start, X[300:], y[300:])
    assert [frozenset(reply["set"]) for reply in service.read(at_least=100)] == expected
    assert export(load_config(service.config)).costs == {"VD": 9}
