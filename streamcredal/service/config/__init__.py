"""The service's configuration file."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from streamcredal.classifiers import settings
from streamcredal.service.config.kafka import Kafka
from streamcredal.service.config.records import RecordFields
from streamcredal.service.config.section import Section
from streamcredal.service.config.service import Service


class ModelChoice(Section):
    """The `[model]` section. What it leaves out is the starting model's, or else the default."""

    classifier: str | None = None
    start: str | None = None
    settings: dict[str, Any] = {}  # all its other keys

    def __post_init__(self) -> None:
        self.settings = {k: settings.from_text(k, value) for k, value in self.settings.items()}
        if self.settings.get("window"):
            raise ValueError("the service cannot keep a window")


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
