"""The programs in consumers/, and the commands of docker-compose.yml, on the local broker."""

import json
import os
import shutil
import subprocess
import urllib.request

import pytest
import yaml

from scripts.kafka_broker import free_port
from tests.deployment import wait_until
from tests.samples import ROOT

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@pytest.fixture
def stack(deploy, cli, tmp_path):
    """The image's working folder, with topic names of its own; and a way to run commands there."""
    service = deploy(partitions=0)
    for path in (ROOT / "consumers").glob("*.*"):
        text = path.read_text()
        if path.suffix == ".toml":
            for name in ('"dementia"', '"dementia-derived"', '"patients"'):
                text = text.replace(name, f'"{service.name}"')
        (tmp_path / path.name).write_text(text)
    cli("demo", "--write", tmp_path / "cohort.csv")

    def run(program, *arguments):
        files = [tmp_path / a if (tmp_path / a).is_file() else a for a in arguments]
        environment = os.environ | {"KAFKA_BOOTSTRAP_SERVERS": service.address}
        return service.start(*["-m", program] * (program != "python"), *files, env=environment)

    return service, run


def test_the_compose_commands_with_two_consumers_and_the_router(stack):
    service, run = stack
    consumers = [run(*COMPOSE["consumer"]["command"]) for _ in range(2)]
    port = free_port()
    run(*COMPOSE["monitor"]["command"], "--host", "127.0.0.1", "--port", str(port))
    router = run("python", "review_router.py", "patients.toml")
    run(*COMPOSE["replay"]["command"], "--rate", "400")
    service.read("review", at_least=50)
    router.leave()
    run("python", "review_router.py", "patients.toml")
    replies = service.read(at_least=3385)
    assert len({reply["id"] for reply in replies}) == len(replies) == 3385
    assert {reply["partition"] for reply in replies} == set(range(6))
    doubtful = sorted(reply["id"] for reply in replies if len(reply["set"]) > 1)
    assert sorted(reply["id"] for reply in service.read("review", len(doubtful))) == doubtful
    figures = f"http://127.0.0.1:{port}/figures.json"
    wait_until(lambda: json.load(urllib.request.urlopen(figures))["total"]["records"] == 3385)
    for consumer in consumers:
        consumer.leave()


def test_derived_features(stack):
    service, run = stack
    run("streamcredal", "replay", "cohort.csv", "patients.toml")
    run("python", "derived_features.py", "derived_features.toml")
    replies = service.read(at_least=3385)
    assert 0 < sum("decision_ms" in reply["missing"] for reply in replies) < 500
    assert sum(reply["best"] == reply["label"] for reply in replies[-1000:]) > 800


def test_docker_compose_accepts_the_file(unavailable):
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]):
            done = subprocess.run(
                [*command, "config", "--format", "json"], cwd=ROOT, capture_output=True, check=False
            )
            if (
                subprocess.run([*command, "version"], capture_output=True, check=False).returncode
                == 0
            ):
                break
    else:
        unavailable("Docker Compose is not installed")
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    assert {port["host_ip"] for s in services.values() for port in s.get("ports", [])} == {
        "127.0.0.1"
    }
    assert all("healthcheck" in services[name] for name in services.keys() - {"replay"})
    assert "ports" not in services["consumer"]  # or it could not be scaled
