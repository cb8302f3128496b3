import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.evaluate.file_run import FileRun
from streamcredal.files.chunks import Chunk
from streamcredal.monitor import Tracker
from streamcredal.monitor.events import Event
from tests.samples import shared

LABS = ["TSH", "T3", "TT4", "T4U", "FTI"]


def tracked(X, y, kind=sc.NaiveCredalClassifier):
    model, tracker = kind(classes=sorted(set(y))), Tracker()
    chunk = Chunk(*model.split(X, y), None, np.arange(len(y)))
    FileRun(model, [tracker.update]).feed(chunk)
    return tracker


def stream(seed, length):
    """A steady synthetic stream whose shape, too, depends on the seed."""
    random = np.random.default_rng(seed)
    classes, features = random.integers(2, 6), random.integers(4, 12)
    y = random.choice(classes, length, p=random.dirichlet([5] * classes))
    X = random.normal(size=(length, features)) + 0.7 * random.normal(size=(classes, features))[y]
    X[random.random(X.shape) < random.uniform(0, 0.08, features)] = np.nan
    X = pd.DataFrame(X).add_prefix("f")
    return X.assign(site=random.choice(list("abcde"), length)), y


def test_hypothyroids_lab_values_are_named_within_100_records():
    X = pd.read_csv(shared("data/hypothyroid.csv"))
    y = X.pop("class")
    assert not tracked(X, y).alerts.recent
    X.loc[2000:, LABS] = np.nan
    alerts = tracked(X, y).alerts.recent
    assert {a.feature for a in alerts if a.kind == "missing" and 2000 < a.record <= 2100} == set(
        LABS
    )
    assert min(alert.record for alert in alerts) > 2000
    assert any(alert.text.startswith("Mean set size rose") for alert in alerts)


def test_a_failing_feature_is_flagged_in_19_of_20_streams():
    flagged = 0
    for seed in range(20):
        X, y = stream(seed, 4000)
        start = 1000 + 100 * seed
        X.loc[start:, "f0"] = np.nan
        alerts = tracked(X, y).alerts.recent
        flagged += any(a.feature == "f0" and start < a.record <= start + 500 for a in alerts)
    assert flagged >= 19


def test_20_steady_streams_of_100000_raise_at_most_one_alert():
    raised = [a for seed in range(100, 120) for a in tracked(*stream(seed, 100_000)).alerts.recent]
    assert len(raised) <= 1, raised


def test_the_default_classifier_learns_with_no_alert():
    streams = (stream(seed, 6000) for seed in range(10))
    assert not [
        a for X, y in streams for a in tracked(X, y, sc.CalibratedCredalClassifier).alerts.recent
    ]


def test_a_new_site_raises_alerts_that_end_when_it_leaves():
    tracker = Tracker()
    usual, foreign = (
        Event(set=("A",), learnt=9000),
        Event(set=("A", "B"), unseen=("site",), learnt=9000),
    )
    tracker.update([usual] * 1000 + [usual, foreign] * 200)
    assert sorted(alert.text for alert in tracker.alerts.active) == [
        "Mean set size rose from 1.00 to 1.50",
        "site has a never-seen value in 50% of records, up from 0%",
    ]
    assert tracker.snapshot()["features"][0]["name"] == "site"
    tracker.update([usual] * 1000)
    assert (tracker.alerts.active, len(tracker.alerts.recent)) == ([], 2)


@pytest.mark.parametrize("start", [0, 1000])
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("out_of_range", "glu is out of range in 100% of records"),
        ("drifted", "glu is set aside in 100% of records"),
    ],
)
def test_a_feature_that_cannot_be_used_is_named_even_from_the_start(kind, text, start):
    tracker, usual = Tracker(), {"set": ["A"]}
    tracker.update([usual] * start + [usual | {kind: ["glu"]}] * 300)
    [alert] = tracker.alerts.active
    assert (alert.kind, alert.text) == (kind, text)
    assert start < alert.record <= start + 60
    assert tracker.total().features_with(kind) == {"glu": 300}
    shares = [300 / min(start + 300, 500), 300 / (start + 300)]
    assert tracker.snapshot()["features"][0][kind] == shares
    tracker.update([usual] * 500)
    assert not tracker.alerts.active


def test_a_rare_outlier_and_a_rarely_ordered_test_raise_no_alert():
    tracker, usual = Tracker(), {"set": ["A"], "missing": ["tau"]}
    tracker.update(([usual] * 99 + [{"set": ["A"], "out_of_range": ["glu"]}]) * 100)
    assert not tracker.alerts.recent


def test_swapped_labels_lower_coverage(caplog):
    X, y = stream(3, 6000)
    y[4000:] = (y[4000:] + 1) % (y.max() + 1)
    first = tracked(X, y).alerts.recent[0]
    assert (first.kind, 4000 < first.record < 4300) == ("coverage", True)
    assert "Coverage fell" in caplog.text


def test_late_labels_are_scored_but_not_counted_as_answers():
    tracker = Tracker()
    tracker.update(
        [
            {"event": "prediction", "set": ["A", "B"], "waiting": 1},
            {"event": "outcome", "set": ["A", "B"], "label": "B", "waiting": 0},
            {"event": "expired", "reason": "age", "partition": 1, "waiting": 4},
            {"event": "dead_letter", "reason": "tombstone"},
        ]
    )
    shown = json.loads(json.dumps(tracker.snapshot()))
    assert (shown["total"]["records"], shown["total"]["u65"]) == (1, pytest.approx(0.65))
    assert (shown["waiting"], shown["expired"], shown["dead_letters"]) == (4, 1, [["tombstone", 1]])


def test_memory_is_bounded():
    tracker, events = Tracker(50), [Event(set=("A",), label="A", missing=("age",))] * 10_000
    tracker.update(events)
    tracemalloc.start()
    tracker.update(events * 5)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 300_000
    assert 200 <= len(tracker.snapshot()["history"]) <= 402
