"""The `[[sources]]` sections."""

from typing import Literal

from streamcredal.schema.paths import Expression
from streamcredal.service.config.section import Topic
from streamcredal.service.config.shape import Shape


class SourceTopic(Shape):
    """A topic whose messages are forwarded to the records topic."""

    topic: Topic
    where: str | None = None  # a JMESPath condition; other messages are skipped
    tombstones: Literal["refuse", "skip"] = "refuse"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.where is not None:
            Expression("where", self.where)
