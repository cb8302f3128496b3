"""`score` gives a frame the columns that `predict` gives a file."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streamcredal as sc
from streamcredal.classifiers.recipes import class_of
from streamcredal.evaluate.scoring import score
from tests.cli.scoring import NEW, cohort


@pytest.mark.parametrize("kind", ["calibrated", "ncc", "naive-bayes", "robust-bayes"])
def test_a_frames_scores_are_the_models_own_answers(kind):
    model, table = class_of(kind)(), cohort(300, 0)
    model.learn_many(table.drop(columns="dx"), table.dx)
    before, frame = model.to_bytes(), NEW.assign(best=7).set_axis([5, 3] * 15)
    scored = score(model, frame.rename(columns={"Base excess": " BASE EXCESS"}))
    assert scored.index.equals(frame.index)
    assert (scored.best == 7).all()
    for x, row in zip(NEW.to_dict("records"), scored.to_dict("records"), strict=True):
        assert set(row["set"].split("|")) == model.predict_set_one(x)
        assert row["best_2"] == model.predict_one(x)
        assert pd.isna(row["reason"]) == (row["set_size"] == 1)
        for c, bounds in model.predict_interval_one(x).items():
            assert (row[f"lower_{c}"], row[f"upper_{c}"]) == pytest.approx(bounds)
            assert row[f"probability_{c}"] == pytest.approx(model.predict_proba_one(x)[c])
        if not pd.isna(row["next_test"]):
            (first, *_) = model.next_tests(x)
            assert row["next_test"] == first.feature
            assert row["next_test_chance"] == pytest.approx(first.chance_of_single)
    assert model.to_bytes() == before


def test_frames_of_any_kind_and_their_refusals(saved):
    model = sc.load(saved)
    expected = score(model, NEW, explain=True)
    assert 0 < expected.next_test.count() < 15
    for other in (pl.from_pandas(NEW), pa.table(NEW)):
        scored = score(model, other, explain=True)
        assert type(scored) is type(other)
        pd.testing.assert_frame_equal(scored.to_pandas(), expected)
    assert list(score(model, NEW[:0], explain=True)) == list(expected)
    with pytest.warns(UserWarning, match="missing in every row: 'stage'. Not used: 'grade'"):
        score(model, NEW.rename(columns={"stage": "grade"}))
    for arguments, message in [
        ((model, pd.DataFrame({"a": [1]})), "none of the model's features"),
        ((model, [1]), "needs a pandas"),
        ((sc.NaiveBayes(), NEW), "learnt nothing"),
    ]:
        with pytest.raises(sc.InputError, match=message):
            score(*arguments)
