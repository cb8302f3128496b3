"""Run a real Apache Kafka on 127.0.0.1, from the jars that Maven fetches. Needs Java 17 and Maven.

python scripts/kafka_broker.py [--port 9092] [--data FOLDER]
"""

import argparse
import base64
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

KAFKA_VERSION = "4.3.1"
PROTOCOLS = "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,LOGIN:SASL_PLAINTEXT"
POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>streamcredal</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


class UnavailableError(Exception):
    """Java, Maven or Kafka's jars cannot be had here."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def fetch_jars() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "streamcredal")
    jars = cache / f"kafka-{KAFKA_VERSION}"
    if not shutil.which("java") or not (jars.exists() or shutil.which("mvn")):
        raise UnavailableError("a Kafka broker needs Java 17 and Maven on the PATH")
    if not jars.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as work:
            Path(work, "pom.xml").write_text(POM)
            command = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            maven = subprocess.run(command, cwd=work, capture_output=True, text=True, check=False)
            if maven.returncode:
                raise UnavailableError(f"Maven could not fetch Kafka:\n{maven.stdout[-2000:]}")
            with suppress(OSError):  # another process was quicker
                Path(work, "jars").rename(jars)
    return jars


class Quorum(NamedTuple):
    """What the nodes of one cluster agree on."""

    cluster_id: str
    controllers: dict[int, str]  # addresses by node id

    @classmethod
    def of(cls, nodes: int) -> Self:
        cluster_id = "A" + base64.urlsafe_b64encode(uuid.uuid4().bytes).decode()[1:22]
        return cls(cluster_id, {node: f"127.0.0.1:{free_port()}" for node in range(1, nodes + 1)})


class Broker:
    """A KRaft node, by default the only one. Its data outlives `stop`, so it can start again.

    A `small` one starts sooner and takes less memory, but is slower under a long, heavy load.
    """

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        extra: Mapping[str, str] | None = None,
        *,
        small: bool = False,
        node: int = 1,
        quorum: Quorum | None = None,
    ) -> None:
        self.folder, self.port = folder.resolve(), port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        size = ["-Xmx384m", "-XX:TieredStopAtLevel=1"] if small else ["-Xmx1g"]
        self._java = ["java", *size, "-XX:+UseSerialGC", "-cp", str(fetch_jars() / "*")]
        self._process: subprocess.Popen[bytes] | None = None
        self._log = self.folder / "broker.log"
        extra, quorum = dict(extra or {}), quorum or Quorum.of(1)
        listeners = ",".join(
            filter(None, [f"PLAINTEXT://{self.address}", extra.pop("listeners", "")])
        )
        voters = ",".join(f"{voter}@{address}" for voter, address in quorum.controllers.items())
        replicas = min(len(quorum.controllers), 3)
        settings = {
            "process.roles": "broker,controller",
            "node.id": node,
            "controller.quorum.voters": voters,
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": PROTOCOLS,
            "listeners": f"{listeners},CONTROLLER://{quorum.controllers[node]}",
            "advertised.listeners": listeners,
            "log.dirs": (self.folder / "data").as_posix(),
            "log.cleaner.dedupe.buffer.size": 2**23,
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.replication.factor": replicas,
            "offsets.topic.num.partitions": 2,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": max(replicas - 1, 1),
            "transaction.state.log.num.partitions": 2,
        } | extra
        self.folder.mkdir(parents=True, exist_ok=True)
        self._properties = self.folder / "server.properties"
        self._properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        if not (self.folder / "data" / "meta.properties").exists():
            self._format(quorum.cluster_id)

    def _format(self, cluster_id: str) -> None:
        tool = ["kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", str(self._properties)]
        done = subprocess.run([*self._java, *tool], capture_output=True, text=True, check=False)
        if done.returncode:
            raise UnavailableError(f"Kafka does not run on this Java:\n{done.stderr[-2000:]}")

    def start(self, overrides: Mapping[str, str] | None = None) -> None:
        self.launch(overrides)
        self.await_start()

    def launch(self, overrides: Mapping[str, str] | None = None) -> None:
        command = [*self._java, "kafka.Kafka", str(self._properties)]
        for key, value in (overrides or {}).items():
            command += ["--override", f"{key}={value}"]
        with self._log.open("wb") as output:
            self._process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)

    def await_start(self) -> None:
        assert self._process is not None
        deadline = time.monotonic() + 120
        while b"Kafka Server started" not in self._log.read_bytes():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop(kill=True)
                raise RuntimeError(f"Kafka did not start:\n{self._log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self, kill: bool = False) -> None:
        if self._process is not None:
            self._process.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
            self._process.wait()
            self._process = None

    def wait(self) -> None:
        if self._process is not None:
            self._process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Cluster:
    """Small brokers that are also the controllers, so that three outlive the loss of any one.

    `default.replication.factor` stays at 1, as it often does on real clusters.
    """

    def __init__(self, folder: Path, nodes: int, extra: Mapping[str, str] | None = None) -> None:
        quorum = Quorum.of(nodes)
        self.brokers = {
            node: Broker(folder / str(node), extra=extra, small=True, node=node, quorum=quorum)
            for node in quorum.controllers
        }
        self.address = ",".join(broker.address for broker in self.brokers.values())

    def __enter__(self) -> Self:
        try:
            for broker in self.brokers.values():  # none is ready until most of them run
                broker.launch()
            for broker in self.brokers.values():
                broker.await_start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for broker in self.brokers.values():
            broker.stop(kill=True)  # the last one could not hand its work to another


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, default=Path(".kafka"), help="default: .kafka")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), Broker(arguments.data, arguments.port) as broker:
            print(
                f"Kafka {KAFKA_VERSION} listens on {broker.address}; Ctrl-C stops it.", flush=True
            )
            broker.wait()
    except (UnavailableError, RuntimeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
