"""Progress and notices, which go to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def notify(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def announce_compiling() -> None:
    """Say so, once, if numba starts compiling a kernel."""
    from streamcredal.classifiers.warming import prepare_command

    def announce(kept: bool) -> None:
        again = (
            "this happens once" if kept else "set NUMBA_CACHE_DIR to a writable folder to keep them"
        )
        notify(f"Compiling the kernels, for about 20 seconds; {again}.")

    prepare_command(announce)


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
