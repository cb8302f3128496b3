"""The service's configuration file."""

import os
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
from msgspec.structs import replace

from streamcredal.classifiers import checks, settings
from streamcredal.errors import InputError
from streamcredal.service.config.kafka import ROLES, Kafka
from streamcredal.service.config.records import RecordFields
from streamcredal.service.config.section import Section
from streamcredal.service.config.service import Service
from streamcredal.service.config.shape import Shape
from streamcredal.service.config.sources import SourceTopic

_Decode = Callable[[bytes], Mapping[str, Any]]
OwnDecoders = _Decode | Mapping[str, _Decode]  # one for all the topics, or each topic's
AnyShape = TypeVar("AnyShape", bound=Shape)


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
    sources: list[SourceTopic] = []

    @property
    def forwarding_group(self) -> str:
        """The consumer group that reads the sources."""
        return f"{self.kafka.group}.sources"

    def check_paths(self, inputs: Collection[str] = ()) -> None:
        """Refuse a path that leads to nothing that is read, given a derivation's inputs."""
        known = {*self.records.names, *inputs}
        for shape in (self.records, *self.sources):
            if unknown := [name for name in shape.paths if name not in known]:
                raise InputError(
                    f"there is a path for {unknown[0]!r}, which is not the id, the target, a "
                    "feature, retract or an input of the derivation"
                )

    def with_decoder(self, decoder: OwnDecoders | None) -> Self:
        """Return a copy whose messages are read by a function, as `serve` describes."""
        if decoder is None:
            return self
        shapes = {self.kafka.records: self.records, **{s.topic: s for s in self.sources}}
        if not isinstance(decoder, Mapping):
            unsaid = [t for t, shape in shapes.items() if not (shape.format or shape.decoder)]
            decoder = dict.fromkeys(unsaid, decoder)
        if unknown := decoder.keys() - shapes.keys():
            raise InputError(f"there is a decoder for {unknown.pop()}, a topic that is not read")

        def decoded(topic: str, shape: AnyShape) -> AnyShape:
            if topic not in decoder:
                return shape
            return replace(shape, decoder=decoder[topic], format=None, registry=None)

        return replace(
            self,
            records=decoded(self.kafka.records, self.records),
            sources=[decoded(source.topic, source) for source in self.sources],
        )

    def __post_init__(self) -> None:
        checks.among_features("test_costs", self.service.test_costs, self.records.features)
        taken = set(map(self.kafka.topic, ROLES))
        for source in self.sources:
            if source.topic in taken:
                raise ValueError(
                    f"the source {source.topic} is listed twice, or is one of the service's topics"
                )
            taken.add(source.topic)
        for shape in (self.records, *self.sources):
            if registry := shape.registry:  # it must give up before the watchdog blames Kafka
                most = self.kafka.patience_seconds / 2
                registry.patience_seconds = min(registry.patience_seconds, most)


def read_config(path: str | os.PathLike[str]) -> Config:
    """Read a TOML file, and check all of it but whether the model can be made."""
    sections = _expanded(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    if isinstance(model := sections.get("model"), dict):
        own = {key: model.pop(key) for key in ("classifier", "start") if key in model}
        sections["model"] = own | {"settings": model}
    config = msgspec.convert(sections, Config, strict=False)
    if config.model.start:
        config.model.start = str(Path(path).parent / config.model.start)
    for shape in (config.records, *config.sources):
        if shape.decoder and ".py:" in shape.decoder:
            shape.decoder = str(Path(path).parent / shape.decoder)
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
