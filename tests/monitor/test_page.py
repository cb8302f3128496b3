"""The page in a real browser, and the metrics under Prometheus's own checker."""

import json
import re
import shutil
import subprocess
import urllib.error
import urllib.request

import msgspec
import pandas as pd
import pytest
from playwright.sync_api import expect

from streamcredal.evaluate.file_run import prediction_writer
from streamcredal.monitor.report import report_writer
from streamcredal.replies import Prediction
from tests.browsing import HOSTILE
from tests.deployment import Worker, messages_of, wait_until
from tests.samples import ROOT, mixed_stream

expect.set_options(timeout=30_000)


@pytest.fixture
def launch(tmp_path):
    started = []

    def start(*arguments):
        process = Worker(
            ["-m", "streamcredal", *arguments, "--port", 0], tmp_path / f"{len(started)}.log"
        )
        started.append(process)
        return process, address_in(process, "The page is at")

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def promtool(unavailable):
    path = shutil.which("promtool") or unavailable("promtool is not installed")

    def check(*arguments, text=None):
        done = subprocess.run(
            [path, "check", *arguments], input=text, text=True, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return check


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


def address_in(process, announcement):
    return re.search(announcement + r" (http://[\d.]+:\d+)", process.await_log(announcement).log)[1]


def fetch(url, **headers):
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=10) as reply:
        return reply.read().decode()


def last_record_drawn(page):
    return page.evaluate("document.getElementById('by-record').data?.[1].x.at(-1) ?? 0")


def test_the_demo_curve_grows_and_the_failing_feed_is_named(page, launch):
    process, address = launch("demo", "--live", "--rate", 400)
    page.goto(address)
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.locator("h1")).to_contain_text("Synthetic")
    early = wait_until(lambda: last_record_drawn(page))
    expect(page.locator("#alerts.active")).to_contain_text("word_recall_pct is missing")
    assert last_record_drawn(page) > early
    lines = page.locator("#by-record .scatterlayer .js-line")
    heights = lines.evaluate_all("(lines) => lines.map((line) => line.getBBox().height)")
    assert [50 < height < 260 for height in heights] == [True, True]
    expect(page.locator("#features tr.alerting")).to_have_count(3)
    assert "word_recall_pct is missing" in process.log
    page.set_viewport_size({"width": 375, "height": 700})
    wait_until(lambda: page.evaluate("document.documentElement.scrollWidth") <= 375, 10)
    process.leave()
    expect(page.locator("#status")).to_contain_text("Connection to the monitor lost")


def assert_shows_as_text(page, figures):
    expect(page.locator("#sets")).to_contain_text(HOSTILE[0])
    expect(page.locator("#sets")).to_contain_text(HOSTILE[2])
    expect(page.locator("#classes td:first-child")).to_have_text(
        [row["class"] for row in figures["by_class"]]
    )
    expect(page.locator("#alerts")).to_contain_text("<b>score</b> is missing")
    expect(page.locator("#coverage")).to_contain_text(f"{figures['coverage']:.1%} since the start")
    expect(page.locator("#mean_set_size")).to_contain_text(f"{figures['mean_set_size']:.2f} since")
    assert not re.search(r"PATIENT\d|VALUEs\d", page.content())


def test_the_report_is_one_file_in_which_names_stay_text(page, hostile, tmp_path):
    page.goto((tmp_path / "report.html").as_uri())
    assert_shows_as_text(page, hostile)
    assert last_record_drawn(page) == 900


def test_a_followed_file_shows_the_figures_of_run(page, launch, hostile, promtool, tmp_path):
    whole = (tmp_path / "p.jsonl").read_bytes()
    growing = tmp_path / "growing.jsonl"
    growing.write_bytes(whole[:20_001])  # in the middle of a line
    _, address = launch("monitor", "--file", growing, "--stall", 1)
    page.goto(address)
    wait_until(lambda: 0 < last_record_drawn(page) < 900)
    with growing.open("ab") as file:
        file.write(whole[20_001:])
    expect(page.locator("#scope")).to_contain_text("900 records")
    expect(page.locator("#status")).to_contain_text("Stalled: no answer for")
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
    answers = [[True]] * 40 + [[False, True]] * 30 + [[False]] * 930
    replies = [
        Prediction(row, answer, answer[0], 9000, [], [], 0, row, 0, "", label=row < 100)
        for row, answer in enumerate(answers)
    ]
    for reply in replies[600:]:
        reply.out_of_range, reply.drifted = ["<i>glu</i>"], ["bmi", "age"]
    return replies


def assert_shows_the_trouble(page):
    expect(page.locator("#classes tr").nth(1).locator("td")).to_have_text(
        ["true", "100recent 0", "70.0%recent \N{EN DASH}", "40.0%recent \N{EN DASH}"]
    )
    expect(page.locator("#majority")).to_contain_text(re.compile(r"false.* 90\.0%"))
    expect(page.locator("#alerts")).to_contain_text("<i>glu</i> is out of range in 100%")
    expect(page.locator("#alerts")).to_contain_text("bmi is set aside in 100%")
    expect(page.locator("#advice p")).to_contain_text(["Check its unit", "contradicting"])
    expect(page.locator("#features tr.alerting")).to_have_count(3)
    expect(page.locator("#features")).to_contain_text("<i>glu</i>: out of range80.0%40.0%")


def test_a_rare_class_and_unusable_features_are_shown(page, launch, promtool, tmp_path):
    with report_writer(tmp_path / "report.html", "trouble") as write:
        write(troubled_replies())
    page.goto((tmp_path / "report.html").as_uri())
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


def test_the_csv_ends_with_the_unusable_features(tmp_path):
    with prediction_writer(str(tmp_path / "p.csv")) as write:
        write(troubled_replies()[599:601])
    assert pd.read_csv(tmp_path / "p.csv", na_filter=False).iloc[:, -3:].to_dict("list") == {
        "out_of_range": ["", "<i>glu</i>"],
        "drifted": ["", "bmi|age"],
        "censored": ["", ""],
    }


def test_the_monitor_sees_a_service_and_rebuilds_after_a_restart(deploy, launch, promtool):
    service = deploy(partitions=3)
    first, address = launch("monitor", service.config)

    def figures():
        return json.loads(fetch(f"{address}/figures.json"))

    wait_until(lambda: figures()["feed"]["state"] == "unreachable")
    X, y = mixed_stream(600)
    service.send([*messages_of(X, y[:550] + [None] * 50), b"broken"])
    worker = service.start()
    wait_until(lambda: figures()["total"]["records"] == 600 and figures()["dead_letters"])
    health = address_in(worker, "Health and metrics at")
    assert fetch(f"{health}/health") == "ok"
    worker_metrics = fetch(f"{health}/metrics")
    assert 'streamcredal_worker_replies_total{event="prediction"} 600.0' in worker_metrics
    promtool("metrics", text=worker_metrics)
    worker.leave()
    service.send(messages_of(X[:7], y[:7], first=1000))
    before = wait_until(lambda: (shown := figures())["feed"]["lag"] == 7 and shown)
    assert (before["waiting"], before["dead_letters"]) == (50, [["invalid_json", 1]])
    first.leave()
    _, address = launch("monitor", service.config)
    wait_until(lambda: figures()["total"] == before["total"] and figures()["waiting"] == 50)


def test_the_example_rules_are_valid(promtool):
    promtool("config", ROOT / "consumers" / "prometheus.yml")
    promtool("rules", ROOT / "consumers" / "alerts.yml")
