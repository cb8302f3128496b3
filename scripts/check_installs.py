"""Install the wheel, the sdist and the git URL outside the checkout, and use each as a user would.

python scripts/check_installs.py [PYTHON ...]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def output(*command: object, given: str | None = None) -> str:
    return subprocess.check_output([str(part) for part in command], input=given, text=True)


def use(program: Path) -> None:
    assert "synthetic" in output(program, "demo")
    output(program, "demo", "--write", "cohort.csv")
    table = "cohort.csv", "--target", "diagnosis"
    figures = json.loads(output(program, "run", *table, "--json", "--report", "report.html"))
    Path("config.toml").write_text(output(program, "init", *table))
    messages = output(program, "replay", "cohort.csv", "config.toml", "--stdout")
    Path("replies.jsonl").write_text(
        output(program, "serve", "config.toml", "--stdio", given=messages)
    )
    command = [str(program), "monitor", "--file", "replies.jsonl", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as monitor:
        try:
            address = re.search(r"http://[\d.:]+", monitor.stderr.readline())[0]
            for _ in range(100):
                shown = json.load(urllib.request.urlopen(f"{address}/figures.json"))["total"]
                if shown == figures:
                    break
                time.sleep(0.1)
            assert shown == figures
            assert b"function patch" in urllib.request.urlopen(f"{address}/refresh.js").read()
        finally:
            monitor.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        output(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
        (wheel,), (sdist,) = Path("dist").glob("*.whl"), Path("dist").glob("*.tar.gz")
        names = zipfile.ZipFile(wheel).namelist()
        assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {
            "streamcredal"
        }
        assert "streamcredal/py.typed" in names
        for python in sys.argv[1:] or [sys.executable]:
            for source in (wheel, sdist, f"git+{ROOT.as_uri()}"):
                output(python, "-m", "venv", "--clear", "venv")
                output("venv/bin/python", "-m", "pip", "install", "--quiet", "--no-compile", source)
                use(Path("venv/bin/streamcredal"))
                print(f"{output(python, '--version').strip()}: {source} works", flush=True)


if __name__ == "__main__":
    main()
