"""The life of a case: results in pieces, labels in any order, corrections and erasure."""

import csv
import logging
import random

import pytest

import streamcredal as sc
from streamcredal.monitor.tracker import Tracker
from streamcredal.schema import vocabulary
from streamcredal.service import Derivation
from streamcredal.service.shards import Shard, whole_model
from tests.deployment import RECORDS, messages_of
from tests.samples import counts_by_name, mixed_stream, shared
from tests.service.test_processor import DAY, Service, StoringService, kinds

WHOLE = {"id": 1, "age": 70, "score": None, "site": "a", "tremor": "no", "diagnosis": "AD"}
RETRACT = {"retract": True}


@pytest.fixture
def service(tmp_path):
    return StoringService(tmp_path)


def test_repeats_neither_trip_the_guard_nor_hide_a_broken_sender(service):
    messages = messages_of(*mixed_stream(300))
    service(*messages)
    for repeats in (messages, [m | RETRACT for m in messages] * 2, messages):
        assert len(service(*repeats)) == len(repeats)
        assert service.output.halt is None
    assert set(kinds(service(*({"id": -i, **RETRACT} for i in range(300))))) == {"unknown_id"}
    assert service.output.halt is None
    service(*[messages[0], b"broken"] * 300)
    assert "invalid_json" in str(service.output.halt)


def test_results_add_up_and_a_null_clears_one(service):
    answers = service({"id": 1, "age": 70}, {"id": 1, "site": "a"}, {"id": 1, "age": None})
    assert [len(answer["missing"]) for answer in answers] == [3, 2, 3]
    (last,) = service({"id": 1, "tremor": "no", "diagnosis": "AD"})
    assert (last["missing"], last["label"], last["waiting"]) == (["age", "score"], "AD", 0)


def test_a_late_label_is_judged_by_the_answer_to_the_latest_results(service):
    (first,) = service({"id": "p", "site": "s1"})
    service(*messages_of(*mixed_stream(300)))
    latest, outcome = service({"id": "p", "score": -3.0}, {"id": "p", "diagnosis": "AD"})
    assert outcome["set"] == latest["set"] != first["set"]


@pytest.mark.parametrize(
    "first", [WHOLE, WHOLE | {"score": "pending"}, {k: v for k, v in WHOLE.items() if k != "score"}]
)
def test_a_result_may_follow_a_first_message_that_has_the_label(service, first):
    service(first)
    service.restart()
    answers = service(first, {"id": 1, "score": 2}, {"id": 1, "score": 3})
    assert kinds(answers) == ["already_learnt", "revision", "already_learnt"]
    expected = service.blueprint.build()
    expected.learn_one({"age": 70, "score": 2, "site": "a", "tremor": "no"}, "AD")
    assert counts_by_name(service.model, bins=False) == counts_by_name(expected, bins=False)
    assert dict(service.log) == {b"kept/1": None}


@pytest.mark.parametrize(("setting", "stored"), [("open_days = 0", []), ("max_kept = 2", [2, 3])])
def test_open_cases_are_bounded(tmp_path, setting, stored):
    service = Service(tmp_path, f"{RECORDS}[service]\n{setting}")
    service(*(WHOLE | {"id": i} for i in range(4)))
    assert (list(map(int, service.ledger.kept)), service.model.n_learnt) == (stored, 4)
    assert kinds(service({"id": 1, "score": 2})) == ["already_learnt"]


def test_a_complete_labelled_record_stores_nothing_and_an_open_case_closes(service):
    service(WHOLE | {"score": 1}, WHOLE | {"id": 3, "score": "<5"})
    assert service.log == []
    answers = service({"id": 2, "diagnosis": "VD"}, {"id": 2, "age": 60}, {"id": 2, "site": "b"})
    assert kinds(answers) == ["early_label", "prediction", "revision"]
    tracker = Tracker()
    tracker.update(answers)
    assert (tracker.total().summary()["records"], tracker.learnt, tracker.waiting) == (1, 3, 0)
    assert service(now=31 * DAY) == []
    assert not any(dict(service.log).values())
    assert kinds(service({"id": 2, "score": 1}, now=31 * DAY)) == ["already_learnt"]
    assert kinds(service({"id": 2, "age": 60, "site": "b", "diagnosis": "VD"} | RETRACT)) == [
        "retraction"
    ]


def test_a_table_in_shuffled_pieces_gives_the_counts_of_one_pass(tmp_path, cli):
    table, chance = shared("data/hypothyroid.csv"), random.Random(0)
    service = StoringService(tmp_path, cli("init", table, "--target", "class"))
    with open(table) as file:
        rows = list(csv.DictReader(file))[:400]
    messages, expected = [], service.blueprint.build()
    for i, row in enumerate(rows):
        label, results = row.pop("class"), [(name, value) for name, value in row.items() if value]
        expected.learn_one(row, label)
        messages += [{"id": i, **dict(results[start::3])} for start in range(3)]
        messages += [{"id": i, "class": label}] * 2
    chance.shuffle(messages)
    for start in range(0, len(messages), 700):
        service(*messages[start : start + 700])
        assert all(b"class" in d.original()[1] for d in service.output.dead_letters)
        service.restart()
    for model in (service.model, expected):
        model.rediscretize()
    assert counts_by_name(service.model) == counts_by_name(expected)


