"""A service on a real broker, seen from outside: its topics, and its workers as processes."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import RetriableError

from streamcredal.cli import main
from tests.samples import ROOT

RECORDS = """
[records]
target = "diagnosis"
classes = ["AD", "DLB", "VD"]
numeric = ["age", "score"]
nominal = { site = [], tremor = ["yes", "no"] }
"""


def wait_until(condition, seconds=90, explain=str):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out\n{explain()}"
        time.sleep(0.05)
    return result


def messages_of(X, y, first=1):
    return [
        {"id": i, **x, "diagnosis": label}
        for i, (x, label) in enumerate(zip(X, y, strict=True), first)
    ]


class Logged:
    """What tests ask of a process that has a `log_path` and the methods of a Popen."""

    @property
    def log(self):
        return self.log_path.read_text()

    def await_log(self, text):
        wait_until(lambda: text in self.log or self.poll() is not None, explain=lambda: self.log)
        assert text in self.log, self.log
        return self

    def leave(self):
        self.terminate()
        assert self.wait(30) == 0, self.log

    def last_words(self, seconds=60):
        assert self.wait(seconds) == 1, self.log
        assert "Traceback" not in self.log, self.log
        return self.log[self.log.rindex("streamcredal: ") :]


class Worker(Logged, subprocess.Popen):
    def __init__(self, command, log_path, env=None):
        self.log_path = log_path
        with log_path.open("wb") as log:
            super().__init__(
                [sys.executable, *map(str, command)], stdout=log, stderr=log, cwd=ROOT, env=env
            )


class ForkedWorker(Logged):
    """A worker forked from a process that has loaded everything, which saves seconds of CPU."""

    def __init__(self, config, log_path, after):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.service.kafka.warm_parent"])
        self.log_path = log_path
        log_path.touch()
        self._process = context.Process(target=_serve, args=(config, log_path, after))
        self._process.start()
        self.kill, self.terminate = self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=None):
        self._process.join(seconds)
        return self.poll()

    def send_signal(self, number):
        os.kill(self._process.pid, number)


def _serve(config, log_path, after):
    with log_path.open("wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    exec(after, {})
    sys.exit(main(["serve", str(config)]))


class Deployment:
    def __init__(self, address, folder, partitions=1, **sections):
        """`address` may list several brokers, with commas; each then holds all the records."""
        self.address, self.folder, self.name = address, folder, f"t{uuid.uuid4().hex[:10]}"
        self.config = folder / f"{self.name}.toml"
        self.workers, self._readers = [], {}
        self.configure(**sections)
        self._servers = address.split(",")
        self.admin = KafkaAdminClient(bootstrap_servers=self._servers, reconnect_backoff_max_ms=500)
        self.producer = KafkaProducer(
            bootstrap_servers=self._servers,
            linger_ms=20,
            batch_size=2**17,
            max_request_size=2**24,
            reconnect_backoff_max_ms=500,
        )
        if partitions:
            topic = {
                "num_partitions": partitions,
                "replication_factor": len(self._servers),
                "configs": {"max.message.bytes": str(2**24)},
            }
            self.admin.create_topics({self.name: topic}, wait_for_metadata=True)

    def configure(self, records=RECORDS, kafka="", address=None):
        servers = (address or self.address).split(",")
        listed = json.dumps(servers if len(servers) > 1 else servers[0])
        self.config.write_text(
            f'[kafka]\nbootstrap_servers = {listed}\ngroup = "{self.name}"\n'
            f'records = "{self.name}"\n{kafka}\n{records}'
        )

    def start(self, *command, env=None, after=""):
        """Start a Python command: by default a worker, which first runs the code `after`."""
        serve = f"{after}\nfrom streamcredal.cli import main\nraise SystemExit(main())"
        command = command or ("-c", serve, "serve", self.config)
        self.workers.append(
            Worker(command, self.folder / f"{self.name}.{len(self.workers)}.log", env)
        )
        return self.workers[-1]

    def fork(self, after=""):
        """Start a worker as `start` does, but at once."""
        log_path = self.folder / f"{self.name}.{len(self.workers)}.log"
        self.workers.append(ForkedWorker(self.config, log_path, after))
        return self.workers[-1]

    def send(self, messages):
        """Send dictionaries keyed by id, or raw values. Return where each one went."""
        futures = [
            self.producer.send(self.name, json.dumps(m).encode(), str(m["id"]).encode())
            if isinstance(m, dict)
            else self.producer.send(self.name, m, b"key")
            for m in messages
        ]
        self.producer.flush()
        return [(future.get().partition, future.get().offset) for future in futures]

    def records(self, role):
        """All that is committed so far in one of the service's topics."""
        topic = f"{self.name}.{role}"
        if role not in self._readers:
            if topic not in self.ask(self.admin.list_topics):
                return []
            consumer = KafkaConsumer(
                bootstrap_servers=self._servers,
                isolation_level="read_committed",
                auto_offset_reset="earliest",
                max_poll_records=20_000,
                fetch_max_wait_ms=50,
                reconnect_backoff_max_ms=500,
            )
            partitions = wait_until(lambda: self.ask(consumer.partitions_for_topic, topic))
            consumer.assign([TopicPartition(topic, p) for p in partitions])
            self._readers[role] = consumer, []
        consumer, seen = self._readers[role]
        deadline = time.monotonic() + 1  # replies may never pause
        while time.monotonic() < deadline and (polled := consumer.poll(timeout_ms=100)):
            seen += [record for records in polled.values() for record in records]
        return seen

    def read(self, role="predictions", at_least=0, seconds=90):
        wait_until(lambda: len(self.records(role)) >= at_least, seconds, self.logs)
        return [json.loads(record.value) for record in self.records(role)]

    def setting(self, role, key):
        topic = f"{self.name}.{role}"
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, [key])
        found = self.ask(self.admin.describe_configs, [resource], config_filter="all")
        return found["topic"][topic][key]["value"]

    def ask(self, question, *arguments, **options):
        """Put a request until it is answered, as a broker may just have been killed."""

        def attempt():
            with suppress(RetriableError):
                return [question(*arguments, **options)]

        return wait_until(attempt)[0]

    def alter(self, role, settings):
        topic = f"{self.name}.{role}"
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, settings)
        assert self.admin.alter_configs([resource], raise_on_unknown=False)["topic"][topic] == "OK"
        wait_until(lambda: all(self.setting(role, key) == settings[key] for key in settings))

    def logs(self):
        return "\n".join(worker.log[-1500:] for worker in self.workers[-6:])

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        for client in (
            self.admin,
            self.producer,
            *(reader for reader, _ in self._readers.values()),
        ):
            client.close()
