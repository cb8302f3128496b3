import io
import json
import logging
import random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamcredal as sc
from streamcredal.service import Derivation, load_config
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.kafka import state_topic
from streamcredal.service.ledger import Ledger
from streamcredal.service.messages import DeadLetter
from streamcredal.service.processor import Processor
from streamcredal.service.shards import Change, Origin, Progress, Snapshot
from streamcredal.service.stdio import Line, serve_stdio
from tests.deployment import RECORDS, messages_of
from tests.samples import counts_by_name, mixed_stream, one_by_one

DAY = 86_400


class Service:
    def __init__(self, folder, toml=RECORDS, derivation=None):
        (folder / "config.toml").write_text(toml)
        self.config = load_config(folder / "config.toml")
        self.blueprint, self.model = Blueprint.starting(self.config)
        self.processor = Processor(self.blueprint, self.model, derivation)
        self.ledger, self.sent = Ledger(self.config.service), 0

    def __call__(self, *messages, now=0):
        raws = [json.dumps(m).encode() if isinstance(m, dict) else m for m in messages]
        lines = [Line(raw, offset) for offset, raw in enumerate(raws, self.sent)]
        self.sent += len(lines)
        self.output = output = self.processor.process(0, self.ledger, lines, now)
        answers = msgspec.to_builtins([*(r for _, r in output.replies), *output.dead_letters])
        return sorted(answers, key=lambda answer: answer.get("offset", self.sent))


class StoringService(Service):
    """Stores its state as a worker does, and can start again from that alone."""

    def __init__(self, folder, toml=RECORDS, derivation=None):
        super().__init__(folder, toml, derivation)
        self.derivation, self.log = derivation, []
        self.snapshot()

    def __call__(self, *messages, now=0):
        answers = super().__call__(*messages, now=now)
        self._write(Change(Progress(), self.output.deltas, self.output.ids))
        return answers

    def snapshot(self):
        self.ledger.seal()
        self.stored = []
        self._write(Snapshot(Progress(), Origin("", "", 1, "", ""), self.model.state()))

    def _write(self, write):
        self.stored.append(state_topic._encode(write))
        self.start = self.ledger.start
        self.log += self.ledger.writes.items()
        self.ledger.writes.clear()
        self.ledger.position = len(self.log)

    def restart(self):
        snapshot, *changes = map(state_topic._decode, self.stored)
        self.model, self.ledger = self.blueprint.build(snapshot.state), Ledger(self.config.service)
        for delta in (delta for change in changes for delta in change.deltas):
            self.blueprint.apply(delta, self.model)
        for offset, entry in enumerate(self.log[self.start :], self.start):
            self.ledger.read_entry(*entry, offset)
        self.ledger.finish_reading([ids for change in changes for ids in change.ids])
        version = self.processor.version
        self.processor = Processor(self.blueprint, self.model, self.derivation)
        self.processor.version = version


def kinds(answers):
    return [answer.get("reason", answer["event"]) for answer in answers]


@pytest.fixture
def service(tmp_path):
    return Service(tmp_path)


@pytest.mark.parametrize(
    ("settings", "kind"), [("", "calibrated"), ("s = 1.0", "calibrated"), ("alpha = 1", "ncc")]
)
def test_a_new_service_has_the_default_classifier_if_its_settings_allow(tmp_path, settings, kind):
    assert Service(tmp_path, f"{RECORDS}[model]\n{settings}").model.kind == kind


def test_replies_are_the_librarys_answers(service):
    X, y = mixed_stream(400)
    replies = service(*messages_of(X, y))
    expected = one_by_one(
        sc.CalibratedCredalClassifier(classes=y, nominal_attributes={"tremor": ["yes", "no"]}), X, y
    )
    assert [frozenset(reply["set"]) for reply in replies] == expected
    assert [reply["learnt"] for reply in replies] == list(range(400))
    assert [reply["missing"] for reply in replies] == [
        sorted(k for k in x if x[k] is None) for x in X
    ]
    assert all(reply["best"] in reply["set"] for reply in replies)
    (reply,) = service({"id": "n", "site": "new", "name": "A. Patient"})
    assert reply["unseen"] == ["site"]
    assert b"Patient" not in json.dumps(reply).encode() + b"".join(service.ledger.waiting.values())


def test_a_late_label_teaches_and_is_scored_against_the_set_issued_before_a_repeat(service):
    record = {"id": "late", "score": -3.0, "site": "s1", "age": 62, "tremor": "no"}
    (first,) = service(record)
    service(*messages_of(*mixed_stream(300)))
    again, outcome = service(record, {"id": "late", "diagnosis": "ad"})
    assert again["set"] == ["AD"]
    assert (outcome["event"], outcome["label"]) == ("outcome", "AD")
    assert outcome["set"] == first["set"] == ["AD", "DLB", "VD"]
    assert (service.model.n_learnt, outcome["waiting"]) == (301, 0)


