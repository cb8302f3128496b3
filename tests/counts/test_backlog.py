"""However numbers reach the cells, by the backlog or in threads, the model is the same."""

import pickle

import numba
import numpy as np
import pytest

import streamcredal as sc
from streamcredal.counts import threads

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(2, size=700).tolist()
RECORDS = [dict(zip("abc", (RANDOM.normal(size=3) + y).tolist(), strict=True)) for y in LABELS]


def merged_into_another(model):
    other = model.clone()
    other.merge(model)
    return other.to_bytes()


@pytest.mark.parametrize(
    "use",
    [
        lambda model: model.next_tests({"a": 0.5}),
        lambda model: model.forget_one(RECORDS[-1], LABELS[-1]),
        lambda model: model.copy().to_bytes(),
        lambda model: pickle.loads(pickle.dumps(model)).to_bytes(),
        lambda model: model.learn_one({"new": 1.0}, "new"),
        lambda model: model.learn_many(RECORDS[:9], LABELS[:9]),
        lambda model: model.merge(model),
        lambda model: model.rediscretize(),
        merged_into_another,
    ],
)
def test_a_loop_leaves_the_model_that_a_frame_does(use):
    looped, framed = sc.CalibratedCredalClassifier(), sc.CalibratedCredalClassifier()
    for x, y in zip(RECORDS, LABELS, strict=True):
        looped.learn_one(x, y)
    framed.learn_many(RECORDS, LABELS)
    assert len(looped._counts.backlog) > 50
    assert use(looped) == use(framed)
    assert looped.to_bytes() == framed.to_bytes()


def test_threads_leave_the_model_that_one_thread_does(monkeypatch):
    alone = sc.CalibratedCredalClassifier()
    alone.learn_many(RECORDS, LABELS)
    monkeypatch.setattr(threads, "_LEAST_SHARE", 1)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    assert len(threads.by_shares(len, np.arange(3), size=2)) == 2
    shared = sc.CalibratedCredalClassifier()
    shared.learn_many(RECORDS, LABELS)
    assert shared.to_bytes() == alone.to_bytes()
