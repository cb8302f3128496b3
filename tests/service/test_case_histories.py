"""Any history of messages, days and restarts, against a plain account of docs/cases.md."""

from collections import defaultdict
from dataclasses import dataclass

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.samples import counts_by_name
from tests.service.test_processor import DAY, StoringService, kinds

FEATURES = {"age": [60, 70], "site": ["a", "b"]}
CONFIG = """
[records]
target = "dx"
classes = ["AD", "VD"]
numeric = ["age"]
nominal = { site = [] }
[service]
waiting_days = 10
open_days = 5
"""
IDS, LABELS = st.integers(0, 1), st.sampled_from(["AD", "VD"])
VALUES = {name: st.sampled_from([*values, None]) for name, values in FEATURES.items()}
MESSAGES = st.fixed_dictionaries({"id": IDS}, optional=VALUES | {"dx": LABELS})


@dataclass
class Case:
    state: str  # "label", "waiting", "kept", "closed" or "forgotten"
    record: dict
    label: str | None
    since: float
    in_pieces: bool = False


class Reference:
    def __init__(self, keeps, forgets):
        self.keeps, self.forgets, self.now, self.cases = keeps or forgets, forgets, 0, {}
        self.retracted = defaultdict(list)  # (record, label or None for any)
        self.barred_pieces = set()

    def wait(self, days):
        self.now += days
        for key, case in list(self.cases.items()):
            if case.state in ("label", "waiting") and self.now - case.since > 10:
                del self.cases[key]
            elif case.state == "kept" and self.now - case.since > (7 if self.keeps else 5):
                case.state = "forgotten" if self.forgets else "closed"

    def is_retracted(self, key, record, label):
        return (record, None) in self.retracted[key] or (record, label) in self.retracted[key]

    def take(self, message):
        key, label, case = message["id"], message.get("dx"), self.cases.get(message["id"])
        fields = {name: message[name] for name in FEATURES if name in message}
        if label and not with_values(fields):
            fields = {}
        if message.get("retract"):
            return self.retract(key, case, fields, label)
        if not fields and not label:
            return "no_features"
        if case and case.state in ("closed", "forgotten"):
            return "already_learnt"
        if case and case.state == "kept" and label not in (None, case.label) and not self.keeps:
            return "already_learnt"
        if fields or (case and case.state != "label"):
            return self.add(key, case or Case("label", {}, None, 0), fields, label)
        if self.retracted[key]:
            return "retracted"
        if not case or case.label != label:
            self.cases[key] = Case("label", {}, label, self.now)
        return "early_label"

    def add(self, key, old, fields, sent_label):
        record, label = with_values(old.record | fields), sent_label or old.label
        is_piece = 0 < len(fields) < len(FEATURES)
        if (is_piece and key in self.barred_pieces) or self.is_retracted(key, record, label):
            return "retracted"
        if old.state != "label" and (record, label) == (old.record, old.label):
            return "already_learnt" if label else "prediction"
        is_complete = len(record) == len(FEATURES)
        state = "waiting" if not label else "closed" if is_complete and not self.keeps else "kept"
        in_pieces = old.in_pieces or (old.state != "label" and record != old.record)
        self.cases[key] = Case(state, record, label, self.now, in_pieces)
        return "revision" if old.state == "kept" else "prediction" if fields else "outcome"

    def retract(self, key, case, fields, label):
        record = with_values(fields)
        if not case:
            return "retracted" if self.retracted[key] else "unknown_id"
        if case.state in ("label", "waiting"):
            marks = [(case.record if case.state == "waiting" else None, None)]
            if fields and self.is_retracted(key, record, label):
                if not self.is_retracted(key, case.record, label):
                    return "retracted"
                marks = []
        elif case.state == "kept" and not fields and label in (None, case.label):
            marks = [(case.record, label)]
        elif case.state != "forgotten" and (record, label) == (case.record, case.label):
            marks = [(record, label)]
        else:
            return "not_learnt"
        if case.in_pieces and case.state != "closed":
            self.barred_pieces.add(key)
        self.retracted[key] += marks
        del self.cases[key]
        return "retraction"

    def in_states(self, *states):
        return {str(key): case for key, case in self.cases.items() if case.state in states}


def with_values(fields):
    return {name: value for name, value in fields.items() if value is not None}


class Histories(RuleBasedStateMachine):
    def __init__(self, folder, setting):
        super().__init__()
        self.service = StoringService(folder, CONFIG + (setting and f"{setting} = 7"))
        self.reference = Reference(setting == "keep_cases_days", setting == "forget_after_days")
        self.sent = [{"id": 0, "age": 60, "site": "a", "dx": "AD"}]

    @rule(messages=st.lists(MESSAGES, min_size=1, max_size=3))
    def send(self, messages):
        answers = self.service(*messages, now=self.reference.now * DAY)
        assert kinds(answers) == [self.reference.take(message) for message in messages]
        self.sent += messages

    @rule(back=st.integers(1, 12))
    def repeat(self, back):
        self.send(self.sent[-back:][:3])

    @rule(key=IDS, parts=st.sampled_from([(), ("dx",), (*FEATURES, "dx"), (*FEATURES, "dx")]))
    def retract(self, key, parts):
        case = self.reference.cases.get(key)
        known = case.record | {"dx": case.label} if case else {}
        self.send([{"id": key, "retract": True} | {part: known.get(part) for part in parts}])

    @rule(days=st.sampled_from([2, 6]))
    def wait(self, days):
        self.reference.wait(days)
        self.service(now=self.reference.now * DAY)

    @rule(from_snapshot=st.booleans())
    def restart(self, from_snapshot):
        if from_snapshot:
            self.service.snapshot()
        self.service.restart()

    @invariant()
    def counts_and_stores_what_it_should(self):
        reference, ledger = self.reference, self.service.ledger
        assert ledger.waiting.keys() == reference.in_states("label", "waiting").keys()
        assert ledger.kept.keys() == reference.in_states("kept").keys()
        expected = self.service.blueprint.build()
        for case in reference.in_states("kept", "closed").values():
            expected.learn_one(case.record, case.label)
        assert counts_by_name(self.service.model, bins=False) == counts_by_name(
            expected, bins=False
        )


@pytest.mark.parametrize("setting", ["", "keep_cases_days", "forget_after_days"])
def test_any_history_goes_as_the_reference_says(tmp_path, setting):
    run_state_machine_as_test(
        lambda: Histories(tmp_path, setting),
        settings=settings(max_examples=60, stateful_step_count=30),
    )