def test_nothing_is_counted_twice(service):
    record, label = {"id": 7, "age": 70}, {"id": "7", "diagnosis": "AD"}
    answers = service(label, record, label, label, record, record | label)
    assert kinds(answers) == ["early_label", "prediction", *["already_learnt"] * 4]
    assert service.model.n_learnt == 1


def test_a_result_replaces_or_closes_the_one_waiting(service):
    service({"id": 1, "site": "a"}, {"id": 1, "site": "b"}, {"id": 1, "diagnosis": "AD"})
    service({"id": 2, "site": "c"}, {"id": 2, "site": "d", "diagnosis": "VD"})
    assert counts_by_name(service.model)["site"] == {"b": {"AD": 1}, "d": {"VD": 1}}
    assert not service.ledger.waiting


def test_batches_of_any_size_give_the_same_answers(tmp_path):
    chance, (X, y) = random.Random(0), mixed_stream(600)
    messages = [
        {"id": chance.randrange(i // 2, i // 2 + 9)}
        | chance.choice([x, {"diagnosis": c}, x | {"diagnosis": c}])
        for i, (x, c) in enumerate(zip(X, y, strict=True))
    ]
    single = Service(tmp_path)
    assert Service(tmp_path)(*messages) == [single(message)[0] for message in messages]


def test_waiting_records_expire_visibly(tmp_path):
    service = Service(tmp_path, RECORDS + "[service]\nmax_waiting = 2")
    answers = service(*({"id": i, "age": 70} for i in range(3)))
    assert (answers[-1]["event"], answers[-1]["id"], answers[-1]["reason"]) == (
        "expired",
        0,
        "capacity",
    )
    assert kinds(service({"id": 1, "diagnosis": "AD"}, now=366 * DAY)) == ["outcome"]
    assert kinds(service({"id": 2, "diagnosis": "AD"}, now=401 * DAY)) == ["early_label", "age"]
    (expiry,) = service(now=802 * DAY)
    assert (expiry["event"], expiry["id"], expiry["label"]) == ("expired", 2, "AD")


def test_learnt_ids_are_remembered_up_to_their_bound(tmp_path):
    service = Service(tmp_path, RECORDS + "[service]\nremembered_ids = 20")
    messages = messages_of(*mixed_stream(100))
    for start in range(0, 100, 10):
        service(*messages[start : start + 10])
        service.ledger.seal()
    assert len(service.ledger.learnt) == 20
    assert kinds(service(messages[80], messages[79])) == ["already_learnt", "prediction"]


BAD_MESSAGES = [
    (b'{"id": 1, "age": SECRET', "invalid_json"),
    (b'{"id": 1, "site": "\\ud800SECRET"}', "invalid_json"),
    (b"", "invalid_json"),
    (b'{"id": 1, "site": "SECRET\xff"}', "invalid_utf8"),
    (b'["SECRET"]', "not_an_object"),
    (None, "tombstone"),
    (b'{"id": 1, "age":' + b"[" * 100_000, "too_deep"),
    (b'{"id": 1, "age": 70, "diagnosis": "SECRET"}', "unknown_class"),
    (b'{"id": 1, "age": 70, "diagnosis": ["AD"]}', "unknown_class"),
    (b'{"id": 1, "age": true, "site": "SECRET", "diagnosis": "AD"}', "not_a_number"),
    (b'{"id": 1, "site": {"SECRET": 1}}', "invalid_value"),
    (b'{"id": 1, "tremor": "SECRET"}', "undeclared_value"),
    (b'{"id": 1, "name": "SECRET"}', "no_features"),
    (b'{"id": [], "age": 70}', "missing_id"),
    (b'{"id": 1, "site": "%s"}' % (b"SECRET" * 200), "over_limit"),
    (b'{"id": 1, "age": 70, "note": "%s"}' % (b"SECRET" * 200_000), "over_limit"),
]


@pytest.mark.parametrize(
    ("raw", "reason"), BAD_MESSAGES, ids=[reason for _, reason in BAD_MESSAGES]
)
def test_a_bad_message_is_a_whole_dead_letter(service, raw, reason, caplog):
    before = service.model.to_bytes()
    with caplog.at_level(logging.DEBUG):
        letter, reply = service(raw, {"id": 2, "age": 70})
    assert (letter["reason"], letter["offset"], reply["event"]) == (reason, 0, "prediction")
    assert msgspec.convert(letter, DeadLetter).original() == (None, raw)
    assert "SECRET" not in letter["detail"] + caplog.text
    assert service.model.to_bytes() == before


def test_a_dead_letter_always_fits_its_topic():
    for raw in (b"\1" * 60_000, b"\xff" * 10**6):
        letter = DeadLetter.of(Line(raw, 0, key=raw), sc.InputError("no"), 100_000)
        assert letter.truncated
        assert len(msgspec.json.encode(letter)) < 100_000


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**30), 10**30)
    | st.floats()
    | st.text()
    | st.just("AD"),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=2,
)
FIELDS = st.fixed_dictionaries(
    {"id": st.integers(0, 3) | JSON},
    optional=dict.fromkeys(["age", "site", "tremor", "diagnosis", "retract"], JSON),
)


