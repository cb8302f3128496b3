"""Serving a few read-only routes, and Prometheus metrics, from a background thread."""

import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import Response
from starlette.routing import Route

from streamcredal.errors import ServiceError

LOOPBACK = ("127.0.0.1", "localhost")


class PortError(ServiceError):
    """The address cannot be listened on."""


def metric(
    name: str, meaning: str, values: float | Mapping[Any, float | None] | None, *labels: str
) -> Metric:
    """Make a gauge or, if the name ends in `_total`, a counter. A None is left out."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"streamcredal_{name}", meaning, labels=labels)
    for key, value in (values if isinstance(values, Mapping) else {(): values}).items():
        if value is not None:
            family.add_metric(key if isinstance(key, tuple) else [key], value)
    return family


def metrics_route(collect: Callable[[], Iterable[Metric]]) -> Route:
    collector: Any = SimpleNamespace(collect=collect)
    return Route(
        "/metrics", lambda _: Response(generate_latest(collector), media_type=CONTENT_TYPE_LATEST)
    )


@contextmanager
def serving(routes: Sequence[Route], host: str, port: int) -> Iterator[str]:
    """Serve until the block ends, and give the address. Port 0 takes any that is free."""
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise PortError(f"cannot listen on {host}:{port} ({error}); choose another port") from None
    # Or the body of each reply on a reused connection waits 40 ms for its headers' acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # On loopback, another site's page must not be able to read this by pointing its name here.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK if host in LOOPBACK else ["*"])
    app = Starlette(routes=routes, middleware=[hosts])
    server = uvicorn.Server(
        uvicorn.Config(
            app, log_config=None, log_level="warning", access_log=False, lifespan="off", ws="none"
        )
    )
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield f"http://{host}:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join(2)
        listener.close()
