"""Holding a classifier's counts, and merging, copying and saving them as a whole."""

import copy
import os
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, Self

from streamcredal.atomic import replacing
from streamcredal.classifiers import model_file
from streamcredal.classifiers.configurable import Configurable
from streamcredal.classifiers.settings import KINDS
from streamcredal.counts import recutting
from streamcredal.counts.counts import Counts
from streamcredal.counts.declarations import Declarations
from streamcredal.counts.restoring import merge_state, restore_state
from streamcredal.counts.sparse import SparseCounts
from streamcredal.counts.state import State, state_of
from streamcredal.errors import InputError
from streamcredal.kernels.coverage import COVERED, JUDGED_ELSEWHERE, MISSED, UNJUDGED
from streamcredal.kernels.families import AnyRule
from streamcredal.schema.rules import NO_RULES, ReadingRules


class HoldingCounts(Configurable):
    """A classifier that makes its counts from its settings."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        super().__init__(arguments)
        given = vars(self)
        nominal = given["nominal_attributes"] or {}
        declarations = Declarations(
            classes=given["classes"],
            nominal=nominal if isinstance(nominal, dict) else dict.fromkeys(nominal, ()),
            warm_up=given.get("warm_up", 0),
            max_features=given.get("max_features"),
            costs=given.get("costs") or {},
            window=given.get("window"),
            at_random=given.get("missing_at_random", False),
            worst_case=given.get("worst_case_missing", False),
            rules=given["reading"] or NO_RULES,
            guarded=given.get("guarded", False),
            coverage=given.get("coverage"),
            absent_is_zero=given.get("absent") == "zero",
        )
        self._counts = (SparseCounts if declarations.absent_is_zero else Counts)(
            declarations, self._make_rule()
        )

    def _make_rule(self) -> AnyRule:
        raise NotImplementedError

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def n_learnt(self) -> int:
        """How many records the counts hold."""
        return self._counts.learnt

    @property
    def rules(self) -> ReadingRules:
        return self._counts.rules

    @property
    def labels(self) -> list[Any]:
        return list(self._counts.classes)

    @property
    def features(self) -> dict[Hashable, list[str] | None]:
        vocabularies = zip(self._counts.positions, self._counts.vocabularies, strict=True)
        return {
            name: None
            if vocabulary is None
            else list(vocabulary.codes if vocabulary.declared else ())
            for name, vocabulary in vocabularies
        }

    @property
    def account(self) -> dict[str, float]:
        return self._counts.account

    @account.setter
    def account(self, balances: dict[str, float]) -> None:
        self._counts.account = balances

    def waive_debt(self) -> None:
        """Answer by the steady threshold alone until the next label, which may never come."""
        self._counts.table.progress["debt_waived"] = True

    def reserve(self, numeric: Iterable[Hashable]) -> None:
        self._counts.reserve(numeric)

    def merge(self, other: Any) -> None:
        """Add another model's counts to this one's, and recut. The settings stay this model's."""
        if not isinstance(other, HoldingCounts):
            raise InputError(f"a {type(other).__name__} has no counts to merge")
        merge_state(self._counts, other.state())

    def rediscretize(self) -> None:
        """Recompute the numeric features' cuts now, rather than when they are next due."""
        recutting.recut(self._counts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, atomically, for `streamcredal.load`. It holds exact learnt values."""
        data = self.to_bytes()
        with replacing(path) as file:
            file.write(data)

    def to_bytes(self) -> bytes:
        """Return the contents of the file that `save` writes."""
        stored_as = KINDS[self.kind].stored_as
        settings = self.settings
        if settings.get("absent") == "missing":  # so that releases without the setting can open it
            del settings["absent"]
        return model_file.encode(model_file.StoredModel(stored_as, settings, self.state()))

    def __getstate__(self) -> tuple[dict[str, Any], State]:
        return self.settings, self.state()

    def __setstate__(self, stored: tuple[dict[str, Any], State]) -> None:
        type(self).__init__(self, **stored[0])
        self.restore(stored[1])

    def _take_learning(self, other: Self) -> None:
        self._counts.has_warned = other._counts.has_warned
        self.restore(other.state())
        self._counts.table.progress["debt_waived"] = other._counts.table.progress["debt_waived"]
        self.reserve(name for name, values in other.features.items() if values is None)

    def state(self) -> State:
        return state_of(self._counts)

    def restore(self, state: State) -> None:
        restore_state(self._counts, state)

    def copy(self) -> Self:
        twin = self.clone()
        twin._counts = copy.deepcopy(self._counts)
        return twin

    def _verdict(self, issued: Collection[Any] | None, label: int) -> int:
        """Say whether the set that was issued for a record held its label."""
        if issued is None:
            return UNJUDGED
        if not len(issued):  # fewer than two classes were known, so there was no answer to judge
            return JUDGED_ELSEWHERE
        return COVERED if label in map(self._counts.labels.code, issued) else MISSED

    def _by_label(self, figures: list[Any]) -> dict[Any, Any]:
        return {self._counts.classes[c]: figures[c] for c in self._counts.known_classes()}
