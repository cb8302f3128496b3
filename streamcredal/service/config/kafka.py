"""The `[kafka]` section."""

from typing import Any, Literal

from streamcredal.service.config.section import Positive, Section, Topic

ROLES = ("records", "predictions", "dead_letters", "state", "waiting", "bookmarks")  # of topics


class Kafka(Section):
    bootstrap_servers: str | list[str] = "127.0.0.1:9092"
    group: Topic = "streamcredal"
    records: Topic = "patients"
    predictions: Topic | None = None
    dead_letters: Topic | None = None
    state: Topic | None = None
    waiting: Topic | None = None
    bookmarks: Topic | None = None
    replication_factor: int | None = None  # the smaller of 3 and the brokers; -1 is their default
    patience_seconds: Positive = 60
    client_log: Literal["off", "error", "warning"] = "off"
    client: dict[str, Any] = {}

    def topic(self, role: str) -> str:
        return getattr(self, role) or f"{self.group}.{role}"

    def __post_init__(self) -> None:
        if len(set(map(self.topic, ROLES))) < len(ROLES):
            raise ValueError(f"the topics for {', '.join(ROLES)} must all differ")
        factor = self.replication_factor
        if factor is not None and factor != -1 and not 0 < factor < 2**15:
            raise ValueError("replication_factor must be a number of brokers, or -1")
