"""Following the service's replies in Kafka."""

import logging
import threading

from streamcredal.errors import ServiceError
from streamcredal.monitor import status
from streamcredal.monitor.events import read_event
from streamcredal.monitor.live import Live
from streamcredal.service.config import Config
from streamcredal.service.kafka.clients import UnreachableError
from streamcredal.service.kafka.tailing import tail

log = logging.getLogger("streamcredal")


def follow_kafka(live: Live, config: Config, stop: threading.Event) -> None:
    """Read the predictions topic from its start, and again after losing the broker."""
    address, lost = config.kafka.bootstrap_servers, False
    while not stop.is_set():
        try:
            for number, batch in enumerate(tail(config, stop)):
                if number == 0:
                    live.start_over()
                if lost:
                    log.info("Kafka at %s answers again", address)
                    lost = False
                live.is_partial = batch.is_partial
                live.take([*map(read_event, batch.replies)], batch.times)
                live.take_service(batch.group, batch.refusals)
                live.told = status.CATCHING_UP if batch.historic else None
        except UnreachableError as error:
            if not lost:
                log.warning("Kafka at %s does not answer (%s); still trying", address, error.cause)
            detail = (
                f"Kafka at {address} is unreachable or refuses the monitor ({error.cause}). Check "
                "that the broker is up, and the address, login and rights. The monitor keeps "
                "trying."
            )
            live.told = status.unreadable("no_broker", "Cannot reach the broker", detail)
            lost = True
        except ServiceError as error:
            detail = f"{str(error)[0].upper()}{str(error)[1:]}."
            if live.trouble != detail:
                log.warning("%s", error)
            live.told = status.unreadable("no_topic", "Cannot read the answers", detail)
            lost = False
        live.group = None
        stop.wait(1)
