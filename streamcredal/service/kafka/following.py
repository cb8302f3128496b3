"""Keeping a model up to date with all that the workers commit, without joining their group."""

import time

from streamcredal.service.api.asking import Responder
from streamcredal.service.config import Config
from streamcredal.service.kafka import topics
from streamcredal.service.kafka.clients import Clients
from streamcredal.service.kafka.state_topic import GapError, Replica
from streamcredal.service.kafka.watchdog import Vitals, watch

_FOLLOW_SECONDS = 0.1
_CHECK_SECONDS = 2.0


def follow(config: Config, responder: Responder, vitals: Vitals) -> None:
    """Run until stopped. Like a worker, it raises if the broker stays away or the state is lost."""

    def work(clients: Clients) -> None:
        state, reader = topics.wait_for(clients, "state", vitals.still_wanted), clients.consumer()
        while not vitals.stop.is_set():
            replica = Replica(config, clients, reader, state, vitals.beat)
            try:
                _keep_up(replica, clients, state, responder, vitals)
            except GapError:  # compaction overtook this reader; reading afresh raises if it is real
                continue

    watch(work, vitals, config.kafka)


def _keep_up(
    replica: Replica, clients: Clients, state: topics.Topic, responder: Responder, vitals: Vitals
) -> None:
    checked = 0.0
    while not vitals.stop.is_set():
        with responder.lock:
            replica.follow()
            replica.take_lowest_account()
            replica.model.waive_debt()  # as a saved model does
            responder.use(replica.model)
        if time.monotonic() - checked > _CHECK_SECONDS:  # a dead broker looks like a quiet one
            topics.check_unchanged(clients, {"state": state})
            checked = time.monotonic()
            vitals.beat()
        vitals.stop.wait(_FOLLOW_SECONDS)
