"""Ctrl-C leaves a model that has learnt some whole number of records."""

import signal

import numpy as np
import pytest

import streamcredal as sc
from streamcredal.counts import backlog, updates
from streamcredal.counts.filling import fill_cells

RECORDS = [{"x": x} for x in np.random.default_rng(0).normal(size=400).tolist()]
LABELS = [record["x"] > 0.3 for record in RECORDS]


def one_by_one(model):
    for x, y in zip(RECORDS, LABELS, strict=True):
        model.learn_one(x, y)


@pytest.mark.parametrize(
    ("module", "learn"), [(backlog, one_by_one), (updates, lambda m: m.learn_many(RECORDS, LABELS))]
)
def test_an_interrupt_waits_for_the_cells(module, learn, monkeypatch):
    def interrupted(counts, *arguments):
        if counts.learnt > 100:
            signal.raise_signal(signal.SIGINT)
        fill_cells(counts, *arguments)

    model, expected = sc.NaiveCredalClassifier(), sc.NaiveCredalClassifier()
    with monkeypatch.context() as patch:
        patch.setattr(module, "fill_cells", interrupted)
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job may ignore it
        with pytest.raises(KeyboardInterrupt):
            learn(model)
        assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    assert 100 < model.n_learnt < 150
    expected.learn_many(RECORDS[: model.n_learnt], LABELS[: model.n_learnt])
    assert model.to_bytes() == expected.to_bytes()
