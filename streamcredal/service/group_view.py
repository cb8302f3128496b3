"""What the broker can tell of a service's workers and their work."""

from typing import NamedTuple


class GroupView(NamedTuple):
    partitions: int
    workers: int | None  # None if the broker would not say
    usual_workers: int  # the most that shared the work in the last hour
    is_settled: bool  # the work has been shared out among them
    lag: int  # at most, since a sender's transaction markers take up offsets too
    unread_since: list[float]  # for each partition with a lag, when its offset last moved
    is_held_up: bool  # by a transaction that a sender has yet to commit
    waiting: int | None  # None unless the workers have noted it for every partition
    learnt: int | None
