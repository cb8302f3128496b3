"""`init` finds the paths in nested JSON, and the service and `replay` follow them."""

import io
import json
import tomllib

import pytest

from streamcredal.service import load_config
from streamcredal.service.stdio import serve_stdio


def patient(i):
    labs = [
        {"code": "glu", "value": "<40" if i == 3 else 90 + i * 7 % 13, "unit": "mg/dL"},
        {"code": "it's", "value": i % 5 / 2, "unit": "%"},
    ]
    panel = [
        {"code": {"coding": [{"code": code}]}, "valueQuantity": {"value": 60 + i * n % 7}}
        for n, code in enumerate(["8480-6", "8462-4"], 2)
    ]
    return {
        "age": 50 + i % 9,
        "patient": {"id": f"p{i}", "age": i % 3, "birth sex": "FM"[i % 2]},
        "tags": [],
        "meta": {"sent": f"at {i}"},
        "labs": (labs if i % 2 else labs[::-1])[: 1 if i % 10 == 0 else 2],
        "component": panel,
        "outcome": [{"dx": "AB"[i % 3 % 2]}],
    }


def answers(config, lines):
    sink = io.BytesIO()
    serve_stdio(load_config(config), io.BytesIO(lines.encode()), sink)
    replies = map(json.loads, sink.getvalue().splitlines())
    return [(r["id"], r["set"], r["label"], r["missing"]) for r in replies]


@pytest.mark.parametrize("target", ["dx", "outcome[0].dx"])
def test_init_finds_the_paths(tmp_path, cli, target):
    sample, config = tmp_path / "sample.jsonl", tmp_path / "config.toml"
    sample.write_text("\n".join(json.dumps(patient(i)) for i in range(60)))
    assert "--ignore 'sent'" in cli("init", sample, "--target", target, fails=True)
    config.write_text(cli("init", sample, "--target", target, "--ignore", "meta,tags"))
    records = tomllib.loads(config.read_text())["records"]
    assert records["paths"] == {
        "id": "patient.id",
        target: "outcome[0].dx",
        "patient_age": "patient.age",
        "birth sex": 'patient."birth sex"',
        "glu": "labs[?code=='glu'].value | [0]",
        "it's": 'labs[?code==`"it\'s"`].value | [0]',
        "8480-6": "component[?code.coding[0].code=='8480-6'].valueQuantity.value | [0]",
        "8462-4": "component[?code.coding[0].code=='8462-4'].valueQuantity.value | [0]",
    }
    assert set(records["numeric"]) == {"age", "patient_age", "glu", "it's", "8480-6", "8462-4"}
    direct = answers(config, sample.read_text())
    assert [id for id, *_, missing in direct if missing] == [f"p{i}" for i in range(0, 60, 10)]
    assert answers(config, cli("replay", sample, config, "--stdout")) == direct
