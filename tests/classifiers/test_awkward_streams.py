"""Streams that break other online learners."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from river import stream

import streamcredal as sc
from streamcredal.classifiers.recipes import from_bytes
from tests.samples import mixed_stream, one_by_one

NCC = sc.NaiveCredalClassifier
X, Y = mixed_stream(600)
EXPECTED = one_by_one(NCC(), X, Y)


def test_a_lab_value_that_is_never_measured():
    assert one_by_one(NCC(), [x | {"TBG": None} for x in X], Y) == EXPECTED


def test_a_fresh_nan_in_every_record():
    def with_nans():
        return [{k: float("nan") if v is None else v for k, v in x.items()} for x in X]

    model = NCC()
    assert one_by_one(model, with_nans(), Y) == EXPECTED
    one_by_one(model, with_nans(), [None] * len(X))
    size = model._raw_memory_usage
    one_by_one(model, with_nans(), [None] * len(X))
    assert model._raw_memory_usage == size


def test_a_value_of_1e200():
    model = NCC()
    sets = one_by_one(model, [{**X[0], "score": 1e200}, *X[1:]], Y)
    assert np.mean([a == b for a, b in zip(sets[300:], EXPECTED[300:], strict=True)]) > 0.9
    assert model.predict_one({"score": 1e200}) == "VD"


def test_numbers_as_text_from_iter_csv():
    table = io.StringIO(pd.DataFrame(X).assign(y=Y).to_csv(index=False))
    assert one_by_one(NCC(), *zip(*stream.iter_csv(table, target="y"), strict=True)) == EXPECTED


def test_numpy_scalars_and_booleans():
    kinds = {
        "age": np.int16,
        "score": np.float64,
        "site": np.str_,
        "tremor": lambda v: np.bool_(v == "yes"),
    }
    scalars = [{k: v if v is None else kinds[k](v) for k, v in x.items()} for x in X]
    model, labels = NCC(), [label == "AD" for label in Y]
    assert one_by_one(model, scalars, np.array(labels)) == one_by_one(NCC(), X, labels)
    loaded = from_bytes(model.to_bytes())
    assert {type(label) for label in loaded.predict_proba_one({})} == {bool}
    assert loaded.count_bounds("tremor", True) == model.count_bounds("tremor", np.True_)


def test_a_new_diagnosis_at_record_10000():
    model, new = NCC(), {"site": "s9", "score": 9.0, "age": 30}
    model.learn_many(*mixed_stream(10_000, missing=0))
    assert one_by_one(model, [new] * 50, ["CBS"] * 50)[-1] == {"CBS"}


def test_a_feature_that_appears_or_vanishes_late():
    model = NCC()
    model.learn_many(X, Y)
    one_by_one(model, [{"marker": "high"}] * 3, ["AD"] * 3)
    assert model.count_bounds("marker", "high")["AD"] == (3, Y.count("AD") + 3)
    lower, upper = model.count_bounds("site", "s1")["AD"]
    assert upper - lower == 3 + sum(
        x["site"] is None for x, y in zip(X, Y, strict=True) if y == "AD"
    )


def test_a_file_sorted_by_class():
    order, first = np.argsort(Y, kind="stable"), Y.count("AD")
    model = NCC()
    sets = one_by_one(model, [X[i] for i in order], sorted(Y))
    assert not any(sets[: first + 1])
    model.rediscretize()
    assert sc.evaluate.sequential(model, X, [None] * 600).sizes.mean() < 1.6


def test_a_patient_id_left_in():
    model = NCC(classes=Y)
    named = [x | {"id": f"p{i}"} for i, x in enumerate(X)]
    assert {len(answer) for answer in one_by_one(model, named, Y)} == {3}
    assert model.explain_one({"id": "next"}).reasons[0].features == ["id"]
    with pytest.raises(sc.LimitError, match="'id' has more than 10,000 values"):
        one_by_one(model, [{"id": f"q{i}"} for i in range(10_000)], ["AD"] * 10_000)
    assert model.n_learnt == 10_000


@pytest.mark.parametrize("kind", [NCC, sc.NaiveBayes, sc.RobustBayes])
def test_scoring_before_any_label(kind):
    run = sc.evaluate.sequential(kind(), X[:5], [None] * 5)
    assert all(figure in (0, None, []) for figure in run.tally().summary().values())
    assert kind().predict_many(pd.DataFrame(X[:2])).tolist() == [None, None]
    assert kind(classes=["A", "B"]).predict_proba_one(X[0]) == {"A": 0.5, "B": 0.5}


PAST_THE_LIMITS = """
import resource
import numpy as np, pandas as pd
import streamcredal as sc

model = sc.NaiveCredalClassifier()
model.learn_many(pd.DataFrame({"number": [1.0]}), [0])
before = model.to_bytes()
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
wide = pd.DataFrame(np.random.default_rng(0).random((1100, 300)))
for attempt in [
    lambda: model.learn_one(dict.fromkeys(range(10_001), 1.0), 0),
    lambda: model.learn_many(pd.DataFrame(np.zeros((2, 10_001))), [0, 1]),
    lambda: model.learn_many(pd.DataFrame({"number": np.zeros(10**6)}), np.arange(10**6)),
    lambda: model.learn_many(pd.DataFrame({"number": np.zeros(1001)}), np.arange(1001)),
    lambda: model.learn_many(pd.DataFrame({"id": [f"p{i}" for i in range(10**5)]}), [0] * 10**5),
    lambda: model.learn_many(wide, np.arange(1100) % 1000),
]:
    try:
        attempt()
    except sc.LimitError as error:
        print(error)
assert model.to_bytes() == before
with open("/proc/self/status") as status:
    assert int(status.read().split("VmHWM:")[1].split()[0]) < 700_000
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps on time and memory need Linux")
def test_each_limit_is_refused_within_caps_on_time_and_memory():
    printed = subprocess.check_output([sys.executable, "-c", PAST_THE_LIMITS], text=True)
    limits = ["10,000 features"] * 2 + ["1,000 classes"] * 2 + ["10,000 values", "1 GiB"]
    assert all(limit in line for limit, line in zip(limits, printed.splitlines(), strict=True))
