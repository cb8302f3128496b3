"""Asking over HTTP, of a model file and of a service on a real broker."""

import http.client
import json
import os
import re
import time
import urllib.error
import urllib.request
from contextlib import closing

import msgspec
import pytest
from openapi_spec_validator import validate

import streamcredal as sc
from streamcredal.classifiers.recipes import class_of
from streamcredal.classifiers.settings import KINDS
from streamcredal.service import load_config
from streamcredal.service.api.asking import Responder
from streamcredal.service.kafka import export
from streamcredal.service.web import metric, metrics_route, serving
from tests.deployment import RECORDS, Worker, messages_of, wait_until
from tests.samples import mixed_stream

X, Y = mixed_stream(400, missing=0.2)
TOKEN = "a-token-of-some-length"


class Api(Worker):
    def __init__(self, source, folder, **environment):
        command = ["-m", "streamcredal", "api", source, "--port", 0]
        super().__init__(command, folder / "api.log", os.environ | environment)
        self.address = re.search(r"http://[\d.]+:\d+", self.await_log("Answering at").log)[0]

    def fetch(self, path, body=None, **headers):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        try:
            reply = urllib.request.urlopen(
                urllib.request.Request(self.address + path, data, headers)
            )
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            text = reply.read().decode()
        return reply.status, json.loads(text) if text.startswith("{") else text


@pytest.fixture
def start(tmp_path):
    started = []
    yield lambda source, **env: started.append(Api(source, tmp_path, **env)) or started[-1]
    for api in started:
        api.kill()
        api.wait()


@pytest.fixture
def saved(tmp_path):
    model = sc.CalibratedCredalClassifier(
        nominal_attributes={"<b>ward</b>": ["<i>north</i>"]},
        reading=sc.ReadingRules(id="mrn", missing=[-999]),
    )
    model.learn_many(X, Y)
    model.save(tmp_path / "clinic.model")
    return tmp_path / "clinic.model"


def test_a_reply_on_a_reused_connection_does_not_wait_for_an_acknowledgement():
    with (
        serving([metrics_route(lambda: [metric("up", "", 1)])], "127.0.0.1", 0) as address,
        closing(http.client.HTTPConnection(address.removeprefix("http://"))) as connection,
    ):
        delays = []
        for _ in range(15):
            started = time.perf_counter()
            connection.request("GET", "/metrics")
            assert connection.getresponse().read()
            delays.append(time.perf_counter() - started)
    assert sorted(delays)[4] < 0.03  # that wait is 40 ms


