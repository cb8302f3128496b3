"""Letting reading, classifying and writing overlap."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_TURN_SECONDS = 0.0002


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Work out each item in another thread while the last one is being used."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def two_at_a_time(work: Callable[[T], R], items: Iterator[T]) -> Iterator[tuple[T, R]]:
    """Give each item with its result, in order, starting on the next before this one is done.

    The one after that is not started until then.
    """
    with ThreadPoolExecutor(2) as threads:
        for item, result in ahead((item, threads.submit(work, item)) for item in items):
            yield item, result.result()


@contextmanager
def short_turns() -> Iterator[None]:
    """Let a thread that is back from Arrow or a kernel go on soon. It would wait up to 5 ms."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_TURN_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)
