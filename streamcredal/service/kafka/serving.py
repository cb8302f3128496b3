"""Starting a worker, with its health endpoint, its watchdog and the forwarder of its sources."""

import threading
from collections.abc import Callable, Mapping

from streamcredal.classifiers.warming import warm_service_kernels
from streamcredal.service.blueprint import likely_recipes
from streamcredal.service.config import Config, OwnDecoders
from streamcredal.service.decoding import decoder_for
from streamcredal.service.kafka.clients import Clients
from streamcredal.service.kafka.forwarding import Forwarder
from streamcredal.service.kafka.health import reporting
from streamcredal.service.kafka.watchdog import Vitals, watch
from streamcredal.service.kafka.worker import Worker
from streamcredal.service.messages import Derivation
from streamcredal.service.processor import relax_garbage_collector
from streamcredal.service.sources import Translator


def serve(
    config: Config,
    derivation: Derivation | None = None,
    stop: threading.Event | None = None,
    decoder: OwnDecoders | None = None,
) -> None:
    """Run a worker until SIGTERM, SIGINT or `stop`; it then commits and leaves its group.

    Parameters
    ----------
    decoder
        A function from a message's bytes to a dictionary, for every topic whose configuration
        names no format or decoder; or a dictionary of such functions, by topic.

    Raises
    ------
    ServiceError
        If the guarantees cannot be kept. The message gives the cause and the remedy.
    """
    config = config.with_decoder(decoder)
    inputs = derivation.inputs if derivation else ()
    config.check_paths(inputs)
    decoder_for(config.records)  # one that cannot be loaded is refused before connecting
    translators = {source.topic: Translator(source, config, inputs) for source in config.sources}
    for recipe in likely_recipes(config):  # now, not while the group waits
        warm_service_kernels(recipe.kind, config.service.explain, config.service.next_tests)
    relax_garbage_collector()
    vitals = Vitals(stop or threading.Event())

    def work(clients: Clients) -> None:
        Worker(config, clients, vitals, derivation).run()

    if translators:
        _watch_with_forwarder(work, vitals, config, translators)
        return
    with reporting([vitals], config.service):
        watch(work, vitals, config.kafka)


def _watch_with_forwarder(
    work: Callable[[Clients], None],
    vitals: Vitals,
    config: Config,
    translators: Mapping[str, Translator],
) -> None:
    """Run both loops, each under its own watchdog. When either ends, so does the other."""
    forwarding, topics_made = Vitals(vitals.stop), threading.Event()
    raised: list[BaseException] = []

    def forward(clients: Clients) -> None:
        forwarder = Forwarder(config, clients, forwarding, translators)
        topics_made.set()
        forwarder.run()

    def work_once_ready(clients: Clients) -> None:
        while not topics_made.wait(0.1):
            if not vitals.still_wanted():
                return
        work(clients)

    def watch_one(loop: Callable[[Clients], None], its_vitals: Vitals) -> None:
        try:
            watch(loop, its_vitals, config.kafka)
        except BaseException as error:
            raised.append(error)
        finally:
            vitals.stop.set()

    thread = threading.Thread(target=watch_one, args=[forward, forwarding], daemon=True)
    with reporting([vitals, forwarding], config.service):
        thread.start()
        watch_one(work_once_ready, vitals)  # in this thread, which gets the signals
        thread.join()
    if raised:
        raise raised[0]