@given(st.lists(st.binary() | FIELDS, max_size=12))
def test_any_bytes_get_exactly_one_answer(tmp_path_factory, messages):
    answers = Service(tmp_path_factory.getbasetemp())(*messages)
    assert [answer["offset"] for answer in answers] == list(range(len(messages)))
    assert msgspec.json.encode(answers)


def test_values_are_read_as_in_files(tmp_path):
    service = Service(tmp_path, RECORDS + 'missing = ["-999"]')
    raw = b'\xef\xbb\xbf{"id": "NaN 1", "age": NaN, "score": -999.0, "tremor": "YES", "site": "?"}'
    (reply,) = service(raw)
    assert (reply["id"], reply["missing"]) == ("NaN 1", ["age", "score", "site"])


def test_refusing_nearly_everything_stops_the_work(service):
    good, bad = messages_of(*mixed_stream(500)), {"id": "x", "diagnosis": "other", "age": 1}
    service(*(message for record in good for message in (record, bad)))
    assert service.output.halt is None
    assert len(service(*[bad] * 1000)) < 200
    assert "unknown_class" in str(service.output.halt)


def test_features_are_derived_from_records_but_not_from_labels(tmp_path):
    service = Service(
        tmp_path, derivation=Derivation(["born"], lambda x: {"age": 2020 - x["born"]})
    )
    answers = service({"id": 1, "born": 1950}, {"id": 1, "diagnosis": "AD"}, {"id": 2, "born": "x"})
    assert kinds(answers) == ["prediction", "outcome", "derivation_failed"]
    assert service.model.count_bounds("age", 70)["AD"] == (1, 1)


def test_stdio_answers_each_line_in_order(service):
    lines = b'{"id": 1, "age": 70}\r\n\nbroken\n' + b"x" * 2**23 + b'\n{"id": 1, "diagnosis": "VD"}'
    sink = io.BytesIO()
    serve_stdio(service.config, io.BytesIO(lines), sink)
    answers = [json.loads(line) for line in sink.getvalue().splitlines()]
    assert kinds(answers) == ["prediction", "invalid_json", "over_limit", "outcome"]


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        (RECORDS + "numerics = []", "unknown field `numerics`"),
        (RECORDS + "[model]\ns = -1", "s must be"),
        (RECORDS + 'id = "age"', "'age' has two roles"),
        (RECORDS + '[kafka]\ngroup = "${NOT_SET_ANYWHERE}"', "NOT_SET_ANYWHERE is not set"),
        (RECORDS + '[kafka]\nstate = "patients"', "must all differ"),
        (RECORDS + "[model]\nalfa = 1", "no setting `alfa`"),
        (RECORDS + "[model]\nprior = 'perks'", "'ncc' has no setting prior"),
        (RECORDS + "[model]\nwindow = 100", "cannot keep a window"),
        (RECORDS + "[model]\nclassifier = 'tree'", "classifier must be one of"),
        (RECORDS + "[model]\nmissing_at_random = ['aeg']", "'aeg', which is not one of"),
        ("[records", "config.toml"),
    ],
)
def test_a_bad_configuration_is_named(tmp_path, toml, cause):
    with pytest.raises(sc.InputError, match=cause):
        Service(tmp_path, toml)


def test_a_retraction_works_once_and_makes_way_for_a_correction(service):
    record = {"id": 1, "age": 70, "site": "a", "diagnosis": "AD"}
    retraction, corrected = record | {"retract": True, "age": "70.0"}, record | {"diagnosis": "VD"}
    answers = service(
        retraction,
        record,
        record | {"id": 2},
        retraction | {"age": 71},
        retraction,
        retraction,
        record,
        corrected,
        retraction,
    )
    assert kinds(answers) == [
        *["unknown_id", "prediction", "prediction", "not_learnt", "retraction"],
        *["retracted", "retracted", "prediction", "not_learnt"],
    ]
    assert counts_by_name(service.model)["site"] == {"a": {"AD": 1, "VD": 1}}


