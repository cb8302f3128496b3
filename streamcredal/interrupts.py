"""Holding Ctrl-C back while a model is half changed."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Raise `KeyboardInterrupt` only when the block is done, unless Ctrl-C is pressed twice."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def let_the_next_through(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, let_the_next_through)
    try:
        yield
    finally:
        if signal.signal(signal.SIGINT, signal.default_int_handler) is not let_the_next_through:
            raise KeyboardInterrupt