def test_a_model_file_answers_as_the_library_does_and_keeps_nothing(start, saved):
    api, model, before = start(saved), sc.load(saved), saved.read_bytes()
    for x, y in zip(X[:40], Y, strict=False):
        status, answer = api.fetch("/classify", x | {"diagnosis": y})
        assert (status, set(answer["set"]), answer["learnt"]) == (
            200,
            model.predict_set_one(x),
            400,
        )
        assert answer["probabilities"] == pytest.approx(model.predict_proba_one(x))
        explanation = model.explain_one(x).to_dict()
        assert answer["reasons"] == explanation["reasons"]
        assert answer["findings"] == explanation["findings"] != []
        assert answer["next_tests"] == msgspec.to_builtins(model.next_tests(x))
    record = {"mrn": "SECRET", "Age": 70, "age": -999, "score": 1e6, "site": "SECRET"}
    _, answer = api.fetch("/classify", record)
    assert [answer[key] for key in ("unused", "out_of_range", "unseen")] == [
        ["Age"],
        ["score"],
        ["site"],
    ]
    assert ("age" in answer["missing"], len(answer["set"])) == (True, 3)

    _, answer = api.fetch("/classify", {"age": "<18", "score": "SECRET"})
    assert (answer["censored"], answer["unreadable"]) == (["age"], ["score"])
    assert {"age", "score"} & {test["feature"] for test in answer["next_tests"]} == {"score"}

    for body, status, reason in [
        (b'{"age": SECRET', 400, "invalid_json"),
        (b"[]", 400, "not_an_object"),
        ({"<b>ward</b>": "SECRET"}, 422, "undeclared_value"),
        ({"age": ["SECRET"]}, 422, "invalid_value"),
        ({"note": "SECRET" * 180_000}, 413, "over_limit"),
    ]:
        found, refusal = api.fetch("/classify", body)
        assert (found, refusal["reason"], "SECRET" in refusal["detail"]) == (status, reason, False)
    assert api.fetch("/classify", {}, Host="rebound.example")[0] == 400

    document, (_, page) = api.fetch("/openapi.json")[1], api.fetch("/docs")
    validate(document)
    assert document["components"]["schemas"]["Answer"]["properties"].keys() == answer.keys()
    assert {"Finding", "NextTest"} <= document["components"]["schemas"].keys()
    assert "&lt;b&gt;ward&lt;/b&gt;" in page
    assert "<i>north" not in page
    api.leave()
    assert ("SECRET" in api.log, saved.read_bytes()) == (False, before)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_the_librarys_figures_from_its_first_record_on(kind):
    model, responder = class_of(kind)(), Responder()
    for x, y in zip(X[:30], Y, strict=False):
        responder.use(model)
        answer = responder.answer(x)
        assert (set(answer.set), answer.best) == (model.predict_set_one(x), model.predict_one(x))
        assert answer.probabilities == pytest.approx(model.predict_proba_one(x))
        intervals = model.predict_interval_one(x).items()
        assert answer.intervals == {label: pytest.approx(bounds) for label, bounds in intervals}
        model.learn_one(x, y)


def test_a_token_guards_the_answers_and_the_features(start, saved):
    api = start(saved, STREAMCREDAL_API_TOKEN=TOKEN)
    for header in ("", "Bearer wrong", f"Basic {TOKEN}", "Bearer é"):
        assert api.fetch("/classify", {}, Authorization=header)[0] == 401
    assert api.fetch("/classify", {}, Authorization=f"Bearer {TOKEN}")[0] == 200
    assert "tremor" not in api.fetch("/docs")[1]
    assert "tremor" in api.fetch("/docs", Authorization=f"Bearer {TOKEN}")[1]


def test_another_address_is_refused_without_a_sound_token(cli, saved, tmp_path):
    assert "needs a token" in cli("api", saved, "--host", "0.0.0.0", fails=True)
    (tmp_path / "token").write_text("\n")
    flags = "--host", "0.0.0.0", "--token-file", tmp_path / "token"
    assert "at least 16" in cli("api", saved, *flags, fails=True)


def test_it_follows_a_running_service(start, deploy):
    paths = 'paths = { tremor = "exam.tremor || tremor" }\n'
    # The NCC, as its probabilities do not depend on the order in which the shards are read.
    settings = '[model]\nclassifier = "ncc"\ncosts = { VD = 3 }\n'
    settings += "[service]\ntest_costs = { age = 7, score = inf }"
    service = deploy(partitions=2, records=RECORDS + paths + settings)
    api = start(service.config)
    assert (api.fetch("/health")[0], api.fetch("/classify", {})[0]) == (503, 503)
    service.start()
    for learnt in (200, 400):
        service.send(messages_of(X, Y)[learnt - 200 : learnt])
        wait_until(lambda n=learnt: api.fetch("/classify", {})[1].get("learnt") == n)
    words, model = {"site": "s2", "tremor": "no"}, export(load_config(service.config))
    answer = api.fetch("/classify", {"id": "asked", "site": "s2", "exam": {"tremor": "no"}})[1]
    assert answer["probabilities"] == pytest.approx(model.predict_proba_one(words))
    assert [(test["feature"], test["cost"]) for test in answer["next_tests"]] == [("age", 7)]
    assert (api.fetch("/health"), len(service.read())) == ((200, "ok"), 400)
    api.leave()