def test_a_retraction_removes_a_waiting_record(service):
    answers = service(
        {"id": 1, "age": 70}, {"id": 1, "retract": True}, {"id": 1, "diagnosis": "AD"}
    )
    assert (kinds(answers), answers[1]["was"]) == (
        ["prediction", "retraction", "retracted"],
        "waiting",
    )
    assert list(service.ledger.writes.values()) == [None]


def test_settings_explanations_and_late_labels_are_the_librarys(tmp_path):
    settings = 'coverage = 0.9\nalpha = 1\ncosts = { vd = 2 }\nmissing_at_random = ["age"]'
    explaining = Service(tmp_path, f"{RECORDS}[model]\n{settings}\n[service]\nexplain = true")
    quiet, (X, y) = Service(tmp_path, f"{RECORDS}[model]\n{settings}"), mixed_stream(300)
    model, messages, expected = explaining.model.clone(), [], []
    assert model.costs == {"VD": 2}
    for i, x in enumerate(X):
        messages.append({"id": i, **x})
        expected.append(model.explain_one(x))
        if i >= 20:
            messages.append({"id": i - 20, "diagnosis": y[i - 20]})
            model.learn_one(X[i - 20], y[i - 20], issued=expected[i - 20].set)
    for service in (quiet, explaining):
        replies = [reply for reply in service(*messages) if reply["event"] == "prediction"]
        assert [reply["set"] for reply in replies] == [why.set for why in expected]
    margins = [left["margin"] for reply in replies for left in reply["explanation"]["excluded"]]
    assert margins == pytest.approx([left.margin for why in expected for left in why.excluded])


@pytest.mark.parametrize("gap", [None, "", "NA", -999])
def test_a_late_label_with_empty_features_is_a_label_alone(tmp_path, gap):
    derivation = Derivation(["born"], lambda x: {"age": 2020 - x["born"]})
    service = Service(tmp_path, RECORDS + "missing = [-999]", derivation)
    label = {"id": 1, "diagnosis": "AD", "born": gap, "score": gap, "site": gap, "tremor": gap}
    assert kinds(service({"id": 1, "born": 1950, "site": "a"}, label)) == ["prediction", "outcome"]
    assert counts_by_name(service.model)["site"] == {"a": {"AD": 1}}


def test_a_label_with_nulls_and_no_record_is_not_learnt(service):
    assert kinds(service({"id": 1, "diagnosis": "AD", "age": None})) == ["early_label"]
    assert service.model.n_learnt == 0


def test_what_is_declared_is_never_missing(tmp_path):
    service = Service(
        tmp_path,
        '[records]\ntarget = "dx"\nclasses = ["NA", 9, "AA", "Aa"]\nmissing = ["9", "NA"]\n'
        'nominal = { grade = [1, 9, "NA"] }',
    )
    service({"id": 1, "grade": 9}, {"id": 1, "dx": 9}, {"id": 2, "grade": "NA", "dx": "NA"})
    service({"id": 3, "grade": "9.0", "dx": "9.0"}, {"id": 4, "grade": 1, "dx": "Aa"})
    assert counts_by_name(service.model)["grade"] == {"9": {9: 2}, "NA": {"NA": 1}, "1": {"Aa": 1}}


def test_ids_written_as_floats_are_the_same_ids(service):
    long = 18_000_000_000_000_000_001
    answers = service(
        *({"id": identifier, "age": 70} for identifier in (7, long, long + 1, 1.8e19)),
        *({"id": identifier, "diagnosis": "AD"} for identifier in ("7.0", str(long))),
    )
    assert kinds(answers) == [*["prediction"] * 3, "missing_id", "outcome", "outcome"]
    assert len(service.ledger.waiting) == 1


def test_records_learnt_with_a_feature_since_retired_can_be_retracted(service, tmp_path):
    messages = messages_of(*mixed_stream(30, missing=0.2))
    service(*messages[:20])
    retired = RECORDS.replace(', "score"', "").replace("site = [], ", "")
    later = Service(tmp_path, retired + 'retired = ["score", "site"]')
    later.model = later.processor.model = later.blueprint.build(service.model.state())
    later.ledger = service.ledger
    later(*messages[20:])
    altered = next(m for m in messages if m["score"]) | {"score": 99.0, "retract": True}
    assert kinds(later(altered)) == ["not_learnt"]
    assert kinds(later(*(m | {"retract": True} for m in messages))) == ["retraction"] * 30
    assert kinds(later(*messages)) == ["retracted"] * 30
    assert later.model.n_learnt == 0
