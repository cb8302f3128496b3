"""Running a transaction loop in a thread of the test's own process."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from streamcredal.service.kafka import route


@contextmanager
def in_thread(work):
    """Call `work(stop)`, and give its future. At the end, stop it and raise what it raised."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, stop)
        try:
            yield future
        finally:
            stop.set()
            future.result()


def routing(config):
    """Copy every reply to the review topic."""
    topic = f"{config.kafka.group}.review"
    return in_thread(lambda stop: route(config, topic, lambda _: True, stop))
