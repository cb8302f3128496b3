"""A worker's /health and /metrics."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from streamcredal.service.config.service import Service
from streamcredal.service.kafka.watchdog import Vitals
from streamcredal.service.web import PortError, metric, metrics_route, serving

log = logging.getLogger("streamcredal")

USUAL_PORT = 9464
_UNHEALTHY_SECONDS = 25  # recovering from another worker's kill takes up to 20


@contextmanager
def reporting(vitals: Vitals, settings: Service) -> Iterator[None]:
    def healthy() -> bool:
        working = vitals.beats > 0 and vitals.silent_seconds < _UNHEALTHY_SECONDS
        return working and not vitals.failing

    def health(_: Any) -> Response:
        if healthy():
            return PlainTextResponse("ok")
        return PlainTextResponse(", ".join(vitals.failing.copy().values()) or vitals.trouble, 503)

    def collect() -> list[Any]:
        return [
            metric("worker_healthy", "Whether the broker answers and the work goes on.", healthy()),
            metric("worker_replies_total", "Committed replies.", dict(vitals.replies), "event"),
            metric(
                "worker_dead_letters_total",
                "Committed dead letters.",
                dict(vitals.dead_letters),
                "reason",
            ),
            metric("worker_lag_records", "Unread records of this worker's partitions.", vitals.lag),
            metric("worker_waiting_records", "Its records that wait for a label.", vitals.waiting),
            metric(
                "worker_learnt_records", "Records in the model that it answers from.", vitals.learnt
            ),
        ]

    routes, host, port = (
        [Route("/health", health), metrics_route(collect)],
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
