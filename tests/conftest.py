import os
import shutil

import numba
import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from scripts.kafka_broker import Broker, UnavailableError
from streamcredal.classifiers.warming import warm_all_kernels
from streamcredal.cli import main
from tests.deployment import Deployment

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionstart():
    # Once, rather than in every process that the tests start.
    if not numba.config.DISABLE_JIT:
        warm_all_kernels()


@pytest.fixture(scope="session")
def unavailable():
    """Skip for want of an outside program, except where all of them have been installed."""
    return pytest.fail if os.environ.get("STREAMCREDAL_REQUIRE_TOOLS") else pytest.skip


@pytest.fixture(scope="session")
def new_broker(tmp_path_factory, unavailable):
    def make(**options):
        try:
            return Broker(tmp_path_factory.mktemp("kafka"), small=True, **options)
        except UnavailableError as error:
            return unavailable(str(error))

    return make


@pytest.fixture(scope="session")
def broker(new_broker):
    with new_broker(extra={"log.cleaner.backoff.ms": "200"}) as running:
        yield running
        running.stop(kill=True)


@pytest.fixture
def deploy(broker, tmp_path):
    made = []

    def make(**options):
        made.append(Deployment(broker.address, tmp_path, **options))
        return made[-1]

    yield make
    for deployment in made:
        deployment.close()


@pytest.fixture
def cli(capfd):
    """Run a command in this process. Give its output or, if it is to fail, its message."""

    def run(*arguments, fails=False):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        assert status == int(fails), err
        return err if fails else out

    return run


@pytest.fixture(scope="module")
def browser(unavailable):
    path = shutil.which("chromium") or shutil.which("google-chrome") or unavailable("no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-quic", "--disable-gpu"]
        )


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: problems.append(error.message))
    local = ("http://127.0.0.1", "file:", "data:")
    page.on(
        "request", lambda request: request.url.startswith(local) or problems.append(request.url)
    )
    yield page
    page.close()
    assert not problems