@pytest.mark.parametrize(
    "transform",
    [
        lambda x: {"age": x["seen"] - x["born"]},
        lambda x: {"age": None if None in x.values() else x["seen"] - x["born"]},
    ],
)
def test_a_feature_is_derived_from_inputs_in_separate_messages(tmp_path, transform):
    service = StoringService(tmp_path, derivation=Derivation(["born", "seen"], transform))
    service({"id": 1, "born": 1950, "name": "A. Patient"})
    service.restart()
    answers = service({"id": 1, "seen": 2020}, {"id": 1, "born": None}, {"id": 1, "born": 1951})
    assert ["age" in answer["missing"] for answer in answers] == [False, True, False]
    assert kinds(service({"id": 1, "diagnosis": "AD"}, {"id": 1, "seen": 2021})) == [
        "outcome",
        "revision",
    ]
    expected = service.blueprint.build()
    expected.learn_one({"age": 70}, "AD")
    assert counts_by_name(service.model, bins=False) == counts_by_name(expected, bins=False)
    assert "Patient" not in str(service.log)


def test_a_censored_or_unreadable_result_is_named_until_it_is_replaced(service):
    service({"id": 1, "age": "<18", "score": "haemolysed"})
    service.restart()
    answers = service(
        {"id": 1, "site": "a"},
        {"id": 1, "age": 70},
        {"id": 1, "score": None},
        WHOLE | {"id": 2, "score": ">1000"},
    )
    assert [(answer.get("censored"), answer.get("unreadable")) for answer in answers] == [
        (["age"], ["score"]),
        (None, ["score"]),
        (None, None),
        (["score"], None),
    ]


def test_a_retracted_record_never_comes_back(service):
    corrected, waiting = WHOLE | {"site": "b"}, {"id": 2, "site": "c"}
    service(WHOLE, WHOLE | RETRACT, corrected, corrected | RETRACT, waiting, {"id": 2} | RETRACT)
    service.snapshot()  # which no longer knows these values
    service.restart()
    repeats = WHOLE, corrected, waiting, waiting | {"diagnosis": "AD"}
    assert kinds(service(*repeats)) == ["retracted"] * 4
    features = {name: value for name, value in WHOLE.items() if name != "diagnosis"}
    assert kinds(service(features, {"id": 1, "diagnosis": "AD"}, {"id": 1, "diagnosis": "VD"})) == [
        "prediction",
        "retracted",
        "outcome",
    ]


def test_an_id_alone_corrects_or_erases_a_kept_case(tmp_path):
    service = StoringService(tmp_path, RECORDS + "[service]\nkeep_cases_days = 7")
    assert kinds(service(WHOLE, {"id": 1, "diagnosis": "VD"})) == ["prediction", "revision"]
    assert counts_by_name(service.model)["site"] == {"a": {"VD": 1}}
    assert kinds(service({"id": 1} | RETRACT, WHOLE)) == ["retraction", "retracted"]
    assert (service.model.n_learnt, service.output.erases) == (0, True)
    assert dict(service.log) == {b"kept/1": None}


def test_old_cases_are_forgotten_once(tmp_path):
    service = Service(tmp_path, RECORDS + "[service]\nforget_after_days = 7\nmax_kept = 2")
    service(WHOLE)
    service(WHOLE | {"id": 2}, now=5 * DAY)
    assert [(a["event"], a["id"]) for a in service(now=8 * DAY)] == [("forgotten", 1)]
    assert kinds(service(WHOLE, WHOLE | RETRACT, now=8 * DAY)) == ["already_learnt", "not_learnt"]
    assert kinds(service(WHOLE | {"id": 3}, WHOLE | {"id": 4}, now=8 * DAY))[-1] == "capacity"
    assert service.model.n_learnt == 2
    with pytest.raises(sc.InputError, match="keep_cases_days is less"):
        Service(tmp_path, RECORDS + "[service]\nforget_after_days = 7\nkeep_cases_days = 1")


def test_the_digest_follows_each_change_and_says_nothing_of_the_patients(service, tmp_path):
    def digests(service, record):
        ask = {"id": "q", "age": 1}
        changes = ask, record, ask, record | RETRACT, ask, record | {"id": 2}, ask
        answers = service(*changes, now=1.5)
        assert {answer["time"] for answer in answers} == {"1970-01-01T00:00:01.500Z"}
        return [answer["model"] for answer in answers]

    seen = digests(service, WHOLE)
    assert [seen.index(digest) for digest in seen] == [0, 0, 2, 3, 3, 3, 6]
    assert digests(Service(tmp_path), WHOLE | {"id": 9, "age": 5, "diagnosis": "VD"}) == seen


def test_a_flood_of_values_stops_nothing_and_loses_no_patient(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(vocabulary, "MAX_VALUES", 20)
    workers = [StoringService(tmp_path), StoringService(tmp_path)]
    typos = [[WHOLE | {"id": i, "site": f"TYPO{w}.{i}"} for i in range(250)] for w in (0, 1)]
    with caplog.at_level(logging.WARNING):
        for worker, messages in zip(workers, typos, strict=True):
            answers = worker(*messages)
            assert kinds(answers) == ["prediction"] * 250
            assert (answers[-1]["unseen"], answers[-1]["missing"]) == (["site"], ["score"])
    assert (caplog.text.count("'site' has no room"), "TYPO" in caplog.text) == (2, False)
    first, second = workers
    total = whole_model(first.blueprint, [Shard(worker.model) for worker in workers])
    total.save(tmp_path / "total.model")
    assert len(counts_by_name(sc.load(tmp_path / "total.model"))["site"]) == 40
    for delta in second.output.deltas:  # as when it follows the other's commits
        first.blueprint.apply(delta, first.model)
    last, piece = typos[0][-1], {"id": "p", "site": "TYPO"}
    pieces = {"id": "p", "diagnosis": "AD"}, piece, piece, {"id": "p", "age": 70}
    assert kinds(first(last | RETRACT, last, *pieces)) == [
        *["retraction", "retracted", "early_label", "prediction", "already_learnt", "revision"]
    ]
    assert first.model.n_learnt == 500
