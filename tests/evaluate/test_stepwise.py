import pandas as pd
import pytest
from river import compose, ensemble, preprocessing, stats

import streamcredal as sc
from streamcredal.evaluate import sequential
from tests.samples import mixed_stream, one_by_one


@pytest.mark.parametrize("new", [sc.CalibratedCredalClassifier, sc.NaiveCredalClassifier])
def test_a_pipeline_runs_as_its_classifier_or_a_loop_would(new):
    X, y = mixed_stream(150)
    y[7::10] = [None] * 15
    frame = pd.DataFrame(X)
    bare = sequential(new(), frame, y)
    for last in (new(), sc.SetPredictor(new())):
        run = sequential(compose.Discard("id") | last, frame.assign(id=range(150)), pd.Series(y))
        assert (run.label_sets(), run.tally()) == (bare.label_sets(), bare.tally())

    def bagged():
        imputer = preprocessing.StatImputer(("age", stats.Mean()))
        return imputer | ensemble.BaggingClassifier(new(classes=["AD", "DLB", "VD"]), 2, seed=0)

    model = bagged()
    with pytest.raises(sc.InputError, match="not one of the declared classes"):
        sequential(model, frame, [*y[:-1], "other"])
    with pytest.raises(sc.InputError, match="150 rows, but y has 149"):
        sequential(model, frame, y[1:])
    assert sequential(model, frame, y).label_sets() == one_by_one(sc.SetPredictor(bagged()), X, y)
