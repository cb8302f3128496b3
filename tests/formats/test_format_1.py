"""What format 1 stored must open, whole, in every later release. Never remake these files."""

import base64
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import streamcredal as sc
from streamcredal.service import load_config
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.kafka.state_topic import ShardLog
from streamcredal.service.ledger import Ledger
from streamcredal.service.processor import Processor
from streamcredal.service.stdio import Line
from tests.samples import one_by_one

HERE = Path(__file__).parent
STORED = json.loads((HERE / "format_1.json").read_text())  # synthetic records


@pytest.mark.parametrize("name", ["credal", "bayes", "robust"])
def test_a_model_file_goes_on_as_it_would_have(name):
    model = sc.load(HERE / f"format_1_{name}.model")
    sets = one_by_one(model, STORED["X"], STORED["y"])
    assert [sorted(labels) for labels in sets] == STORED["sets"][name]


def records(topic):
    for offset, (key, text) in enumerate(STORED[topic]):
        value = text and base64.b64decode(text)
        yield SimpleNamespace(key=key.encode(), value=value, offset=offset, timestamp=0)


def test_the_state_and_waiting_topics():
    config, log = load_config(HERE / "format_1.toml"), ShardLog()
    snapshot, *changes = filter(None, map(log.read, records("state")))
    blueprint = Blueprint(config)
    model, ledger = blueprint.build(snapshot.state), Ledger(config.service)
    for delta in (delta for change in changes for delta in change.deltas):
        blueprint.apply(delta, model)
    for record in records("waiting"):
        ledger.read_entry(record.key, record.value, record.offset)
    ledger.finish_reading([ids for change in changes for ids in change.ids])
    assert (model.n_learnt, len(ledger.waiting), changes[-1].progress.next_offset) == (29, 1, 32)
    lines = [Line(json.dumps(message).encode(), 0) for message in STORED["next"]]
    output = Processor(blueprint, model).process(0, ledger, lines, 0)
    assert [type(reply).__name__ for _, reply in output.replies] == ["Outcome", "Retraction"]
    assert [letter.reason for letter in output.dead_letters] == ["already_learnt", "retracted"]
