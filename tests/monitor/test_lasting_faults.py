"""Faults that come slowly, early or to few patients, and that last. All replies are synthetic."""

from datetime import UTC, datetime

import numpy as np
import pytest

from streamcredal.monitor import Tracker
from streamcredal.monitor.events import Event

HEALTHY = {"set": ("A",), "label": "A"}
# For each kind of alert, a reply that is bad in that way, and the usual chance of one.
FAULTS = {
    "coverage": ({"set": ("B",), "label": "A"}, 0.05),
    "set_size": (HEALTHY | {"set": ("A", "B")}, 0.1),
    "missing": (HEALTHY | {"missing": ("glu",)}, 0),
    "unseen": (HEALTHY | {"unseen": ("site",)}, 0),
}


def feed(tracker, bad, chances, usual=HEALTHY, learnt=9000):
    """Give a reply for each chance that it is the bad one. The model goes on learning."""
    start = tracker.records
    is_bad = np.random.default_rng(start).random(len(chances)) < chances
    tracker.update(
        Event(**(bad if flag else usual), learnt=learnt + n) for n, flag in enumerate(is_bad, start)
    )
    return tracker


def alerts_of(tracker, kind):
    return [alert for alert in tracker.alerts.recent if alert.kind == kind]


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.parametrize(("learnt", "length"), [(0, 10_000), (100_000, 30_000)])
def test_a_slow_slide_raises_one_alert_in_its_first_half(kind, learnt, length):
    bad, usual = FAULTS[kind]
    chances = np.interp(range(4000 + length), [4000, 4000 + length], [usual, 0.6])
    [alert] = alerts_of(feed(Tracker(), bad, chances, learnt=learnt), kind)
    assert alert.active
    assert 4000 < alert.record < 4000 + length / 2


@pytest.mark.parametrize("kind", FAULTS)
def test_an_alert_lasts_as_long_as_its_fault_and_comes_again(kind):
    bad, usual = FAULTS[kind]
    tracker = feed(Tracker(), bad, [usual] * 2000 + [0.9] * 1000 + [0.3] * 12_000)
    [alert] = alerts_of(tracker, kind)
    assert alert.active
    feed(tracker, bad, [usual] * 1100)
    assert (alert.active, alert.accepted) == (False, False)
    feed(tracker, bad, [0.5] * 400)
    assert [alert.active for alert in alerts_of(tracker, kind)] == [False, True]


def test_a_slide_back_from_a_better_level_is_caught():
    chances = np.interp(range(16_000), [2000, 2001, 6000, 16_000], [0.5, 0, 0, 0.5])
    [alert] = feed(Tracker(), FAULTS["missing"][0], chances).alerts.recent
    assert (alert.active, alert.before) == (True, 0)


@pytest.mark.parametrize("learnt", [0, 9000])
@pytest.mark.parametrize("stop", [0, 1, 30, 60, 200])
def test_a_feature_that_stops_early_or_never_comes_is_named(stop, learnt):
    bad = FAULTS["missing"][0]
    tracker = feed(Tracker(), bad, [0] * stop + [1] * 3000, learnt=learnt)
    [alert] = tracker.alerts.recent
    assert (alert.feature, alert.active, alert.record <= 500) == ("glu", True, True)
    assert tracker.snapshot()["alerts"][0]["text"].startswith("glu is missing in 100.0%")
    assert not feed(tracker, bad, [0] * 500, learnt=learnt).alerts.active


@pytest.mark.parametrize("learnt", [0, 9000])
def test_a_rare_class_that_is_missed_is_named_until_it_is_covered_again(learnt):
    held, missed = {"set": ("B",), "label": "B"}, {"set": ("A",), "label": "B"}
    tracker = feed(Tracker(), held, [0.04] * 3000, learnt=learnt)
    feed(tracker, missed, [0.04] * 8000, learnt=learnt)
    [alert] = tracker.alerts.recent
    assert (alert.label, alert.before > 0.9, alert.after) == ("B", True, 0)
    assert (alert.active, 3000 < alert.record < 4000) == (True, True)
    assert not feed(tracker, held, [0.04] * 3500, learnt=learnt).alerts.active


@pytest.mark.parametrize(
    ("before", "after", "learnt", "accepted"),
    [
        ({"set": ("A", "B")}, {}, 9000, True),
        ({}, {"set": ("A", "B")}, 0, True),
        ({}, {"set": ("A", "B")}, 9000, False),
        ({"set": ("A", "B")}, {"missing": ("glu",)}, 9000, False),
        ({"set": ("A", "B")}, {"label": None}, 9000, False),
    ],
)
def test_only_a_harmless_set_size_is_taken_as_normal(before, after, learnt, accepted):
    tracker = feed(Tracker(), HEALTHY | after, [0] * 2000 + [1] * 7000, HEALTHY | before, learnt)
    [alert] = alerts_of(tracker, "set_size")
    assert (alert.active, alert.accepted) == (not accepted, accepted)
    assert ("did not come back" in tracker.snapshot()["alerts"][0]["text"]) == accepted


def test_late_labels_are_judged_by_what_the_model_knew_when_it_answered():
    tracker, random, delay, sets = Tracker(), np.random.default_rng(0), 1500, []
    for now in range(6000):
        learnt = max(now - delay, 0)
        sets.append(("A",) if random.random() < 0.8 else ("B",))
        if learnt < 50:  # a model that knows nothing names every class, and so is never wrong
            sets[-1] = ("A", "B")
        replies = [Event(set=sets[-1], learnt=learnt)]
        if now >= delay:
            answered = datetime.fromtimestamp(learnt, UTC)
            replies.append(Event("outcome", sets[learnt], "A", answered=answered))
        tracker.update(replies, [now] * len(replies))
    assert not tracker.alerts.recent
