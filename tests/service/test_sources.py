"""What is forwarded from a source, with the configurations in consumers/. The data is synthetic."""

import json

import pytest

from streamcredal.errors import ServiceError
from streamcredal.service import load_config
from streamcredal.service.decoding.fields import ORIGIN
from streamcredal.service.sources import Translator
from streamcredal.service.stdio import Line
from tests.samples import ROOT


@pytest.fixture
def source(monkeypatch):
    monkeypatch.setenv("KAFKA_BOOTSTRAP_SERVERS", "127.0.0.1:9092")

    def open_source(name, number=0):
        config = load_config(ROOT / "consumers" / name)
        translator = Translator(config.sources[number], config)

        def outcome(value, **sizes):
            raw = value and json.dumps(value).encode()
            result = translator.translate([Line(raw, 0, key=b'{"case_id":7}')], **sizes)
            for key, flat in result.messages:
                fields = json.loads(flat)
                assert (fields.pop(ORIGIN), str(fields.pop("id"))) == ("stdin/0/0", key.decode())
                return key.decode(), fields
            return "skipped" if result.skipped else result.dead_letters[0].reason

        return outcome

    return open_source


@pytest.mark.parametrize("wrap", [dict, lambda event: {"schema": {}, "payload": event}])
def test_debezium(source, wrap):
    outcome = source("debezium.toml")
    kept = {"age": 61, "sex": "F", "diagnosis": None}
    row = kept | {"case_id": 7, "name": "A. Patient", "glucose_mg_dl": 153.0}
    fields = kept | {"glucose": 153.0}

    def change(op, before, after):
        return outcome(wrap({"before": before, "after": after, "op": op, "source": {"db": "c"}}))

    assert change("c", None, row) == change("r", None, row) == outcome(wrap(row)) == ("7", fields)
    assert change("u", row, row | {"glucose_mg_dl": None}) == ("7", fields | {"glucose": None})
    assert change("d", row, None) == ("7", fields | {"retract": True})
    assert outcome(wrap(row | {"__deleted": "true"})) == ("7", fields | {"retract": True})
    assert change("d", {"case_id": 7}, None) == ("7", {"retract": True})
    assert outcome(None) == "skipped"
    assert change("t", None, None) == "missing_id"
    assert change("c", None, row | {"age": {"scale": 0, "value": "PQ=="}}) == "invalid_value"
    assert outcome(wrap(row), message_bytes=20) == "over_limit"


def coded(code):
    return {"coding": [{"display": "no code"}, {"system": "urn:example", "code": code}]}


def resource(code, **rest):
    encounter = {"reference": "Encounter/1"}
    return {"id": "r9", "status": "final", "encounter": encounter, "code": coded(code)} | rest


def test_fhir_observations(source):
    outcome, mg = source("fhir.toml"), {"code": "mg/dL", "value": 153}
    for rest, value in [
        ({"valueQuantity": mg}, 153),
        ({"valueQuantity": mg | {"value": 0}}, 0),
        ({"valueQuantity": mg | {"comparator": ">="}}, ">=153"),
        ({"valueQuantity": mg, "status": "entered-in-error"}, "NA"),
        ({"dataAbsentReason": coded("error")}, "NA"),
        ({"valueString": "haemolysed"}, "haemolysed"),
    ]:
        assert outcome(resource("2345-7", **rest)) == ("Encounter/1", {"glucose": value})
    low, high = ({"valueQuantity": {"code": "mm[Hg]", "value": n}} for n in (72, 120))
    parts = [{"code": coded("8480-6")} | high, {"code": coded("8462-4")} | low]
    panel = resource("85354-9", component=parts)
    assert outcome(panel)[1] == outcome(resource("8462-4", **low))[1] == {"diastolic": 72}
    assert outcome(panel | {"status": "entered-in-error"})[1] == {"diastolic": "NA"}
    assert outcome(resource("2345-7", valueQuantity=mg | {"code": "mmol/L"})) == "no_features"
    assert outcome(resource("2345-7", valueQuantity=mg, encounter={})) == "missing_id"
    assert outcome(resource("718-7", valueQuantity=mg)) == "skipped"
    assert outcome(None) == "tombstone"


def test_fhir_conditions(source):
    outcome, confirmed = source("fhir.toml", 1), {"verificationStatus": coded("confirmed")}
    assert outcome(resource("E11.9", **confirmed)) == ("Encounter/1", {"diagnosis": "E11"})
    assert outcome(resource("E10", **confirmed))[1] == {"diagnosis": "E10"}
    assert outcome(resource("I10", **confirmed)) == "skipped"
    assert outcome(resource("E11.9", verificationStatus=coded("refuted"))) == "skipped"


def test_refusing_nearly_all_of_a_source_stops_the_work(source):
    outcome = source("debezium.toml")
    assert {outcome({"other": 1}) for _ in range(189)} == {"missing_id"}
    with pytest.raises(ServiceError, match=r"clinic\.public\.cases .* missing_id"):
        outcome({"other": 1})
