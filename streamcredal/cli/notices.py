"""Progress and notices, which go to standard error."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def notify(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def notify_set_aside(out_of_range: Counter[Any], drifted: Counter[Any]) -> None:
    """Tell of the values that the model would not trust, given their rows by feature."""
    for rows, why in (
        (out_of_range, "they were far outside those learnt; check their unit"),
        (drifted, "the latest labels kept contradicting what was learnt of them"),
    ):
        if rows:
            notify(f"Rows in which values counted as missing, as {why}: {by_feature(rows)}.")


def by_feature(rows: Counter[Any]) -> str:
    return ", ".join(f"{name!r} in {count:,}" for name, count in rows.most_common(10))


def announce_compiling() -> None:
    from streamcredal.classifiers.warming import skip_blas

    skip_blas()


def log_to_standard_error() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streamcredal").setLevel(logging.INFO)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal, and give the function that moves it on."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.advance(task, done)
