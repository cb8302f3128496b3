"""Work that can never be committed stops, and is not reported as healthy meanwhile."""

import re
import urllib.request
from urllib.error import HTTPError

import pytest

from streamcredal.errors import ServiceError
from streamcredal.service import load_config
from streamcredal.service.kafka import replay
from tests.deployment import wait_until
from tests.service.kafka.loops import routing


def health(worker):
    address = re.search(r"http://\S+/health", worker.log)[0]
    try:
        with urllib.request.urlopen(address) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        with error:
            return error.code, error.read().decode()


def test_a_reply_too_large_for_its_topic_stops_the_worker_and_is_not_lost(deploy):
    service = deploy()
    worker = service.fork().await_log("Serving")
    service.alter("predictions", {"max.message.bytes": "400"})
    ids = [1, 2, "SECRET" * 40, 4]
    service.send({"id": case, "age": 70} for case in ids)
    words = worker.last_words(20)
    assert f"topic {service.name}.predictions (MessageSizeTooLargeError)" in words
    assert "max.message.bytes" in words
    assert "SECRET" not in worker.log
    service.alter("predictions", {"max.message.bytes": "4000"})
    service.fork()
    assert [reply["id"] for reply in service.read(at_least=4, seconds=8)] == ids


def test_the_router_and_replay_stop_at_what_a_topic_refuses(deploy):
    service = deploy(kafka="[kafka.client]\nmax_request_size = 1000")
    config = load_config(service.config)
    compacted = {"configs": {"cleanup.policy": "compact"}}
    made = {f"{service.name}.predictions": {}, f"{service.name}.review": compacted}
    service.admin.create_topics(made, wait_for_metadata=True)
    service.producer.send(f"{service.name}.predictions", b"without a key").get()
    words = r"review \(InvalidRecordError\).* needs a key"
    with pytest.raises(ServiceError, match=words), routing(config) as router:
        router.exception(20)
    with pytest.raises(ServiceError, match="max_request_size"):
        replay(config, [(b"key", b"x" * 2000)])
    service.alter("review", {"max.message.bytes": "500"})
    config.kafka.records = f"{service.name}.review"
    with pytest.raises(ServiceError, match="batch_size"):  # each would fit, but not their batch
        replay(config, [(b"key", b"x" * 50)] * 100)


def test_commits_that_keep_failing_are_unhealthy_and_then_stop_the_worker(deploy):
    service = deploy(kafka="patience_seconds = 4")
    failing = "from tests.service.kafka.faults import fail_commits; fail_commits(range(2, 999))"
    worker = service.fork(after=failing).await_log("Serving")
    wait_until(lambda: health(worker) == (200, "ok"), 10)
    service.send([{"id": 1, "age": 70}])
    wait_until(lambda: health(worker)[0] == 503, 10)
    assert "without a commit, the last with CommitFailedError" in health(worker)[1]
    assert "the last with CommitFailedError" in worker.last_words(20)


def test_an_idle_worker_is_healthy_again_once_its_errors_end(deploy, tmp_path):
    service, broken = deploy(), tmp_path / "broken"
    failing = f"from tests.service.kafka.faults import fail_polls; fail_polls({str(broken)!r})"
    worker = service.fork(after=failing).await_log("Serving")
    broken.touch()
    wait_until(lambda: "CorruptRecordError" in health(worker)[1], 20)
    broken.unlink()
    wait_until(lambda: health(worker) == (200, "ok"), 20)
