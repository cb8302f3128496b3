"""The live page in a real browser, and the metrics under Prometheus's own checker."""

import json
import os
import re
import time
import urllib.error

import msgspec
import pandas as pd
import pytest
from playwright.sync_api import expect

from scripts.kafka_broker import free_port
from streamcredal.evaluate.file_run import prediction_writer
from streamcredal.monitor import Tracker
from streamcredal.monitor.view import saved_page
from streamcredal.replies import Prediction
from tests.browsing import HOSTILE, assert_readable_everywhere, rows_of
from tests.deployment import wait_until
from tests.monitor.reading import (
    expect_count,
    expect_status,
    fetch,
    last_record_drawn,
    metrics_at,
)
from tests.samples import ROOT, mixed_stream


@pytest.fixture
def hostile(tmp_path, cli):
    """The predictions, report and figures of a table whose names would run if they could."""
    X, y = mixed_stream(900, classes=HOSTILE)
    frame = pd.DataFrame(X).assign(id=[f"PATIENT{i}" for i in range(900)], label=y)
    frame["site"] = "VALUE" + frame["site"]
    frame.loc[600:, "score"] = None
    frame.rename(columns={"score": "<b>score</b>"}).to_csv(tmp_path / "table.csv", index=False)
    outputs = ["--predictions", tmp_path / "p.jsonl", "--report", tmp_path / "report.html"]
    return json.loads(cli("run", tmp_path / "table.csv", "--target", "label", "--json", *outputs))


def test_the_demo_curve_grows_and_the_failing_feed_is_named(page, launch):
    process, address = launch("demo", "--live", "--rate", 700)
    page.goto(address)
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.locator("h1")).to_contain_text("Synthetic")
    early = wait_until(lambda: last_record_drawn(page))
    expect(page.locator("#active-alerts")).to_contain_text("word_recall_pct is missing")
    assert last_record_drawn(page) > early
    expect(page.locator("#features tr.marked")).to_have_count(3)
    assert "word_recall_pct is missing" in process.log
    expect_status(page, "Finished", "final figures")
    assert_readable_everywhere(page)


def assert_shows_as_text(page, figures):
    expect(page.locator("#sets")).to_contain_text(HOSTILE[0])
    expect(page.locator("#sets")).to_contain_text(HOSTILE[2])
    expect(page.locator("#classes tbody th")).to_have_text(
        [row["class"] for row in figures["by_class"]]
    )
    expect(page.locator("#alerts")).to_contain_text(re.compile("<b>score</b> (is|was) missing"))
    expect(page.locator("#coverage")).to_contain_text(f"{figures['coverage']:.1%} since the start")
    expect(page.locator("#mean_set_size")).to_contain_text(f"{figures['mean_set_size']:.2f} since")
    assert not re.search(r"PATIENT\d|VALUEs\d", page.content())


def test_the_report_is_one_file_in_which_names_stay_text(page, hostile, tmp_path):
    page.goto((tmp_path / "report.html").as_uri())
    assert_shows_as_text(page, hostile)
    assert last_record_drawn(page) == 900
    assert page.locator("script, img").count() == 0


def test_a_followed_file_shows_the_figures_of_run(page, launch, hostile, promtool, tmp_path):
    whole = (tmp_path / "p.jsonl").read_bytes()
    growing = tmp_path / "growing.jsonl"
    growing.write_bytes(whole[:20_001])  # in the middle of a line
    _, address = launch("monitor", "--file", growing, "--stall", 1)
    page.goto(address)
    wait_until(lambda: 0 < last_record_drawn(page) < 900)
    with growing.open("ab") as file:
        file.write(whole[20_001:])
    expect(page.locator("#scope")).to_contain_text("900 answers")
    expect(page.locator("#status")).to_have_text("The file is not growing")
    assert_shows_as_text(page, hostile)
    figures, metrics = fetch(f"{address}/figures.json"), fetch(f"{address}/metrics")
    assert json.loads(figures)["total"] == hostile
    promtool("metrics", text=metrics)
    assert 'streamcredal_alert_active{feature="<b>score</b>",kind="missing"} 1.0' in metrics
    assert HOSTILE[0] in metrics
    assert not re.search(r"PATIENT|VALUE", figures + metrics)
    with pytest.raises(urllib.error.HTTPError, match="400"):
        fetch(f"{address}/figures.json", Host="rebound.example")


