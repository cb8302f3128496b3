"""The Kafka driver: the only package that imports kafka-python."""

from streamcredal.service.kafka.routing import route
from streamcredal.service.kafka.sending import dead_letter_counts, replay, resend
from streamcredal.service.kafka.serving import serve
from streamcredal.service.kafka.state_topic import export

__all__ = ["dead_letter_counts", "export", "replay", "resend", "route", "serve"]
