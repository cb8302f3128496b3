"""The Kafka driver: the only package that imports kafka-python."""

from streamcredal.service.kafka.exporting import export
from streamcredal.service.kafka.routing import route
from streamcredal.service.kafka.sending import dead_letter_counts, replay, resend
from streamcredal.service.kafka.serving import serve

__all__ = ["dead_letter_counts", "export", "replay", "resend", "route", "serve"]
