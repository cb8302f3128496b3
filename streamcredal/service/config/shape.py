"""How a topic's messages are shaped: the keys that `[records]` and `[[sources]]` share."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec

from streamcredal.schema.paths import Paths
from streamcredal.service.config.section import Section


class Registry(Section):
    """A schema registry that speaks Confluent's REST interface."""

    url: str
    username: str | None = None
    password: str = ""
    ca_file: str | None = None
    patience_seconds: Annotated[float, msgspec.Meta(gt=0)] = 30

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("the registry's url must start with http:// or https://")
        if "@" in parts.netloc:  # the url appears in errors
            raise ValueError("give the registry's login as username and password, not in its url")


class Shape(Section, kw_only=True):
    format: Literal["json", "avro"] | None = None  # JSON, unless there is a decoder
    registry: Registry | None = None
    decoder: Any = None  # a function, or its place as "module:function" or "file.py:function"
    paths: dict[str, str] = {}
    nulls: Literal["clear", "ignore"] | None = None

    @property
    def ignores_nulls(self) -> bool:
        """An Avro sender cannot leave a field out, so its nulls are no news unless told so."""
        return self.nulls == "ignore" or (self.nulls is None and self.format == "avro")

    @property
    def is_flat_json(self) -> bool:
        is_json = self.format != "avro" and self.decoder is None
        return is_json and not self.paths and not self.ignores_nulls

    def __post_init__(self) -> None:
        if (self.format == "avro") != (self.registry is not None):
            raise ValueError('format = "avro" and a registry must be given together')
        if self.decoder is not None and self.format is not None:
            raise ValueError("give a format or a decoder, not both")
        is_place = isinstance(self.decoder, str) and ":" in self.decoder
        if not (self.decoder is None or is_place or callable(self.decoder)):
            raise ValueError('decoder must be "module:function" or "file.py:function"')
        Paths(self.paths)
