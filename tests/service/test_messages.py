"""From bytes to a case: paths, formats, and text where a number should be."""

import datetime
import io
import json
import uuid
from decimal import Decimal

import msgspec
import pytest

from streamcredal.errors import InputError, ServiceError
from streamcredal.schema.paths import Paths
from streamcredal.service import Derivation, load_config
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.merging import Merger
from streamcredal.service.messages import Reader
from streamcredal.service.numeric_text import UNREADABLE_IN_A_ROW
from streamcredal.service.stdio import Line, serve_stdio
from tests.deployment import RECORDS
from tests.service.registry import StandInRegistry, record_schema


@pytest.fixture
def configure(tmp_path):
    def configure(toml=""):
        (tmp_path / "config.toml").write_text(RECORDS + toml)
        return load_config(tmp_path / "config.toml")

    return configure


def reading(config, derivation=None):
    model = Blueprint(config).build()
    reader = Reader(config.records, model)
    merger = Merger(config.records, model.rules, reader, derivation)

    def read(value, key=None):
        raw = json.dumps(value).encode() if isinstance(value, dict) else value
        return merger.with_derived(reader.read(Line(raw, 0, key=key)), None)[0]

    return read


def refusal(read, *message):
    with pytest.raises(InputError) as raised:
        read(*message)
    assert "SECRET" not in str(raised.value)
    return raised.value.reason


@pytest.mark.parametrize(
    ("path", "record", "found"),
    [
        ("a.b", {"a": {"b": 0}}, {"x": 0}),
        ("a.b", {"a": {"b": None}}, {"x": None}),
        ("a.b", {"a": {"c": None}}, {}),
        ("a.b", {"a": None}, {}),
        ("a[?c=='g'].v | [0]", {"a": [{"c": "g", "v": None}]}, {"x": None}),
        ("a[?c=='g'].v | [0]", {"a": [{"c": "h", "v": None}, {"c": None, "v": 1}]}, {}),
        ("a[?c==`null`].v | [0]", {"a": [{"c": None, "v": None}]}, {"x": None}),
        ("(a || b).v", {"a": None, "b": {"v": None}}, {"x": None}),
        ("not_null(a, b).v", {"a": None, "b": {"v": None}}, {"x": None}),
        ("abs(a)", {}, {}),
    ],
)
def test_no_match_is_absent_and_a_null_is_null(path, record, found):
    assert Paths({"x": path}).found(record) == found


def test_paths(configure):
    config = configure('[records.paths]\nid = "p.id"\nage = "abs(p.age)"\nborn = "p.born"')
    read = reading(config, Derivation(["born"], lambda x: {"score": x["born"] - 1900}))
    case = read({"p": {"id": 7.0, "born": 1950}, "age": 1, "site": "a"})
    assert (case.key, case.fields["score"], case.fields["site"]) == ("7", 50, "a")
    assert "age" not in case.fields
    assert refusal(read, {"p": {"id": 1, "age": "SECRET"}}) == "path_failed"
    assert refusal(read, {"id": 1, "p": {"age": 1}}, b"key") == "missing_id"
    with pytest.raises(InputError, match="path for 'born'"):
        config.check_paths()
    config.check_paths(["born"])
    assert reading(configure('nulls = "ignore"'))({"id": 1, "age": None}).fields == {"id": 1}


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('paths = { age = "a[" }', "path for 'age' is not JMESPath"),
        ('paths = { age = "upper(a)" }', r"upper\(\)"),
        ('format = "avro"', "registry must be given"),
        ('format = "avro"\nregistry.url = "file:///x"', "must start with http"),
        ('format = "avro"\nregistry.url = "http://me:pw@127.0.0.1"', "not in its url"),
        ('decoder = "decode"', "module:function"),
        ('[[sources]]\ntopic = "patients"', "one of the service's topics"),
        ('[[sources]]\ntopic = "a"\n[[sources]]\ntopic = "a"', "listed twice"),
        ('[[sources]]\ntopic = "a"\nwhere = "=="', "'where' is not JMESPath"),
    ],
)
def test_a_bad_shape_is_named(configure, toml, cause):
    with pytest.raises(InputError, match=cause):
        configure(toml)


def test_text_in_a_numeric_feature_is_named(configure):
    read = reading(configure('missing = ["<0"]'))
    case = read({"id": 1, "age": "≥ 90", "score": "haemolysed", "site": "<35", "diagnosis": "AD"})
    assert (case.censored, case.unreadable) == (("age",), ("score",))
    assert [case.fields[name] for name in ("age", "score", "site")] == ["≥ 90", None, "<35"]
    case = read({"id": 1, "age": "70", "score": "<0"})
    assert (case.censored, case.unreadable, case.fields["age"]) == ((), (), "70")
    case = read({"id": 1, "age": "<5", "diagnosis": "AD"})
    assert (case.has_features, case.is_label_alone) == (True, False)


def test_a_sender_with_no_readable_number_is_noticed(configure, caplog):
    read, bad = reading(configure()), {"id": 1, "age": "70 SECRET"}
    for _ in range(2):
        assert all(read(bad).unreadable for _ in range(UNREADABLE_IN_A_ROW))
        assert refusal(read, bad) == "not_a_number"
        read({"id": 1, "score": 1})
    assert all(read(bad | {"score": 1}).unreadable for _ in range(2 * UNREADABLE_IN_A_ROW))
    assert "'age', taken as missing: 100 so far" in caplog.text
    assert "SECRET" not in caplog.text


