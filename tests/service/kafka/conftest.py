import pytest

from scripts.kafka_broker import Cluster, UnavailableError
from tests.service.kafka.killing import BROKERS, LONG


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, unavailable):
    try:
        made = Cluster(tmp_path_factory.mktemp("kafka"), 3 if LONG else 1, BROKERS)
    except UnavailableError as error:
        unavailable(str(error))
    with made:
        yield made
