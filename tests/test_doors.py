"""The same records give the same sets through dictionaries, a frame, a file and the service."""

import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamcredal as sc
from streamcredal.classifiers.recipes import class_of, from_bytes
from streamcredal.service import load_config
from streamcredal.service.stdio import serve_stdio
from tests.samples import CREDAL_KINDS, mixed_stream, one_by_one

CLASSES = ["0", "1", "NA"]  # the last is declared, and so is no gap
GAPS = [None, "", "?", ".", ".a", "#DIV/0!", "not done", -999, -999.0, "-999.0"]
RULES = sc.ReadingRules(
    target="dx", id="mrn", missing=["-999", "not done"], ignore=["note"], ignore_case=["site"]
)
CONFIG = """
[records]
id = "mrn"
target = "dx"
classes = ["0", "1", "NA"]
numeric = ["age", "score"]
nominal = { site = [], grade = [], region = ["NA", "EU"] }
[model]
start = "start.model"
"""


def spelt_anyhow(chance, x, c):
    """Write a record as one of several senders would."""
    grade = c + (chance.random() < 0.3)
    spellings = {
        "age": [x["age"], float(x["age"]), f" {x['age']}"],
        "score": [x["score"], str(x["score"])],
        "site": [x["site"], x["site"].upper()],
        "grade": [grade, float(grade), str(grade), f"{grade}.0"],
        "region": ["NA" if x["tremor"] == "yes" else "EU"],
    }
    gappy = {k: GAPS if chance.random() < 0.15 else v for k, v in spellings.items()}
    record = {name: chance.choice(ways) for name, ways in gappy.items()}
    if not any(value is not None for value in record.values()):
        record["age"] = "?"  # or the message would be a label alone
    label = chance.choice([None, "?", *[c, float(c), str(c), f"{c}.0"] * 3] if c < 2 else ["NA"])
    return record | {"note": chance.choice(["seen", 7])}, label


@pytest.mark.parametrize("kind", CREDAL_KINDS)
@settings(max_examples=12)
@given(chance=st.randoms(use_true_random=True), cost=st.sampled_from([1, 5]))
def test_every_door_gives_the_same_sets(kind, chance, cost, cli, tmp_path):
    stream = mixed_stream(160, chance.randrange(1000), missing=0, classes=range(3))
    X, y = zip(*(spelt_anyhow(chance, x, c) for x, c in zip(*stream, strict=True)), strict=True)
    X, saved_at = [x | {"mrn": f"p{i}"} for i, x in enumerate(X)], chance.randrange(120)
    nominal = {"site": [], "grade": [], "region": ["NA", "EU"]}
    model = class_of(kind)(
        classes=CLASSES, nominal_attributes=nominal, costs={1: cost}, coverage=0.6, reading=RULES
    )

    def by_dictionaries(model, X, y):
        return one_by_one(model, X, [None if label == "?" else label for label in y])

    by_dictionaries(model, X[:saved_at], y[:saved_at])
    model.save(tmp_path / "start.model")
    X, y, saved = X[saved_at:], list(y[saved_at:]), model.to_bytes()
    expected = by_dictionaries(model, X, y)
    assert len(set(expected)) > 1

    assert by_dictionaries(from_bytes(saved), X, y) == expected
    frame = pd.DataFrame(X, dtype=object)
    assert sc.evaluate.sequential(from_bytes(saved), frame, y).label_sets() == expected

    rows = [x | {"dx": label} for x, label in zip(X, y, strict=True)]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    (tmp_path / "t.jsonl").write_text(lines)
    for name in ("t.csv", "t.jsonl"):
        out = tmp_path / "out.jsonl"
        cli("run", tmp_path / name, "--model", tmp_path / "start.model", "--predictions", out)
        assert sets_in(out.read_bytes()) == expected

    (tmp_path / "config.toml").write_text(CONFIG)
    served = io.BytesIO()
    serve_stdio(load_config(tmp_path / "config.toml"), io.BytesIO(lines.encode()), served)
    assert sets_in(served.getvalue()) == expected


def sets_in(replies):
    return [frozenset(json.loads(line)["set"]) for line in replies.splitlines()]
