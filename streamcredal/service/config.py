"""The service's configuration file."""

import os
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from streamcredal.classifiers import settings
from streamcredal.schema.rules import ReadingRules

RETRACT = "retract"  # the field that makes a message a retraction

Value = str | int | float | bool
Positive = Annotated[int, msgspec.Meta(gt=0)]
Topic = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,230}$")]


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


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


class RecordFields(Section):
    target: str
    classes: list[Value]
    id: str = "id"
    numeric: list[str] = []
    nominal: dict[str, list[Value]] = {}
    missing: list[str | int | float] = []
    ignore_case: list[str] = []
    keep_case: list[str] = []
    retired: list[str] = []

    @property
    def features(self) -> dict[str, list[Value] | None]:
        """Each feature's declared values, or None if it is numeric."""
        return {**dict.fromkeys(self.numeric), **self.nominal}

    @property
    def rules(self) -> ReadingRules:
        return ReadingRules(
            self.target, self.id, self.missing, self.retired, self.ignore_case, self.keep_case
        )

    def __post_init__(self) -> None:
        names = [RETRACT, self.id, self.target, *self.numeric, *self.nominal, *self.retired]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"{repeated[0]!r} has two roles")
        if not self.features:
            raise ValueError("no numeric or nominal feature is listed")


class ModelChoice(Section):
    """The `[model]` section. What it leaves out is the starting model's, or else the default."""

    classifier: str | None = None
    start: str | None = None
    settings: dict[str, Any] = {}  # all its other keys

    def __post_init__(self) -> None:
        self.settings = {k: settings.from_text(k, value) for k, value in self.settings.items()}
        if self.settings.get("window"):
            raise ValueError("the service cannot keep a window")


class Service(Section):
    waiting_days: Annotated[float, msgspec.Meta(gt=0)] = 400
    max_waiting: Positive = 1_000_000
    remembered_ids: Positive = 1_000_000
    stop_when_refused: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.95
    explain: bool = False
    metrics_host: str = "127.0.0.1"
    metrics_port: Annotated[int, msgspec.Meta(ge=0, lt=2**16)] | None = None


class Config(Section):
    records: RecordFields
    kafka: Kafka = msgspec.field(default_factory=Kafka)
    model: ModelChoice = msgspec.field(default_factory=ModelChoice)
    service: Service = msgspec.field(default_factory=Service)


def read_config(path: str | os.PathLike[str]) -> Config:
    """Read a TOML file, and check all of it but whether the model can be made."""
    sections = _expanded(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    if isinstance(model := sections.get("model"), dict):
        own = {key: model.pop(key) for key in ("classifier", "start") if key in model}
        sections["model"] = own | {"settings": model}
    config = msgspec.convert(sections, Config, strict=False)
    if config.model.start:
        config.model.start = str(Path(path).parent / config.model.start)
    return config


def _expanded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return (
        re.sub(r"\$?\$\{(\w+)(?::-([^}]*))?\}", _variable, value)
        if isinstance(value, str)
        else value
    )


def _variable(match: re.Match[str]) -> str:
    if match[0].startswith("$$"):
        return match[0][1:]
    value = os.environ.get(match[1], match[2])
    if value is None:
        raise ValueError(f"the environment variable {match[1]} is not set")
    return value
