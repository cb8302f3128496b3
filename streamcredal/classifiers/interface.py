"""All that a front end may ask of a classifier.

`Batch`, `CountDelta` and `State` are for passing back to a model or for storing. A front end may
use their `labels`, `take`, `features` and `without`, and leaves the rest to this package.
"""

import os
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, Protocol, Self

from streamcredal.classifiers.advice import NO_TEST, Advice
from streamcredal.classifiers.answers import Answers, Wanted
from streamcredal.classifiers.explanation import Explanation
from streamcredal.classifiers.next_tests import NextTest, TestCosts
from streamcredal.counts.deltas import CountDelta
from streamcredal.counts.state import State
from streamcredal.kernels.table import Batch
from streamcredal.schema.columns import Columns, Factors
from streamcredal.schema.rules import ReadingRules
from streamcredal.schema.values import Record

__all__ = ["NO_TEST", "Advice", "Answers", "Batch", "CountDelta", "Model", "State", "Wanted"]


class Model(Protocol):
    """A classifier as the commands, the service and the evaluations see it."""

    account: dict[str, float]  # the misses that each promise can spare; a shard has its own

    # What it is

    @property
    def kind(self) -> str:
        """Its key in `settings.KINDS`."""

    @property
    def settings(self) -> dict[str, Any]:
        """Its constructor's arguments."""

    @property
    def rules(self) -> ReadingRules: ...

    @property
    def labels(self) -> list[Any]:
        """Its classes, in the order that a batch's labels and an answer's columns refer to."""

    @property
    def features(self) -> dict[Hashable, list[str] | None]:
        """Each feature's declared values, or None if it is numeric."""

    @property
    def n_learnt(self) -> int: ...

    def reserve(self, numeric: Iterable[Hashable]) -> None:
        """Know some numeric features before any record has them."""

    # Coding records. Whatever is wrong with one is raised here, and nothing is changed.

    def split(self, X: Any, y: Any) -> tuple[Columns, Factors]:
        """Take a frame and its labels apart, for a caller that will use their rows many times."""

    def encode(self, X: Any, y: Any = None) -> Batch:
        """Code a frame. A row whose label is missing will only be classified."""

    def encode_one(self, x: Record, y: Any = None) -> bytes:
        """Code those of a record's fields that are features already."""

    def join(self, records: Sequence[bytes], labels: Sequence[int]) -> Batch:
        """Make a batch of coded records and their positions among `labels`."""

    # Classifying and learning

    def run(
        self, batch: Batch, wanted: Wanted, issued: Sequence[Collection[Any] | None] | None = None
    ) -> Answers:
        """Answer each record, then learn it if labelled. A late label has its set as `issued`."""

    def predict_set_one(self, x: Record) -> frozenset[Any]: ...

    def predict_proba_one(self, x: Record) -> dict[Any, float]: ...

    def predict_interval_one(self, x: Record) -> dict[Any, tuple[float, float]]: ...

    @property
    def explains(self) -> bool:
        """Whether it has `explain_one`, as the credal classifiers do."""

    def explain_one(self, x: Record, findings: bool = True) -> Explanation:
        """Without `findings`, it holds none of the record's values."""

    def next_tests(self, x: Record, costs: TestCosts | None = None) -> list[NextTest]: ...

    def advise(self, batch: Batch, costs: TestCosts | None = None) -> Advice:
        """Answer each record in full, with its reason and next test, and learn none."""

    # Taking and applying a change

    def delta_of(self, batch: Batch) -> CountDelta | None:
        """Return labelled records as any model can take them; None if a value has no code."""

    def apply(self, delta: CountDelta) -> None:
        """Learn or forget what another model did, leaving the coverage account alone."""

    # The model as a whole

    def state(self) -> State:
        """Return all that it has learnt."""

    def restore(self, state: State) -> None:
        """Take on another model's state. This one must have learnt nothing."""

    def waive_debt(self) -> None:
        """Answer by the steady threshold of coverage alone, until it is next given a label."""

    def merge(self, other: Any) -> None: ...

    def rediscretize(self) -> None: ...

    def copy(self) -> Self:
        """Return a twin, which the batches coded by this model fit too."""

    def with_settings(self, **changes: Any) -> Self: ...

    def save(self, path: str | os.PathLike[str]) -> None: ...