def troubled_replies():
    """Of 1,000 records the first 100 are ill, and from the 600th two features cannot be used."""
    answers = ([[True]] * 4 + [[False, True]] * 3 + [[False]] * 3) * 10 + [[False]] * 900
    replies = [
        Prediction(row, answer, answer[0], 9000, [], [], 0, row, 0, "", label=row < 100)
        for row, answer in enumerate(answers)
    ]
    for reply in replies[600:]:
        reply.out_of_range, reply.drifted = ["<i>glu</i>"], ["bmi", "age"]
    return replies


def assert_shows_the_trouble(page):
    expect(page.locator("#majority")).to_contain_text(re.compile(r"False.* 90\.0%"))
    assert rows_of(page, "classes")[0] == [
        "True",
        "100 recent 0",
        "70.0% recent –",
        "40.0% recent –",
    ]
    expect(page.locator("#alerts")).to_contain_text(re.compile("</i> .*s out of range in 80.0%"))
    expect(page.locator("#alerts")).to_contain_text(re.compile("bmi .*s set aside in 80.0%"))
    expect(page.locator("#advice p")).to_contain_text(["Check its unit", "contradicting"])
    expect(page.locator("#features tr.marked")).to_have_count(3)
    row = page.locator("#features tr", has_text="<i>glu</i>: out of range")
    expect(row.locator("td")).to_have_text(["80.0%", "40.0%"])


