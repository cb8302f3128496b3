"""A group that release 0.1.0 has served is carried on whole, and can then change its classifier."""

import io
import os
import subprocess
import tarfile

import pytest

from streamcredal.service import load_config
from streamcredal.service.kafka import export
from tests.deployment import RECORDS, messages_of
from tests.samples import ROOT, mixed_stream
from tests.service.kafka.verifier import verify

RELEASE = "32133c6"


@pytest.fixture
def released(tmp_path):
    """The environment in which Python runs that release."""
    command = ["git", "-C", ROOT, "archive", RELEASE, "streamcredal"]
    archive = subprocess.run(command, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip("this checkout lacks the release's commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "released")
    return os.environ | {"PYTHONPATH": str(tmp_path / "released"), "PYTHONSAFEPATH": "1"}


def test_counts_waiting_records_and_remembered_ids_all_go_on(deploy, released):
    service, sent = deploy(partitions=2), []
    whole = messages_of(*mixed_stream(900))
    records = [{k: v for k, v in m.items() if k != "diagnosis"} for m in whole]
    labels = [{"id": m["id"], "diagnosis": m["diagnosis"]} for m in whole]

    def serve(messages, **how):
        worker = service.start(**how)
        sent.extend(zip(messages, service.send(messages), strict=True))
        service.read(at_least=len({(m["id"], len(m)) for m, _ in sent}))
        service.read("dead_letters", len(sent) - len(service.read()))
        worker.leave()

    serve(whole[:300] + records[300:600], env=released)
    assert {record.value[0] for record in service.records("state") if record.value} == {1}
    serve(labels[300:450] + whole[:50] + whole[600:750])
    assert export(load_config(service.config)).kind == "ncc"
    service.configure(RECORDS + '[model]\nclassifier = "calibrated"')
    serve(labels[450:600] + whole[50:100] + whole[750:])

    verify(service, sent)
    model = export(load_config(service.config))
    assert (model.kind, model.n_learnt, len(service.read("dead_letters"))) == (
        "calibrated",
        900,
        100,
    )
