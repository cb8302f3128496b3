"""A shard is the counts that one input partition has taught. The model is the sum of the shards."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec

from streamcredal.classifiers.interface import CountDelta, Model, State
from streamcredal.classifiers.recipes import Recipe
from streamcredal.errors import InputError, ServiceError
from streamcredal.schema.arrays import Ints
from streamcredal.service.blueprint import Blueprint
from streamcredal.service.ledger import Ledger


class Origin(msgspec.Struct):
    """What the counts were made from. If that changes, they no longer mean the same."""

    topic: str
    topic_id: str
    partitions: int
    target: str
    start: str  # the starting model's checksum, or ""
    inherited: Recipe | None = None  # from that model; without one, the first classifier's kind
    has_cases: bool = False  # another group's cases came with it


class Progress(msgspec.Struct):
    """Where a shard stands. Every write of state carries this."""

    sequence: int = 0
    next_offset: int = 0
    waiting: int = 0
    id_blocks: int = 0
    ledger_start: int = 0
    account: dict[str, float] = {}  # each shard keeps the promised coverage on its own records
    kept: int = 0
    forgotten: int = 0  # records ever taken out of the counts
    spare_misses: float = 0.0  # format 1's one balance

    def __post_init__(self) -> None:
        if self.spare_misses:
            self.account, self.spare_misses = {"": self.spare_misses}, 0.0

    def describes(self, ledger: Ledger) -> bool:
        """Say whether a ledger that was read back is whole."""
        found = len(ledger.waiting), len(ledger.kept), len(ledger.blocks)
        return found == (self.waiting, self.kept, self.id_blocks)


class Change(msgspec.Struct, tag="change"):
    progress: Progress
    deltas: list[CountDelta] = msgspec.field(name="lessons")
    ids: list[Ints]


class Snapshot(msgspec.Struct, tag="snapshot"):
    progress: Progress
    origin: Origin
    state: State


@dataclass
class Shard:
    model: Model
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


def whole_model(blueprint: Blueprint, shards: Sequence[Shard]) -> Model:
    """Sum the shards. A lone shard is the model itself, with its cuts and its schedule."""
    if len(shards) == 1:
        return shards[0].model
    model = blueprint.build()
    with fitting_the_configuration():
        for shard in shards:
            model.merge(shard.model)
    return model