def test_a_derivation_that_cannot_read_a_bound_is_given_a_gap(configure):
    def doubled(x):
        return {"score": x["crp"] and 2 * float(x["crp"])}

    read = reading(configure(), Derivation(["crp"], doubled))
    assert read({"id": 1, "crp": "<5"}).fields["score"] is None
    assert refusal(read, {"id": 1, "crp": "SECRET"}) == "derivation_failed"
    halved = Derivation(["crp"], lambda x: {"score": float(x["crp"].lstrip("<")) / 2})
    assert reading(configure(), halved)({"id": 1, "crp": "<5"}).fields["score"] == 2.5


def test_the_users_decoder(configure, tmp_path):
    (tmp_path / "bars.py").write_text(
        "def decode(raw):\n"
        "    if raw == b'down': raise ConnectionRefusedError\n"
        "    id, age = raw.decode().split('|')\n"
        "    return {'id': id, 'age': float(age)}\n"
    )
    read = reading(configure('decoder = "bars.py:decode"'))
    assert read(b"p|70").fields == {"id": "p", "age": 70}
    assert refusal(read, b"p|SECRET") == "decoder_failed"
    with pytest.raises(ServiceError, match="ConnectionRefusedError"):
        read(b"down")
    with pytest.raises(InputError, match="cannot be loaded"):
        reading(configure('decoder = "bars.py:other"'))
    read = reading(configure('decoder = "msgspec.msgpack:decode"'))
    assert read(msgspec.msgpack.encode({"id": 1, "age": 70})).fields["age"] == 70
    assert refusal(read, msgspec.msgpack.encode([1])) == "not_an_object"

    sink, config = io.BytesIO(), configure('[[sources]]\ntopic = "a"\nformat = "json"')
    own = config.with_decoder(lambda raw: {"id": raw.decode(), "age": 70})
    serve_stdio(own, io.BytesIO(b"p1\n"), sink)
    assert json.loads(sink.getvalue())["id"] == "p1"
    assert (own.sources[0].decoder, Blueprint(own).digest) == (None, Blueprint(config).digest)
    with pytest.raises(InputError, match="not read"):
        config.with_decoder({"b": dict})


@pytest.fixture
def registry():
    with StandInRegistry() as running:
        yield running


def avro(url, patience=0.9):
    login = f'username = "me", password = "SECRET", patience_seconds = {patience}'
    return f'format = "avro"\nregistry = {{ url = "{url}", {login} }}\n'


def test_avro(configure, registry):
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
    registry.register("lab", record_schema("Lab", value=["null", decimal, "string"]))
    schema = record_schema(
        "Visit",
        id={"type": "string", "logicalType": "uuid"},
        lab=["null", "Lab"],
        site={"type": "int", "logicalType": "date"},
        tremor={"type": "enum", "name": "Tremor", "symbols": ["yes", "no"]},
    )
    frame = registry.register("visit", schema, refers_to=["lab"])
    read = reading(configure(avro(registry.url) + 'paths = { score = "lab.value" }'))
    visit = {"id": uuid.UUID(int=7), "site": datetime.date(2024, 2, 29), "tremor": "no"}
    raw = frame(visit | {"lab": {"value": Decimal("5.25")}})
    case = read(raw)
    assert (case.id, case.fields["site"]) == (str(visit["id"]), "2024-02-29")
    assert case.fields["score"] == 5.25
    assert read(frame(visit | {"lab": {"value": "<5"}})).censored == ("score",)
    no_news = frame(visit | {"lab": {"value": None}})
    assert "score" not in read(no_news).fields
    assert registry.logins == ["Basic bWU6U0VDUkVU"] * 2  # each schema is fetched once
    clearing = avro(registry.url) + 'nulls = "clear"\npaths = { score = "lab.value" }'
    assert reading(configure(clearing))(no_news).fields["score"] is None
    assert "score" not in reading(configure(clearing))(frame(visit | {"lab": None})).fields

    for bad in (raw[:-3], raw + b"SECRET", b'{"id": "SECRET"}', b"\0"):
        assert refusal(read, bad) == "invalid_avro"
    assert refusal(read, b"\0\0\0\0\x09") == "unknown_schema"
    # By hand, from the Avro specification: 35 is the zigzag byte 0x46.
    by_hand = record_schema("R", id="int", age=["null", "int"])
    by_hand["fields"][1]["default"] = "ill-typed"
    registry.replies["/schemas/ids/1"] = {"schema": json.dumps(by_hand), "schemaType": "AVRO"}
    assert read(b"\0\0\0\0\x01\x02\x02\x46").fields == {"id": 1, "age": 35}


def test_a_registry_that_fails_is_not_the_messages_fault(configure, caplog):
    with StandInRegistry() as registry:
        raw = registry.register("r", record_schema("R", id="int", age="int"))({"id": 1, "age": 2})
        read = reading(configure(avro(registry.url)))
        for status in (401, 404):
            registry.failures = [status]
            with pytest.raises(ServiceError, match=f"registry .*HTTP {status}"):
                read(raw)
        registry.failures = [503]
        assert read(raw).key == "1"
    assert read(raw).key == "1"
    with pytest.raises(ServiceError, match="refused") as raised:
        reading(configure(avro(registry.url, patience=0.1)))(raw)
    assert "SECRET" not in str(raised.value) + caplog.text
