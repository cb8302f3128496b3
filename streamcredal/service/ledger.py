"""What a partition remembers of its cases: those that wait, and those learnt."""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import Any, Self

import msgspec
import numpy as np

from streamcredal.schema.arrays import Ints
from streamcredal.service.config.service import Service

IDS_IN_A_BLOCK = 50_000  # 800 kB, under Kafka's usual limit for a message
RETRACTED = 1  # the lowest bit of a remembered record's hash
OUT_OF_REACH = 2  # in place of that hash, for a case that is no longer in this shard's counts
_WAITING, _KEPT, _IDS = b"waiting/", b"kept/", b"ids/"

Cases = OrderedDict[str, bytes]  # encoded, by id, the oldest first


class Results(msgspec.Struct, omit_defaults=True, gc=False):
    """All that a case's messages have said of its features."""

    record: dict[str, Any] = {}
    inputs: dict[str, Any] = {}  # of the derivation
    derived: list[str] = []  # which of the record's values came from those
    censored: list[str] = []
    unreadable: list[str] = []


class StoredCase(Results, kw_only=True):
    id: Any
    since: float
    set: list[Any] | None = None  # as issued, while it waits for its label
    best: Any = None  # likewise
    probability: float | None = None
    label: Any = None
    fingerprint: int = 0  # once it is learnt
    in_pieces: bool = False  # its results came in several messages
    position: int = 0  # of the log, when this was written

    @classmethod
    def after(cls, earlier: Self | None, results: Results, identifier: Any, now: float) -> Self:
        in_pieces = earlier is not None and (
            earlier.in_pieces or not (earlier.is_early_label or earlier.has(results))
        )
        return cls(*_results(results), id=identifier, since=now, in_pieces=in_pieces)

    @property
    def is_early_label(self) -> bool:
        return self.set is None and not self.fingerprint

    def has(self, results: Results) -> bool:
        return not self.is_early_label and _results(self) == _results(results)


_results = attrgetter(*Results.__struct_fields__)
decode_case = msgspec.json.Decoder(StoredCase).decode


class Ledger:
    """The cases of one partition, kept as the entries of a compacted log.

    A stored case is one entry. Learnt ids are pairs of hashes, of the id and of the record,
    sealed many to an entry: writing one for each would halve the service's speed.

    Attributes
    ----------
    waiting
        Records that wait for their labels, and labels that wait for their records.
    kept
        Learnt cases that may yet be changed or taken out.
    writes
        The entries changed since this was last cleared; None removes one.
    position
        An offset of the log that the next write cannot precede, kept up by the driver.
    """

    def __init__(self, limits: Service) -> None:
        self._limits = limits
        self.waiting, self.kept = Cases(), Cases()
        self.learnt: dict[int, int] = {}
        self._superseded = Counter[int]()  # how many earlier pairs an id has in the blocks
        self.blocks: OrderedDict[int, Ints] = OrderedDict()
        self.unsealed: list[Ints] = []
        self._block_positions: dict[int, int] = {}
        self.position = 0
        self.writes: dict[bytes, bytes | None] = {}

    @property
    def start(self) -> int:
        """An offset before which the log has nothing live, however late compaction is."""
        blocks = [self._block_positions[number] for number in islice(self.blocks, 1)]
        oldest = [entry for c in (self.waiting, self.kept) for entry in islice(c.values(), 1)]
        return min([self.position, *blocks, *(decode_case(e).position for e in oldest)])

    def find(self, key: str) -> StoredCase | None:
        entry = self.waiting.get(key) or self.kept.get(key)
        return None if entry is None else decode_case(entry)

    def _entry_key(self, cases: Cases, key: str) -> bytes:
        return (_WAITING if cases is self.waiting else _KEPT) + key.encode()

    def store(self, cases: Cases, key: str, case: StoredCase) -> None:
        """Put a case last among those `waiting` or those `kept`."""
        cases.pop(key, None)
        case.position = self.position
        entry_key = self._entry_key(cases, key)
        self.writes.pop(entry_key, None)  # the log must have them in this order too
        cases[key] = self.writes[entry_key] = msgspec.json.encode(case)

    def close(self, key: str) -> None:
        cases = self.waiting if key in self.waiting else self.kept
        del cases[key]
        self.writes[self._entry_key(cases, key)] = None

    def expire(
        self, cases: Cases, room: int, earliest: float, most: int
    ) -> Iterator[tuple[str, StoredCase, str]]:
        """Remove up to `most` cases that are past a bound, giving each with the reason."""
        for _ in range(min(most, len(cases))):
            key = next(iter(cases))
            case, full = decode_case(cases[key]), len(cases) > room
            if not full and case.since >= earliest:
                return
            self.close(key)
            yield key, case, "capacity" if full else "age"

    def remember(self, pairs: Ints) -> None:
        learnt = self.learnt
        for id_hash, fingerprint in zip(*pairs.T.tolist(), strict=True):
            if id_hash in learnt:
                self._superseded[id_hash] += 1
            learnt[id_hash] = fingerprint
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
            for id_hash in block[:, 0].tolist():
                if id_hash not in self._superseded:
                    del self.learnt[id_hash]
                elif (earlier := self._superseded.pop(id_hash)) > 1:
                    self._superseded[id_hash] = earlier - 1

    def read_entry(self, key: bytes, value: bytes | None, offset: int) -> None:
        """Apply an entry of the log. Call `finish_reading` after the last."""
        self.position = offset + 1
        if not key.startswith(_IDS):
            cases = self.waiting if key.startswith(_WAITING) else self.kept
            case = key.partition(b"/")[2].decode()
            cases.pop(case, None)
            if value is not None:
                cases[case] = value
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
