"""A worker's /health and /metrics."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from prometheus_client.core import Metric
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from streamcredal.service.config.service import Service
from streamcredal.service.kafka.watchdog import Vitals
from streamcredal.service.web import PortError, metric, metrics_route, serving

log = logging.getLogger("streamcredal")

USUAL_PORT = 9464
_UNHEALTHY_SECONDS = 25  # recovering from another worker's kill takes up to 20


def trouble_of(loops: Sequence[Vitals]) -> str | None:
    """Say what is wrong with any of a worker's loops; None if all of them are well."""
    failures = [error for loop in loops for error in loop.failing.copy().values()]
    stalls = [
        loop.trouble
        for loop in loops
        if not loop.beats or loop.silent_seconds >= _UNHEALTHY_SECONDS
    ]
    return ", ".join(failures or stalls[:1]) if failures or stalls else None


def metrics_of(loops: Sequence[Vitals]) -> list[Metric]:
    """Sum the loops' figures. A forwarder has only a lag and dead letters."""
    replies, letters = Counter[Any](), Counter[str]()
    for loop in loops:  # copied first, as the loop's own thread may be adding to them
        replies.update(dict(loop.replies))
        letters.update(dict(loop.dead_letters))
    healthy = trouble_of(loops) is None
    lag = sum(loop.lag for loop in loops)
    waiting = sum(loop.waiting for loop in loops)
    learnt = sum(loop.learnt for loop in loops)
    return [
        metric("worker_healthy", "Whether the broker answers and the work goes on.", healthy),
        metric("worker_replies_total", "Committed replies.", replies, "event"),
        metric("worker_dead_letters_total", "Committed dead letters.", letters, "reason"),
        metric("worker_lag_records", "Unread records of this worker's partitions.", lag),
        metric("worker_waiting_records", "Its records that wait for a label.", waiting),
        metric("worker_learnt_records", "Records in the model that it answers from.", learnt),
    ]


@contextmanager
def reporting(loops: Sequence[Vitals], settings: Service) -> Iterator[None]:
    """Report on a worker and on its forwarder, if it has one."""

    def health(_: Any) -> Response:
        trouble = trouble_of(loops)
        return PlainTextResponse("ok") if trouble is None else PlainTextResponse(trouble, 503)

    routes, host, port = (
        [Route("/health", health), metrics_route(lambda: metrics_of(loops))],
        settings.metrics_host,
        settings.metrics_port,
    )
    with ExitStack() as stack:
        try:
            address = stack.enter_context(
                serving(routes, host, USUAL_PORT if port is None else port)
            )
        except PortError:
            if port is not None:
                raise
            address = stack.enter_context(serving(routes, host, 0))  # a second worker on this host
        log.info("Health and metrics at %s/health and /metrics", address)
        yield
