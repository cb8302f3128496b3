"""The classifier as a service: one processor, driven by Kafka or by standard input."""

from streamcredal.service.config import Config
from streamcredal.service.loading import load_config
from streamcredal.service.messages import Derivation

__all__ = ["Config", "Derivation", "load_config"]
