import shutil
import subprocess

import pytest

from tests.deployment import Worker
from tests.monitor.reading import address_in


@pytest.fixture
def page(page):
    """Refresh five times as often, to save waiting."""
    page.add_init_script(
        "const wait = setTimeout; window.setTimeout = (f, ms, ...rest) => wait(f, ms / 5, ...rest)"
    )
    return page


@pytest.fixture
def launch(tmp_path):
    started = []

    def start(*arguments, port=0):
        process = Worker(
            ["-m", "streamcredal", *arguments, "--port", port], tmp_path / f"{len(started)}.log"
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
