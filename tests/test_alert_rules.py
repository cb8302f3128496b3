"""Prometheus's own verdict on when ServiceDown fires."""

import shutil
import subprocess

import yaml

from tests.samples import ROOT

JOB = "streamcredal-worker"
STAYS, GOES, COMES = "1x200", "1x20 stale", "_x21 1x180"


def case(name, workers, firing_at):
    """`workers` holds each one's `up`, a minute apart; `firing_at`, what to expect by minute."""
    series = [
        {"series": f'up{{job="{JOB}", instance="{number}"}}', "values": values}
        for number, values in enumerate(workers)
    ]
    alert = f'{{__name__="ALERTS", alertname="ServiceDown", alertstate="firing", job="{JOB}"}}'
    checks = [
        {
            "expr": f"count({alert}) or vector(0)",
            "eval_time": f"{minute}m",
            "exp_samples": [{"labels": "{}", "value": int(firing)}],
        }
        for minute, firing in firing_at.items()
    ]
    return {"name": name, "interval": "1m", "input_series": series, "promql_expr_test": checks}


def test_service_down(tmp_path, unavailable):
    promtool = shutil.which("promtool") or unavailable("promtool is not installed")
    cases = [
        case("all is well", [STAYS, STAYS], {10: False, 100: False}),
        case("one does not answer", [STAYS, "1x20 0x100"], {20: False, 25: True}),
        case("one vanishes", [STAYS, GOES], {20: False, 25: True, 60: True, 90: False}),
        case("all vanish", [GOES, GOES], {20: False, 25: True, 150: True}),
        case("one is replaced", [STAYS, GOES, COMES], {25: False, 40: False}),
        case("its successor overlaps", [STAYS, GOES, "_x20 1x180"], {25: False, 40: False}),
    ]
    tests = tmp_path / "tests.yml"
    rules = [str(ROOT / "consumers" / "alerts.yml")]
    tests.write_text(yaml.safe_dump({"rule_files": rules, "tests": cases}))
    done = subprocess.run([promtool, "test", "rules", tests], capture_output=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
