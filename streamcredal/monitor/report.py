"""The monitor's page for a finished run."""

from collections.abc import Iterator
from contextlib import contextmanager

from streamcredal.atomic import replacing
from streamcredal.evaluate.file_run import Listener
from streamcredal.monitor.tracker import Tracker
from streamcredal.report.dashboard import report_page


@contextmanager
def report_writer(path: str, title: str) -> Iterator[Listener]:
    """Give a function that takes predictions, and write their report when the block ends."""
    tracker = Tracker()
    yield tracker.update
    with replacing(path) as file:
        file.write(report_page(title, tracker.snapshot()).encode())
