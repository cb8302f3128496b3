"""What a partition remembers of its cases: those waiting for a label, and those learnt."""

from collections import OrderedDict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from streamcredal.schema.arrays import Ints
from streamcredal.service.config.service import Service

IDS_IN_A_BLOCK = 50_000  # 800 kB, under Kafka's usual limit for a message
RETRACTED = 1  # the lowest bit of a remembered record's hash
_WAITING, _IDS = b"waiting/", b"ids/"


class Waiting(msgspec.Struct):
    id: Any
    since: float
    set: list[Any]  # as issued
    record: dict[str, Any]
    position: int = 0  # of the log, when this was written


class Ledger:
    """The cases of one partition, kept as the entries of a compacted log.

    A waiting record is one entry. Learnt ids are pairs of hashes, of the id and of the record,
    sealed many to an entry: writing one for each would halve the service's speed.

    Attributes
    ----------
    writes
        The entries changed since this was last cleared; None removes one.
    position
        An offset of the log that the next write cannot precede, kept up by the driver.
    """

    def __init__(self, limits: Service) -> None:
        self._limits = limits
        self.waiting: OrderedDict[str, bytes] = OrderedDict()  # the oldest first
        self.learnt: dict[int, int] = {}
        self.blocks: OrderedDict[int, Ints] = OrderedDict()
        self.unsealed: list[Ints] = []
        self._block_positions: dict[int, int] = {}
        self.position = 0
        self.writes: dict[bytes, bytes | None] = {}

    @property
    def start(self) -> int:
        """An offset before which the log has nothing live, however late compaction is."""
        blocks = [self._block_positions[number] for number in islice(self.blocks, 1)]
        waiting = [self.get(key).position for key in islice(self.waiting, 1)]
        return min([self.position, *blocks, *waiting])

    def get(self, key: str) -> Waiting:
        return msgspec.json.decode(self.waiting[key], type=Waiting)

    def keep(self, key: str, case: Waiting) -> None:
        self.waiting.pop(key, None)
        case.position = self.position
        self.waiting[key] = self.writes[_WAITING + key.encode()] = msgspec.json.encode(case)

    def close(self, key: str) -> None:
        del self.waiting[key]
        self.writes[_WAITING + key.encode()] = None

    def expire(self, now: float, most: int) -> Iterator[tuple[str, Waiting, str]]:
        """Remove up to `most` records that are past a bound, giving each with the reason."""
        for _ in range(min(most, len(self.waiting))):
            key = next(iter(self.waiting))
            case, full = self.get(key), len(self.waiting) > self._limits.max_waiting
            if not full and now - case.since <= self._limits.waiting_days * 86_400:
                return
            self.close(key)
            yield key, case, "capacity" if full else "age"

    def remember(self, pairs: Ints) -> None:
        self.learnt.update(zip(*pairs.T.tolist(), strict=True))
        self.unsealed.append(pairs)

    def seal(self) -> None:
        """Write the latest ids in blocks, and drop the blocks that the bound no longer needs."""
        pairs = np.concatenate([np.empty((0, 2), np.int64), *self.unsealed])
        self.unsealed = []
        for start in range(0, len(pairs), IDS_IN_A_BLOCK):
            number = next(reversed(self.blocks), 0) + 1
            self.blocks[number] = block = pairs[start : start + IDS_IN_A_BLOCK]
            self._block_positions[number] = self.position
            self.writes[b"%s%d" % (_IDS, number)] = block.astype("<i8").tobytes()
        spare = sum(map(len, self.blocks.values())) - self._limits.remembered_ids
        while self.blocks and len(next(iter(self.blocks.values()))) <= spare:
            number, block = self.blocks.popitem(last=False)
            self.writes[b"%s%d" % (_IDS, number)] = None
            del self._block_positions[number]
            spare -= len(block)
            for id_hash, digest in zip(*block.T.tolist(), strict=True):
                if self.learnt.get(id_hash) == digest:
                    del self.learnt[id_hash]

    def read_entry(self, key: bytes, value: bytes | None, offset: int) -> None:
        """Apply an entry of the log. Call `finish_reading` after the last."""
        self.position = offset + 1
        if key.startswith(_WAITING):
            case = key.removeprefix(_WAITING).decode()
            self.waiting.pop(case, None)
            if value is not None:
                self.waiting[case] = value
        elif value is None:
            self.blocks.pop(int(key.removeprefix(_IDS)), None)
        else:
            number = int(key.removeprefix(_IDS))
            self.blocks[number] = np.frombuffer(value, "<i8").reshape(-1, 2)
            self._block_positions[number] = offset

    def finish_reading(self, unsealed: list[Ints]) -> None:
        for pairs in [*self.blocks.values(), *unsealed]:
            self.remember(pairs)
        self.unsealed = list(unsealed)