def test_a_rare_class_and_unusable_features_are_shown(page, launch, promtool, tmp_path):
    tracker = Tracker()
    tracker.update(troubled_replies())
    page.set_content(saved_page("trouble", tracker.snapshot(), []))
    assert_shows_the_trouble(page)
    (tmp_path / "p.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(troubled_replies()))
    _, address = launch("monitor", "--file", tmp_path / "p.jsonl")
    page.goto(address)
    assert_shows_the_trouble(page)
    metrics = fetch(f"{address}/metrics")
    promtool("metrics", text=metrics)
    assert {
        'class_coverage{class="True",since="start"} 0.7',
        'class_single_sensitivity{class="True",since="start"} 0.4',
        'class_scored_records{class="True",since="window"} 0.0',
        'majority_accuracy{since="start"} 0.9',
        'feature_out_of_range_ratio{feature="<i>glu</i>",since="window"} 0.8',
        'feature_drifted_ratio{feature="bmi",since="start"} 0.4',
        'alert_active{feature="age",kind="drifted"} 1.0',
    } <= {line.removeprefix("streamcredal_") for line in metrics.splitlines()}
    assert 'class_coverage{class="True",since="window"}' not in metrics


def test_a_class_that_is_no_longer_covered_is_named(page, launch, promtool, tmp_path):
    usual = lines(24, label="A", learnt=9000)
    held, missed = (usual + lines(1, set=[c], label=HOSTILE[0]) for c in (HOSTILE[0], "A"))
    (tmp_path / "p.jsonl").write_text(held * 120 + missed * 40)
    _, address = launch("monitor", "--file", tmp_path / "p.jsonl")
    page.goto(address)
    expect(page.locator("#active-alerts li")).to_have_text(
        f"Coverage of the class “{HOSTILE[0]}” fell from 100.0%, which raised an alert at answer "
        "3,500. It is 0.0% by the recent labels."
    )
    expect(page.locator("#classes tr.marked")).to_contain_text("alert at answer 3,500")
    metrics = fetch(f"{address}/metrics")
    promtool("metrics", text=metrics)
    assert f'alert_active{{class="{HOSTILE[0]}",feature="",kind="class_coverage"}} 1.0' in metrics


def test_the_csv_ends_with_the_unusable_features(tmp_path):
    with prediction_writer(str(tmp_path / "p.csv")) as write:
        write(troubled_replies()[599:601])
    assert pd.read_csv(tmp_path / "p.csv", na_filter=False).iloc[:, -3:].to_dict("list") == {
        "out_of_range": ["", "<i>glu</i>"],
        "drifted": ["", "bmi|age"],
        "censored": ["", ""],
    }


def lines(count, **fields):
    return "".join(json.dumps({"set": ["A"], **fields}) + "\n" for _ in range(count))


def test_a_file_is_described_as_it_is(page, launch, tmp_path):
    path, port = tmp_path / "p.jsonl", free_port()
    process, address = launch("monitor", "--file", path, "--stall", 30, port=port)
    page.goto(address)
    expect_status(page, "Cannot read the file", "does not exist")
    expect(page.locator("#by-record")).to_have_text("Waiting for data.")
    path.write_text('{"id": "PATIENT1", "age": 70}\n{"event": "login"}\nid,age')
    expect_status(page, "This is not a file of predictions", "--predictions")
    assert "PATIENT" not in page.content()
    with pytest.raises(urllib.error.HTTPError, match="503"):
        fetch(f"{address}/health")

    def overwrite(text, records, coverage):
        with path.open("r+") as file:  # the same file, which is never shorter
            file.write(text)
        shown = f"{address}/figures.json"
        wait_until(
            lambda: (
                (total := json.loads(fetch(shown))["total"])["records"] == records
                and total["coverage"] == coverage
            ),
            10,
        )

    overwrite(lines(40, label="A"), 40, 1)
    overwrite(lines(40, label="B"), 40, 0)
    overwrite(lines(70, label="A").rstrip(), 70, 1)
    with path.open("a") as file:
        file.write("\n" + lines(1, label="A"))
    expect(page.locator("#scope")).to_contain_text("has read 71 answers")
    expect_status(page, "Live")

    (other := tmp_path / "other").write_text(lines(5))
    os.utime(other, (86_400, 86_400))
    other.replace(path)
    expect_status(page, "Finished", "Jan 1970")
    path.write_text(lines(6, time="2020-05-06T12:00:00Z"))  # a service's, and just copied here
    expect_status(page, "The file is not growing", "May 2020")

    process.leave()
    expect(page.locator("#status")).to_have_text("The monitor is not answering")
    expect(page.locator("#lost")).to_be_visible()
    expect(page.locator("#statuses")).to_be_hidden()
    launch("monitor", "--file", path, port=port)
    expect_status(page, "The file is not growing")
    expect(page.locator("#lost")).to_be_hidden()


def test_late_labels_and_a_refresh_that_leaves_the_reader_alone(browser, launch, tmp_path):
    path, now = tmp_path / "p.jsonl", time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())

    def add(count, **fields):
        with path.open("a") as file:
            file.write(lines(count, time=now, **fields))

    for missing in [["age"], []] * 50:
        add(10, probability=0.95, best="A", missing=missing, learnt=9000)
    add(400, event="outcome", label="A", answered="2020-05-06T12:00:00Z")
    add(1, event="outcome", label="B", answered="2020-05-06T12:30:00Z")
    _, address = launch("monitor", "--file", path, "--window", 100)
    page = browser.new_page(timezone_id="Asia/Kolkata")
    page.goto(address)
    expect(page.locator("#scope")).to_contain_text(
        "100 came late, for answers given from 6 May 2020, 17:30:00 to 6 May 2020, 18:00:00"
    )
    expect(page.locator("#coverage b")).to_have_text("99.0%")
    expect_count(page, "Records learnt", "9,401")
    page.click("#steady summary")
    page.locator("#classes th", has_text=re.compile("^A$")).select_text()
    top = "document.getElementById('class-section').getBoundingClientRect().top"
    page.locator("#class-section").evaluate("section => section.scrollIntoView()")
    before = page.evaluate(top)

    add(399, event="outcome", label="B", set=["B"], answered=now)
    add(200, event="outcome", label="A", set=["B"], answered=now)
    expect(page.locator("#classes tbody th")).to_have_text([re.compile(r"^A\s*alert"), "B"])
    expect(page.locator("#alerts")).to_contain_text("It is 0.0% by the recent labels.")
    assert metrics_at(address)['coverage{since="window"}'] == 0
    assert page.evaluate("getSelection().toString()") == "A"
    assert page.evaluate(top) == pytest.approx(before, abs=2)
    expect(page.locator("#steady-features")).to_be_visible()

    add(100, learnt=10_000)
    expect(page.locator("#scope")).to_contain_text("No label came during the last 100 answers")
    expect(page.locator("#alerts")).to_contain_text("to show whether it recovered")
    metrics = metrics_at(address)
    assert 'coverage{since="window"}' not in metrics
    assert metrics['scored_records{since="window"}'] == 0
    assert metrics['coverage{since="start"}'] == 799 / 1000
    page.close()


def test_the_example_rules_are_valid(promtool):
    promtool("config", ROOT / "consumers" / "prometheus.yml")
    promtool("rules", ROOT / "consumers" / "alerts.yml")
