"""Handing a group's cases on to a new group, in a file beside the exported model."""

import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from streamcredal.atomic import replacing
from streamcredal.classifiers.interface import CountDelta
from streamcredal.errors import ServiceError
from streamcredal.service.blueprint import Blueprint, checksum, start_checksum
from streamcredal.service.coding import Coder
from streamcredal.service.config import Config
from streamcredal.service.ledger import (
    OUT_OF_REACH,
    RETRACTED,
    Cases,
    Ledger,
    StoredCase,
    decode_case,
)

_SIGNATURE = b"streamcredal cases 1\n"


def cases_path(model_path: str) -> Path:
    return Path(f"{model_path}.cases")


class Handover(msgspec.Struct):
    """The ledgers of all of a group's partitions, as one."""

    waiting: dict[str, bytes]
    kept: dict[str, bytes]
    ids: bytes  # pairs of hashes, roughly the oldest first
    model: str = ""  # the checksum of the model file that it belongs with

    @classmethod
    def of(cls, ledgers: Iterable[Ledger]) -> Self:
        waiting, kept, pairs, ages = Cases(), Cases(), [], []
        for ledger in ledgers:
            waiting.update(ledger.waiting)
            kept.update(ledger.kept)
            pairs.append(np.array(list(ledger.learnt.items()), "<i8").reshape(-1, 2))
            ages.append(np.arange(-len(ledger.learnt), 0))
        order = np.argsort(np.concatenate(ages), kind="stable")
        return cls(dict(waiting), dict(kept), np.concatenate(pairs)[order].tobytes())

    def save(self, model_path: str) -> None:
        self.model = checksum(model_path)
        with replacing(cases_path(model_path)) as file:
            file.write(_SIGNATURE + zlib.compress(msgspec.msgpack.encode(self), 1))

    @classmethod
    def load(cls, config: Config) -> Self:
        path = cases_path(config.model.start or "")
        try:
            body = zlib.decompress(path.read_bytes().removeprefix(_SIGNATURE))
            handover = msgspec.msgpack.decode(body, type=cls)
        except (OSError, zlib.error, msgspec.DecodeError):
            raise ServiceError(
                f"this group starts with the cases in {path}, which is missing or damaged; copy "
                "it here with its model, or export both again"
            ) from None
        if handover.model != start_checksum(config):
            raise ServiceError(
                f"{path} was not exported with {config.model.start}; export both again with "
                "--cases, or remove it to start without those cases"
            )
        return handover

    def fill(
        self,
        config: Config,
        ledgers: dict[int, Ledger],
        partitions: int,
        home: Callable[[str], int],
    ) -> dict[int, CountDelta]:
        """Give new ledgers their cases, and return the change that each one's shard needs.

        The starting model is stored in shard 0, but a learnt case can be changed only in the shard
        that counts it, so the stored ones move to their own.
        """
        coder = Coder(config.records, Blueprint.starting(config)[1])
        moved: dict[int, list[StoredCase]] = {p: [] for p in ledgers}
        for key, case in _oldest_first(self.waiting):
            if ledger := ledgers.get(home(key)):
                ledger.store(ledger.waiting, key, case)
        for key, case in _oldest_first(self.kept):
            p, label = home(key), coder.label_code(case.label)
            if ledger := ledgers.get(p):
                ledger.store(ledger.kept, key, case)
            concerned = moved.keys() & {0, p}
            if p and concerned and coder.as_learnt(case.fingerprint, case.record, label):
                for shard in concerned:
                    moved[shard].append(case)
        # A hash does not tell its id's partition, so each gets them all.
        pairs = np.frombuffer(self.ids, "<i8").reshape(-1, 2).astype(np.int64)
        if partitions > 1:
            pairs[pairs[:, 1] & RETRACTED == 0, 1] = OUT_OF_REACH
        deltas = {}
        for p, cases in moved.items():
            ledgers[p].remember(pairs[-config.service.remembered_ids :])
            ledgers[p].seal()
            labels = [coder.label_code(case.label) for case in cases]
            if cases and (delta := coder.delta([case.record for case in cases], labels)):
                delta.forget, deltas[p] = p == 0, delta
        return deltas


def _oldest_first(cases: dict[str, bytes]) -> list[tuple[str, StoredCase]]:
    decoded = ((key, decode_case(value)) for key, value in cases.items())
    return sorted(decoded, key=lambda pair: pair[1].since)
