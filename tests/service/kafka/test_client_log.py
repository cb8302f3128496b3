"""kafka-python's own log never quotes a record."""

import logging
import struct

import pytest
from kafka.errors import KafkaProtocolError
from kafka.protocol.consumer import FetchRequest
from kafka.protocol.parser import KafkaProtocol

from streamcredal.errors import InputError
from streamcredal.service import load_config
from streamcredal.service.kafka.client_log import set_client_log
from tests.deployment import RECORDS


@pytest.fixture
def logged():
    """The lines that reach a handler on the root logger."""
    lines, handler = [], logging.Handler()
    handler.emit = lambda record: lines.append(handler.format(record))
    logging.getLogger().addHandler(handler)
    yield lines
    logging.getLogger().removeHandler(handler)
    set_client_log("off")


def test_a_response_that_cannot_be_decoded_is_withheld(logged):
    set_client_log("error")
    protocol = KafkaProtocol()
    request = FetchRequest[4](
        replica_id=-1, max_wait_ms=0, min_bytes=0, max_bytes=0, isolation_level=0, topics=[]
    )
    response = struct.pack(">iiih", protocol.send_request(request), 0, 1, 6) + b"SECRET"
    with pytest.raises(KafkaProtocolError):
        protocol.receive_bytes(struct.pack(">i", len(response)) + response)
    (line,) = logged
    assert "Unable to decode" in line
    assert "SECRET" not in line


@pytest.mark.parametrize(("level", "count"), [("off", 0), ("error", 1), ("warning", 2)])
def test_only_the_chosen_levels_pass_and_without_tracebacks(logged, level, count):
    set_client_log(level)
    logger = logging.getLogger("kafka.example")
    logger.setLevel(logging.DEBUG)
    logger.error("Failed", exc_info=ValueError("SECRET"))
    logger.warning("Slow")
    logger.debug("Sending SECRET")
    assert logged == ["kafka.example: Failed (ValueError)", "kafka.example: Slow"][:count]


def test_the_level_that_quotes_records_is_refused(tmp_path):
    (tmp_path / "config.toml").write_text(f'[kafka]\nclient_log = "debug"\n{RECORDS}')
    with pytest.raises(InputError, match="client_log"):
        load_config(tmp_path / "config.toml")
