"""What a worker commits beside each offset. Reading it takes only the right to describe a group."""

from typing import NamedTuple, Self


class OffsetNote(NamedTuple):
    """Where a partition's shard is stored, and what it holds. Earlier releases noted no counts.

    >>> OffsetNote.read(OffsetNote(7, 2, 90).text), OffsetNote.read("7").has_counts
    (OffsetNote(snapshot=7, waiting=2, learnt=90), False)
    """

    snapshot: int = 0  # an offset of the state topic, from which a restore can read
    waiting: int = -1
    learnt: int = -1

    @classmethod
    def read(cls, text: str | None) -> Self:
        words = (text or "").split()[: len(cls._fields)]
        return cls(*map(int, words)) if all(map(str.isdecimal, words)) else cls()

    @property
    def text(self) -> str:
        return " ".join(map(str, self))

    @property
    def has_counts(self) -> bool:
        return self.learnt >= 0
