"""A shard is the counts that one input partition has taught. The model is the sum of the shards."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from streamcredal.classifiers import NaiveCredalClassifier, load
from streamcredal.counts.state import State, state_of
from streamcredal.errors import InputError, ServiceError
from streamcredal.schema.arrays import Ints
from streamcredal.service.config import Config
from streamcredal.service.lessons import Lesson


class Origin(msgspec.Struct):
    """What the counts were made from. If that changes, they no longer mean the same."""

    topic: str
    topic_id: str
    partitions: int
    target: str
    start: str  # the starting model's checksum, or ""


class Progress(msgspec.Struct):
    """Where a shard stands. Every write of state carries this."""

    sequence: int = 0
    next_offset: int = 0
    waiting: int = 0  # these two show whether the ledger read back is whole
    id_blocks: int = 0
    ledger_start: int = 0
    spare_misses: float = 0.0  # each shard keeps the promised coverage on its own records


class Change(msgspec.Struct, tag="change"):
    progress: Progress
    lessons: list[Lesson]
    ids: list[Ints]


class Snapshot(msgspec.Struct, tag="snapshot"):
    progress: Progress
    origin: Origin
    state: State


@dataclass
class Shard:
    model: NaiveCredalClassifier
    origin: Origin | None = None  # None until its first snapshot
    progress: Progress = field(default_factory=Progress)
    unsealed_ids: list[Ints] = field(default_factory=list)


@contextmanager
def fitting_the_configuration() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise ServiceError(
            f"what has been learnt does not fit the configuration: {error}. Undo that change, or "
            "use a new group to learn afresh"
        ) from None


def starting_model(config: Config) -> NaiveCredalClassifier:
    if config.model.start is None:
        return config.new_model()
    state = state_of(load(config.model.start).counts)
    try:
        return config.new_model(state)
    except InputError as error:
        raise InputError(f"{config.model.start} does not fit the configuration: {error}") from None


def start_checksum(config: Config) -> str | None:
    """Identify the starting model. None means that its file is not on this machine."""
    if config.model.start is None or not Path(config.model.start).exists():
        return None
    return hashlib.sha256(Path(config.model.start).read_bytes()).hexdigest()


def whole_model(config: Config, shards: Sequence[Shard]) -> NaiveCredalClassifier:
    """Sum the shards. A lone shard is the model itself, with its cuts and its schedule."""
    if len(shards) == 1:
        return shards[0].model
    model = config.new_model()
    with fitting_the_configuration():
        for shard in shards:
            model.merge(shard.model)
    return model
