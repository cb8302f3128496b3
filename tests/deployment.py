"""A service on a real broker, seen from outside: its topics, and its workers as processes."""

import json
import subprocess
import sys
import time
import uuid

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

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


class Worker(subprocess.Popen):
    def __init__(self, command, log_path, env=None):
        self.log_path = log_path
        with log_path.open("wb") as log:
            super().__init__(
                [sys.executable, *map(str, command)], stdout=log, stderr=log, cwd=ROOT, env=env
            )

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


class Deployment:
    def __init__(self, address, folder, partitions=1, **sections):
        self.address, self.folder, self.name = address, folder, f"t{uuid.uuid4().hex[:10]}"
        self.config = folder / f"{self.name}.toml"
        self.workers, self._readers = [], {}
        self.configure(**sections)
        self.admin = KafkaAdminClient(bootstrap_servers=address, reconnect_backoff_max_ms=500)
        self.producer = KafkaProducer(
            bootstrap_servers=address,
            linger_ms=20,
            batch_size=2**17,
            max_request_size=2**24,
            reconnect_backoff_max_ms=500,
        )
        if partitions:
            topic = {"num_partitions": partitions, "configs": {"max.message.bytes": str(2**24)}}
            self.admin.create_topics({self.name: topic}, wait_for_metadata=True)

    def configure(self, records=RECORDS, kafka="", address=None):
        self.config.write_text(
            f'[kafka]\nbootstrap_servers = "{address or self.address}"\ngroup = "{self.name}"\n'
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
            if topic not in self.admin.list_topics():
                return []
            consumer = KafkaConsumer(
                bootstrap_servers=self.address,
                isolation_level="read_committed",
                auto_offset_reset="earliest",
                max_poll_records=20_000,
                fetch_max_wait_ms=50,
                reconnect_backoff_max_ms=500,
            )
            partitions = wait_until(lambda: consumer.partitions_for_topic(topic))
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
