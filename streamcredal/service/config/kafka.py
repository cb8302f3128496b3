"""The `[kafka]` section."""

from typing import Any, Literal

from streamcredal.service.config.section import Positive, Section, Topic


class Kafka(Section):
    bootstrap_servers: str | list[str] = "127.0.0.1:9092"
    group: Topic = "streamcredal"
    records: Topic = "patients"
    predictions: Topic | None = None
    dead_letters: Topic | None = None
    state: Topic | None = None
    waiting: Topic | None = None
    replication_factor: int = -1  # the broker's default
    patience_seconds: Positive = 60
    client_log: Literal["off", "error", "warning"] = "off"
    client: dict[str, Any] = {}

    def topic(self, role: str) -> str:
        return getattr(self, role) or f"{self.group}.{role}"

    def __post_init__(self) -> None:
        roles = ("records", "predictions", "dead_letters", "state", "waiting")
        if len(set(map(self.topic, roles))) < len(roles):
            raise ValueError(f"the topics for {', '.join(roles)} must all differ")
