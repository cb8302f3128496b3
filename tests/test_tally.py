"""The figures by class, from every front end, against ones worked out with pandas."""

import json
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import streamcredal as sc
from streamcredal.evaluate import Run
from streamcredal.evaluate.file_run import FileRun
from streamcredal.files.chunks import Chunk
from streamcredal.monitor import Tracker
from streamcredal.tally import Tally


def expected_figures(sets, labels):
    """Return {class: (records, coverage, sensitivity)}, and the commonest class's share."""
    frame = pd.DataFrame(
        [
            (label, label in answer, list(answer) == [label])
            for answer, label in zip(sets, labels, strict=True)
            if label is not None and answer
        ],
        columns=["label", "held", "alone"],
    )
    by_class = {
        label: (len(rows), rows.held.mean(), rows.alone.mean())
        for label, rows in frame.groupby("label")
    }
    return by_class, frame.label.value_counts(normalize=True).max()


def assert_figures(summary, sets, labels):
    by_class, majority = expected_figures(sets, labels)
    rows = summary["by_class"]
    assert {
        r["class"]: (r["scored"], r["coverage"], r["single_sensitivity"]) for r in rows
    } == by_class
    assert [row["coverage"] for row in rows] == sorted(row[1] for row in by_class.values())
    assert summary["majority_accuracy"] == majority
    assert by_class[summary["majority_class"]][0] == max(row[0] for row in by_class.values())


def noisy_table(classes, length=600):
    random = np.random.default_rng(0)
    weights = 1 / np.arange(1, len(classes) + 1)
    codes = random.choice(len(classes), length, p=weights / weights.sum())
    marker = codes + random.normal(size=length)
    return pd.DataFrame({"marker": marker, "label": [classes[code] for code in codes]})


def replies_in(path):
    replies = [json.loads(line) for line in path.read_text().splitlines()]
    return [reply["set"] for reply in replies], [reply.get("label") for reply in replies]


def test_the_documented_example():
    tally = Tally()
    for size, covered, count in [(1, True, 4), (2, True, 3), (1, False, 3)]:
        tally.add(size, covered, count, "relapse")
    tally.add(1, True, 90, "remission")
    assert tally.by_class() == [
        {"class": "relapse", "scored": 10, "coverage": 0.7, "single_sensitivity": 0.4},
        {"class": "remission", "scored": 90, "coverage": 1, "single_sensitivity": 1},
    ]
    assert (tally.majority_class, tally.majority_accuracy) == ("remission", 0.9)
    assert list(tally.of_class("cured").values()) == ["cured", 0, None, None]


@pytest.mark.parametrize("classes", [["AD", "VD", ""], [0, 1, 2.5], [False, True], [*range(300)]])
def test_a_run_and_a_tracker_agree_with_pandas(classes):
    random = np.random.default_rng(1)
    run = Run(
        classes, random.random((2345, len(classes))) < 0.4, random.integers(-1, len(classes), 2345)
    )
    sets, labels = run.label_sets(), [[*classes, None][code] for code in run.labels]
    assert_figures(run.tally().summary(), sets, labels)
    assert_figures(run.tally(slice(2000, None)).summary(), sets[2000:], labels[2000:])
    tracker = Tracker(window=100)
    tracker.update({"set": list(answer)} for answer in sets)
    late = [(s, label) for s, label in zip(sets, labels, strict=True) if label is not None]
    tracker.update({"event": "outcome", "set": list(s), "label": label} for s, label in late)
    assert tracker.total().summary() == {"records": 2345, **run.tally().summary()}
    assert_figures(tracker.recent().summary(), *zip(*late[-100:], strict=True))


def test_a_class_that_comes_in_a_later_chunk_keeps_its_own_figures():
    table = pd.concat([noisy_table(["M", "Z"]), noisy_table(["Z", "A", "M"])])
    model, replies = sc.NaiveCredalClassifier(), []
    run = FileRun(model, [replies.extend])
    for rows in np.split(np.arange(1200), 4):
        part = table.iloc[rows]
        run.feed(Chunk(*model.split(part[["marker"]], part.label), None, rows))
    assert_figures(run.summary(), [reply.set for reply in replies], table.label)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("classes", [["well", "ill"], [0, 1, 2], [False, True]])
def test_json_agrees_with_the_predictions(cli, tmp_path, classes, suffix):
    path, out = tmp_path / f"table.{suffix}", tmp_path / "p.jsonl"
    getattr(noisy_table(classes), f"to_{suffix}")(path, index=False)
    summary = json.loads(cli("run", path, "--target", "label", "--json", "--predictions", out))
    assert len(summary["by_class"]) == len(classes)
    assert_figures(summary, *replies_in(out))


def test_json_takes_a_parquet_files_decimal_labels(cli, tmp_path):
    noisy_table([Decimal("1.5"), Decimal("2.5")]).to_parquet(tmp_path / "table.parquet")
    summary = json.loads(cli("run", tmp_path / "table.parquet", "--target", "label", "--json"))
    assert float(summary["majority_class"]) == 1.5


def test_the_terminal_shows_the_worst_covered_and_counts_the_rest(cli, tmp_path):
    path, out = tmp_path / "table.csv", tmp_path / "p.jsonl"
    noisy_table([f"[red]c{number}" for number in range(20)], 3000).to_csv(path, index=False)
    printed = cli("run", path, "--target", "label", "--predictions", out)
    sets, labels = replies_in(out)
    whole, majority = expected_figures(sets, labels)
    late, _ = expected_figures(sets[1500:], labels[1500:])
    worst = sorted(whole, key=lambda name: (*whole[name][1:], name))[:12]
    assert [line.split() for line in printed.splitlines() if line.startswith("[red]")] == [
        [name, f"{whole[name][0]:,}", *(f"{v:.1%}" for v in whole[name][1:] + late[name][1:])]
        for name in worst
    ]
    assert "8 of 20 classes left out" in printed
    assert re.search(rf"majority accuracy .* {majority:.1%}", printed)


def test_a_class_absent_from_the_second_half_has_dashes_and_its_name_is_inert(cli, tmp_path):
    table = noisy_table(["well", "ill"])
    table.loc[50:52, "label"] = "rare\x1b[2J"
    table.to_csv(tmp_path / "table.csv", index=False)
    printed = cli("run", tmp_path / "table.csv", "--target", "label")
    assert re.search(r"rare\\x1b\[2J +3 +\S+% +\S+% +- +-", printed)
    assert "left out" not in printed
