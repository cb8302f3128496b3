"""Starting a worker, with its health endpoint and its watchdog."""

import threading

from streamcredal.classifiers.warming import warm_service_kernels
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.config import Config
from streamcredal.service.kafka.clients import Clients
from streamcredal.service.kafka.health import reporting
from streamcredal.service.kafka.watchdog import Vitals, watch
from streamcredal.service.kafka.worker import Worker
from streamcredal.service.messages import Derivation
from streamcredal.service.processor import relax_garbage_collector


def serve(
    config: Config, derivation: Derivation | None = None, stop: threading.Event | None = None
) -> None:
    """Run a worker until SIGTERM, SIGINT or `stop`; it then commits and leaves its group.

    Raises
    ------
    ServiceError
        If the guarantees cannot be kept. The message gives the cause and the remedy.
    """
    kind = Blueprint.as_known_here(config).recipe.kind
    warm_service_kernels(kind, config.service.explain)  # now, not while the group waits
    relax_garbage_collector()
    vitals = Vitals(stop or threading.Event())

    def work(clients: Clients) -> None:
        Worker(config, clients, vitals, derivation).run()

    with reporting(vitals, config.service):
        watch(work, vitals, config.kafka)
