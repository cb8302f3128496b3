"""The figures of a run of replies. The window and the whole stream are both one of these."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import msgspec

from streamcredal.tally import Tally


class Event(msgspec.Struct, gc=False):
    """What the monitor reads of a reply. It has no field for the id, so none can be shown."""

    event: str = "prediction"
    set: tuple[str | int | float | bool, ...] = ()
    label: str | int | float | bool | None = None
    learnt: int = 0
    missing: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    partition: int = 0
    waiting: int = 0
    reason: str = ""


@dataclass
class Figures:
    records: int = 0
    tally: Tally = field(default_factory=Tally)
    missing: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)

    def add(self, predictions: Collection[Event], labelled: Collection[Event]) -> "Figures":
        """Count answers, and score those whose label has come, now or late."""
        self.records += len(predictions)
        for size, count in Counter([len(event.set) for event in predictions]).items():
            self.tally.add(size, weight=count)
        for score, count in Counter([(len(e.set), e.label in e.set) for e in labelled]).items():
            self.tally.score(*score, weight=count)
        self.missing.update(chain.from_iterable([event.missing for event in predictions]))
        self.unseen.update(chain.from_iterable([event.unseen for event in predictions]))
        return self

    def copy(self) -> "Figures":
        tally = Tally(*(counts.copy() for counts in vars(self.tally).values()))
        return Figures(self.records, tally, self.missing.copy(), self.unseen.copy())

    def summary(self) -> dict[str, Any]:
        """Return what `run --json` prints."""
        return {"records": self.records, **self.tally.summary()}

    def share(self, count: int) -> float:
        return count / self.records if self.records else 0.0
