"""A model's counts, with the names of their classes, features and values."""

import copy
import math
from array import array
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from math import nan
from typing import Any

import numpy as np

from streamcredal.counts import layout, weights
from streamcredal.counts.backlog import Backlog
from streamcredal.counts.declarations import Declarations, Growth, includes
from streamcredal.counts.promises import ALL_CLASSES, new_promises, promise_key, promised
from streamcredal.counts.record_coder import RecordCoder
from streamcredal.counts.window import Window
from streamcredal.errors import MAX_FEATURES, InputError, LimitError
from streamcredal.interrupts import uninterrupted
from streamcredal.kernels.calibration import Calibration
from streamcredal.kernels.coverage import set_thresholds
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.handles import Handle
from streamcredal.kernels.jit import checked
from streamcredal.kernels.table import (
    BINADES,
    FEATURE,
    LEAST_CAP,
    LENIENT,
    MAX_CELLS,
    NO_PROMISE,
    CountTable,
    Structs,
)
from streamcredal.schema.arrays import Bools, Floats, Ints
from streamcredal.schema.labels import NO_LABEL, Labels
from streamcredal.schema.values import Record
from streamcredal.schema.vocabulary import UNSEEN, Vocabulary

View = tuple[Handle, bytes]  # what a record kernel needs to answer

_TABLE_TYPES = layout.empty_table(new_promises(None))
_CALIBRATION_TYPES = weights.new_calibration(1.0, 1.0, pairs=False)
FIRST_PATIENCE = 50


def packed(codes: Iterable[float]) -> bytes:
    return array("d", codes).tobytes()


