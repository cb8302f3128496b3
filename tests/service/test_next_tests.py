"""The next tests in the service's replies."""

import math
import re

import msgspec
import pytest

import streamcredal as sc
from tests.deployment import RECORDS, messages_of
from tests.samples import mixed_stream
from tests.service.test_processor import Service

OFFERING = "[service]\nnext_tests = true\ntest_costs = { age = 4, site = inf }\n"
COSTS = {"age": 4, "site": math.inf}
X, Y = mixed_stream(200, missing=0.15)


@pytest.mark.parametrize("kind", ["calibrated", "ncc"])
def test_open_answers_get_the_librarys_tests_and_nothing_else_changes(tmp_path, kind):
    toml = f'{RECORDS}[model]\nclassifier = "{kind}"\n'
    quiet, offering = Service(tmp_path, toml), Service(tmp_path, toml + OFFERING)
    model, messages, expected = quiet.model.copy(), [], {}
    for i, (x, y) in enumerate(zip(X, Y, strict=True)):
        is_open = len(model.predict_set_one(x)) > 1
        expected[i] = msgspec.to_builtins(model.next_tests(x, COSTS)) if is_open else None
        messages.append({"id": i, **x, "diagnosis": y if i % 3 == 0 else None})
        if i % 3 == 0:
            model.learn_one(x, y)
        if i % 3 == 2:  # a late label
            messages.append({"id": i - 1, "diagnosis": Y[i - 1]})
            model.learn_one(X[i - 1], Y[i - 1])
    replies = offering(*messages)
    offered = {r["id"]: r.pop("next_tests", None) for r in replies if r["event"] == "prediction"}
    assert offered == expected
    assert None in offered.values()
    assert sum(map(bool, offered.values())) > 20
    assert replies == quiet(*messages)


def test_advice_is_the_same_whether_messages_come_together_or_one_by_one(tmp_path):
    toml = f'{RECORDS}[model]\nclassifier = "calibrated"\n{OFFERING}explain = true'
    together, singly = Service(tmp_path, toml), Service(tmp_path, toml)
    messages = messages_of(X, [y if i % 3 else None for i, y in enumerate(Y)])
    messages += [{"id": i + 1, "diagnosis": Y[i]} for i in range(0, 90, 3)]
    messages += messages_of(X[:30], Y[:30], first=1000)
    assert together(*messages) == [reply for message in messages for reply in singly(message)]
    assert together.ledger.learnt == singly.ledger.learnt
    assert len(together.output.deltas) == 2  # split only where the first label meets its record


def test_a_result_that_has_come_is_not_offered_and_no_value_is_in_a_reply(tmp_path):
    service = Service(tmp_path, f"{RECORDS}[model]\ns = 1000\n{OFFERING}explain = true")
    service(*messages_of(X, Y))
    parts = {"site": "SECRET"}, {"score": 0.123456}, {"age": "<18"}, {"age": "haemolysed"}
    replies = service(*({"id": "new", **part} for part in parts))
    assert [sorted(test["feature"] for test in reply["next_tests"]) for reply in replies] == [
        ["age", "score", "tremor"],
        ["age", "tremor"],
        ["tremor"],
        ["age", "tremor"],
    ]
    assert all(reply["explanation"]["reasons"] for reply in replies)
    assert not re.search(r"SECRET|0\.123456", str(replies))


@pytest.mark.parametrize("costs", ["agee = 1", "age = -1", "age = nan", 'age = "dear"'])
def test_costs_are_checked_at_the_start(tmp_path, costs):
    with pytest.raises(sc.InputError, match="test_costs"):
        Service(tmp_path, f"{RECORDS}[service]\ntest_costs = {{ {costs} }}")


def test_a_running_group_carries_on_when_they_are_turned_on(deploy):
    service = deploy()
    service.send([*messages_of(X, Y), {"id": "waits", "site": "s1"}])
    worker = service.start()
    before = service.read(at_least=201)[-1]
    worker.leave()
    service.configure(RECORDS + OFFERING)
    service.send([{"id": "waits", "site": "never seen"}])
    service.start()
    after = service.read(at_least=202)[-1]
    assert (after["learnt"], after["config"]) == (before["learnt"], before["config"])
    assert "next_tests" not in before
    costs = {test["feature"]: test["cost"] for test in after["next_tests"]}
    assert costs == {"age": 4, "score": 1, "tremor": 1}