class Counts:
    """The count table, and the coding of records into it.

    A class, feature or value may have its place before any record is counted there. The kernels
    treat it as unknown until then, so a batch can be coded whole and still answer row by row.
    """

    most_features = MAX_FEATURES

    def __init__(self, declarations: Declarations, rule: AnyRule) -> None:
        self.declarations, self.rules = declarations, declarations.rules
        self.promise_keys = list(promised(declarations.coverage))
        self.install(layout.empty_table(new_promises(declarations.coverage)), rule)
        progress = self.table.progress[0]
        progress.classes_declared, progress.guarded = (
            declarations.classes is not None,
            declarations.guarded,
        )
        progress.even_bins, progress.patience = isinstance(rule, Calibration), FIRST_PATIENCE
        self.has_warned = False  # see `missing_zeros`
        recuts = 2 if progress.even_bins else 4  # in a window; weights make up for older cuts
        self.window = Window(declarations.window, recuts) if declarations.window else None
        self.backlog = Backlog()
        self.labels = Labels(declared=declarations.classes is not None, rules=self.rules)
        self.classes = self.labels.classes
        self.positions: dict[Hashable, int] = {}
        self.vocabularies: list[Vocabulary | None] = []  # None for a numeric feature
        nominal: dict[Hashable, Vocabulary | None] = {
            name: Vocabulary(name, values, self.rules)
            for name, values in declarations.nominal.items()
        }
        self.grow(Growth(list(declarations.classes or ()), nominal))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Counts":
        self.backlog.close(self)
        twin = copy.copy(self)
        twin.backlog = Backlog()
        for name in ("table", "rule", "window", "labels", "classes", "positions", "vocabularies"):
            setattr(twin, name, copy.deepcopy(getattr(self, name), memo))
        twin.grow(Growth())  # binds the coders to the twin's own vocabularies
        return twin

    def install(self, table: CountTable, rule: AnyRule) -> None:
        """Take new arrays. All come this way, since the record kernels trust their types."""
        self.table = checked(table, _TABLE_TYPES)
        self.rule = checked(rule, _CALIBRATION_TYPES) if isinstance(rule, Calibration) else rule
        self.handle = Handle(table, rule)

    def whole_handle(self) -> Handle:
        return self.handle

    @property
    def class_counts(self) -> Ints:
        return self.table.class_counts

    @property
    def learnt(self) -> int:
        return int(self.class_counts.sum())

    @property
    def account(self) -> dict[str, float]:
        """The misses that each promise of coverage has to spare."""
        return dict(zip(self.promise_keys, self.table.promises["balance"].tolist(), strict=True))

    @account.setter
    def account(self, balances: Mapping[str, float]) -> None:
        self.table.promises["balance"] = [balances.get(key, 0.0) for key in self.promise_keys]
        if self.promise_keys:
            set_thresholds(self.table.promises)

    def is_nominal(self, name: Hashable) -> bool:
        return name in self.positions and self.vocabularies[self.positions[name]] is not None

    def known_classes(self) -> list[int]:
        """Return the codes of the classes that are declared or have a record."""
        if self.declarations.classes is not None:
            return list(range(len(self.classes)))
        return [c for c, count in enumerate(self.class_counts.tolist()) if count]

    def absent_number(self, name: Hashable) -> float:
        return nan

    def blank(self) -> Floats:
        """Return the codes of a record that has no key."""
        return np.full(len(self.positions), nan)

    def add_blank_records(self, classes: Ints, records: Ints, known: Ints) -> None:
        """Count records that have no key, as missing in the features whose values will follow."""
        self.table.class_counts[classes] += records
        self.table.missing[:, classes] += records

    def presences(self) -> Ints:
        """Return how many records have each feature, leaving out zeros that mean "absent"."""
        return np.asarray(self.table.features["records"])

    def worth_storing(self) -> Bools:
        """Say of each feature whether it differs from one that was never met."""
        return self.presences() > 0

    def may_be_text(self, name: Hashable) -> bool:
        """Say whether a feature is numeric only for want of a value that shows its kind."""
        return False

    def are_numbers(self, values: Collection[Any]) -> bool | None:
        return self.rules.are_numbers(values)

    def number(self, name: Hashable, value: Any) -> float:
        return self.rules.number(name, value)

    def encode(self, x: Record) -> list[float]:
        """Code a record's values for the known features. This changes nothing."""
        return self.coder.encode(x)

    def pack(self, x: Record) -> bytes:
        return self.coder.shortcut(x, False) or packed(self.coder.encode(x))

    def view(self, x: Record) -> View:
        coder = self.coder
        return self.handle, coder.shortcut(x, False) or packed(coder.encode_and_keep(x))

    def admit(self, x: Record, y: Any, new_features: bool = True) -> tuple[bytes, int]:
        """Code a record that is about to be learnt, making room for whatever is new in it."""
        try:
            if plain := self.coder.shortcut(x, new_features):
                return plain, self.labels.codes[y]
        except (KeyError, TypeError):  # the label is new, spelt in another way, or unhashable
            pass
        return self._admit_row(x, self.coder.recall(x), y, new_features)

    def _admit_row(
        self, x: Record, row: list[float], y: Any, new_features: bool
    ) -> tuple[bytes, int]:
        label = self.labels.code(y)
        if label == NO_LABEL:
            raise InputError("the label is missing, so the record cannot be learnt")
        if label < 0 or UNSEEN in row or (new_features and self.has_new_feature(x)):
            growth = Growth(self.labels.new_classes([y]))
            for name, value in x.items():
                position = self.positions.get(name)
                if new_features if position is None else row[position] == UNSEEN:
                    self.plan_values(growth, name, [value])
                if name in growth.features and growth.features[name] is None:
                    self.rules.number(name, value)
            self.grow(growth)
            row, label = self.encode(x), self.labels.code(y)
        return packed(row), label

    def has_new_feature(self, x: Record) -> bool:
        known = self.coder.known_names
        return not known.issuperset(x) and not all(
            self.rules.is_missing(x[name]) for name in x.keys() - known
        )

    def plan_values(self, growth: Growth, name: Hashable, values: Collection[Any]) -> None:
        """Note which of a feature's values are new. A new feature takes its kind from the first."""
        if name in self.rules.not_features:
            return
        if name in self.positions:
            vocabulary = self.vocabularies[self.positions[name]]
        else:
            numeric = self.are_numbers(values)
            if numeric is None:
                return
            vocabulary = growth.features[name] = None if numeric else self.new_vocabulary(name)
        if vocabulary is not None and (new := vocabulary.new_values(values)):
            growth.values[name] = new

    def plan_cells(self, growth: Growth, numeric: Mapping[Hashable, Floats]) -> None:
        """Make sure now that these values' cells will fit: a batch must not fail halfway."""
        if not numeric:
            return
        self.backlog.close(self)
        table = self.table

        def needed(distinct: Callable[[Floats], Floats]) -> int:
            return max(
                layout.most_cells_for(
                    table, self.positions.get(name), layout.keys_of(distinct(row))
                )
                for name, row in numeric.items()
            )

        at_worst = self.most_cells + max(map(len, numeric.values()))
        if self.cells_fit(growth, at_worst):  # so they can grow when they must
            growth.cells = min(at_worst, MAX_CELLS)
        else:
            growth.cells = needed(np.asarray)
            if not self.cells_fit(growth, growth.cells):
                growth.cells = needed(np.unique)

    def cells_fit(self, growth: Growth, cells: int) -> bool:
        """Say whether every numeric feature could have so many cells, with room for their bins."""
        table, features = self.table, len(self.positions) + len(growth.features)
        slots = len(table.counts) + sum(map(len, growth.values.values()))
        grids = len(table.cell_shifts) + len(growth.features)
        capacity = layout.capacity_for(table, min(cells, LEAST_CAP * BINADES))
        classes = len(self.classes) + len(growth.classes)
        return layout.fits(classes, features, 2 * slots, 2 * grids, capacity)

    def plan_stored_cells(self, growth: Growth, cell_keys: Mapping[Hashable, Ints]) -> None:
        self.backlog.close(self)
        for name, keys in cell_keys.items():
            most = layout.most_cells_for(self.table, self.positions.get(name), keys)
            growth.cells = max(growth.cells, most, len(keys))

    def new_vocabulary(self, name: Hashable) -> Vocabulary:
        return Vocabulary(name, (), self.rules, inferred=True)

    def reserve(self, numeric: Iterable[Hashable]) -> None:
        """Give numeric features their places before any record has them."""
        self.grow(Growth(features={name: None for name in numeric if name not in self.positions}))

    @uninterrupted()
    def grow(self, growth: Growth) -> None:
        """Add all of `growth`, or raise and add none of it."""
        self.backlog.close(self)
        self.labels.check_size(len(growth.classes))
        self.check_width(len(self.positions) + len(growth.features))
        added = enumerate(growth.features, len(self.positions))
        positions = self.positions | {name: f for f, name in added}
        vocabularies = [*self.vocabularies, *growth.features.values()]
        self.install(*self._grown(growth, positions, vocabularies))
        self.labels.extend(growth.classes)
        self.positions, self.vocabularies = positions, vocabularies
        self._make_coder()
        for name, values in growth.values.items():
            vocabularies[positions[name]].extend(values)  # type: ignore[union-attr]

    def check_width(self, features: int) -> None:
        if features > self.most_features:
            remedy = (
                "" if self.declarations.absent_is_zero else '; words or codes need absent="zero"'
            )
            raise LimitError(
                f"there are more than {self.most_features:,} features, the limit{remedy}"
            )

    def _make_coder(self) -> None:
        self.coder = RecordCoder(self.positions, self.vocabularies, self.rules)

    def _grown(
        self,
        growth: Growth,
        positions: Mapping[Hashable, int],
        vocabularies: list[Vocabulary | None],
    ) -> tuple[CountTable, AnyRule]:
        table, rule = self.table, self.rule
        classes = len(self.classes) + len(growth.classes)
        new = self._describe(growth.features)
        widths = np.concatenate([layout.slot_widths(table), np.maximum(new["values"], 1)])
        for name, values in growth.values.items():
            f = positions[name]
            needed = len(vocabularies[f].codes) + len(values)  # type: ignore[union-attr]
            if needed > widths[f]:
                widths[f] = max(needed, 2 * widths[f], 4)

        slots = 1 + int(widths.sum())
        table = self._with_cells(layout.with_features(table, new), growth.cells, classes, slots)
        costs = [self._cost_of(label) for label in growth.classes]
        promises = [self._promise_of(label) for label in growth.classes]
        table = layout.with_cache(layout.with_classes(table, costs, promises))
        return (
            table if slots == len(table.counts) else layout.with_slots(table, widths),
            weights.resized(rule, len(widths), classes) if isinstance(rule, Calibration) else rule,
        )

    def _with_cells(self, table: CountTable, cells: int, classes: int, slots: int) -> CountTable:
        features, capacity = len(table.features), layout.capacity_for(table, cells)
        grids = max(int(table.features["numeric"].sum()), len(table.cell_shifts))
        if not layout.fits(classes, features, slots, grids, capacity):
            raise layout.too_large(classes, features)
        spare = len(table.cell_shifts) * 5 // 4  # so that features coming one by one stay cheap
        if grids > len(table.cell_shifts) and layout.fits(
            classes, features, slots, spare, capacity
        ):
            grids = max(grids, spare)
        return layout.with_cells(table, grids, capacity)

    def _cost_of(self, label: Any) -> float:
        named = Labels(self.declarations.costs)
        code = named.code(label)
        return 1.0 if code < 0 else self.declarations.costs[named.classes[code]]

    def _promise_of(self, label: Any) -> int:
        keys = [key for key in (ALL_CLASSES, promise_key(label)) if key in self.promise_keys]
        return self.promise_keys.index(keys[0]) if keys else NO_PROMISE

    def _describe(self, features: Mapping[Hashable, Vocabulary | None]) -> Structs:
        new = np.zeros(len(features), FEATURE)
        vocabularies, declarations = features.values(), self.declarations
        new["at_random"] = [includes(declarations.at_random, name) for name in features]
        new["worst_case"] = [includes(declarations.worst_case, name) for name in features]
        new["numeric"] = [vocabulary is None for vocabulary in vocabularies]
        new["values"] = [0 if v is None else len(v.codes) for v in vocabularies]
        new["declared"] = new["values"] > 0
        new["selected"] = self.declarations.max_features is None  # or else not until a recut
        new["cap"], new["low"], new["high"] = MAX_CELLS, -math.inf, math.inf
        new["doubt"], new["strictness"] = 1, LENIENT
        old = self.table.features
        new["position"] = len(old) + np.arange(len(new))
        new["grid"] = old["grid"].max(initial=-1) + np.cumsum(new["numeric"])
        return new

    @property
    def most_cells(self) -> int:
        return int(self.table.features["cells"].max(initial=0))

    def make_room_for_cells(self, needed: int = 0) -> None:
        """Leave each feature room for one cell more than it has, or is about to need."""
        needed = max(needed, self.most_cells)
        if needed < layout.capacity_of(self.table):
            return
        if needed > MAX_CELLS:
            with suppress(LimitError):  # a quarter more spares the kernels from stopping often
                self.grow(Growth(cells=needed + needed // 4))
        self.grow(Growth(cells=needed))
