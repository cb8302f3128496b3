"""The counts under absent="zero", where a record costs as much as it has keys."""

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from streamcredal.counts import keys, layout
from streamcredal.counts.counts import Counts, View, packed
from streamcredal.counts.declarations import Growth, includes
from streamcredal.counts.excerpts import Excerpt, excerpt_of
from streamcredal.errors import MAX_KEYS, InputError
from streamcredal.kernels.calibration import NO_FEATURE, Calibration
from streamcredal.kernels.families import AnyRule
from streamcredal.kernels.handles import Handle
from streamcredal.kernels.room import FIRST_ROOM
from streamcredal.kernels.table import CountTable
from streamcredal.kernels.zeros import count_zeros
from streamcredal.schema.arrays import Bools, Floats, Ints
from streamcredal.schema.labels import NO_LABEL
from streamcredal.schema.values import Record, plain
from streamcredal.schema.vocabulary import UNSEEN, Vocabulary

Coded = dict[int, float]  # a record's codes, by the positions of the features that it has

_FEWEST_SPARE = 256


class SparseCounts(Counts):
    """Counts that leave a rare key alone until a record has it, or the whole table is asked for.

    One record is answered and learnt on an excerpt of `_roomy`, which ends with spare features
    for new keys to take. All else uses `table`, which has none and is brought up to date first.
    """

    most_features = MAX_KEYS
    _whole: CountTable | None  # None while some keys are behind
    _always: Coded | None  # what an empty record has in the features that bear on every record

    @property
    def table(self) -> CountTable:
        self._always = None  # since the caller may recut
        if self._whole is None:
            self._count_zeros(np.arange(len(self.positions)))
            self._whole = layout.first_features(self._roomy, len(self.positions))
        return self._whole

    @table.setter
    def table(self, table: CountTable) -> None:
        self._roomy, self._always = table, None
        self._whole = table

    @property
    def class_counts(self) -> Ints:
        return self._roomy.class_counts

    def whole_handle(self) -> Handle:
        return Handle(self.table, self.rule)

    def _count_zeros(self, features: Ints) -> None:
        while not count_zeros(self._roomy, features.tobytes()):
            self.make_room_for_cells()

    # Coding

    def absent_number(self, name: Hashable) -> float:
        return math.nan if name in self.rules.not_features else 0.0

    def blank(self) -> Floats:
        blank = np.where(self._roomy.features["numeric"][: len(self.positions)], 0.0, np.nan)
        blank[[self.positions[n] for n in self.rules.not_features if n in self.positions]] = np.nan
        return blank

    def are_numbers(self, values: Collection[Any]) -> bool:
        """A key that has only been missing needs a place too, or its gaps would become zeros."""
        return super().are_numbers([_flag_as_number(value) for value in values]) is not False

    def may_be_text(self, name: Hashable) -> bool:
        f = self.positions.get(name)
        if f is None or self.is_nominal(name) or not self._roomy.missing[f].any():
            return False
        feature = self._roomy.features[f]
        return not self._roomy.cell_keys[feature.first :][: feature.cells].any()

    def number(self, name: Hashable, value: Any) -> float:
        if isinstance(value, str) and not self.are_numbers([value]) and self.may_be_text(name):
            return math.nan
        return self.rules.number(name, _flag_as_number(value))

    def code_keys(self, x: Record) -> Coded:
        """Code a record's values for the known features. This changes nothing."""
        coded, positions, vocabularies = {}, self.positions, self.vocabularies
        ignored, is_plain = self.rules.not_features, not self.rules.missing
        for name, value in x.items():
            f = positions.get(name)
            if f is None or name in ignored:
                continue
            if (vocabulary := vocabularies[f]) is not None:
                coded[f] = vocabulary.code(value)
            elif is_plain and type(value) in (int, float) and abs(value) < 1e300:
                coded[f] = value
            else:
                coded[f] = self.number(name, value)
        return coded

    def encode(self, x: Record) -> list[float]:
        row, coded = self.blank(), self.code_keys(x)
        row[list(coded)] = list(coded.values())
        return row.tolist()  # type: ignore[no-any-return]

    def _make_coder(self) -> None:
        """Keys come too often for one to be made afresh, and `code_keys` serves instead."""

    def pack(self, x: Record) -> bytes:
        return packed(self.encode(x))

    def admit(self, x: Record, y: Any, new_features: bool = True) -> tuple[bytes, int]:
        return self._admit_row(x, self.encode(x), y, new_features)

    def has_new_feature(self, x: Record) -> bool:
        return any(
            name not in self.positions
            and name not in self.rules.not_features
            and (self.number(name, value) != 0 if self.are_numbers([value]) else True)
            for name, value in x.items()
        )

    # One record

    def excerpt(self, coded: Coded) -> Excerpt:
        """Take out the features that a record has, and those that bear on every record."""
        if self._always is None:
            self._always = self._find_always()
        row = self._always | coded
        order = sorted(row)  # as in the whole table, so that sums round alike
        features = np.array(order, np.int64)
        self._count_zeros(features)
        return excerpt_of(self._roomy, self.rule, features, packed(map(row.__getitem__, order)))

    def _find_always(self) -> Coded:
        blank = self.blank()
        always = np.isnan(blank) | ~self._roomy.features["rare"][: len(blank)]
        if isinstance(self.rule, Calibration):
            paired = self.rule.paired["feature"]
            always[paired[paired != NO_FEATURE]] = True
        return dict(zip(np.flatnonzero(always).tolist(), blank[always].tolist(), strict=True))

    def put_back(self, excerpt: Excerpt) -> None:
        """Keep what an excerpt has learnt. The other keys are then a zero behind."""
        excerpt.write_to(self._roomy, self.rule)
        self._whole = None

    def view(self, x: Record) -> View:
        excerpt = self.excerpt(self.code_keys(x))
        return Handle(excerpt.table, excerpt.rule), excerpt.packed

    def admit_keys(self, x: Record, y: Any) -> tuple[Coded, int]:
        """Code a record that is about to be learnt, making room for whatever is new in it."""
        coded, label = self.code_keys(x), self.labels.code(y)
        if label == NO_LABEL:
            raise InputError("the label is missing, so the record cannot be learnt")
        growth = Growth(self.labels.new_classes([y]) if label < 0 else [])
        for name, value in x.items():
            if not math.isfinite(coded.get(self.positions.get(name, -1), UNSEEN)):
                self.plan_key(growth, name, [value])
        if growth.adds_names:
            self.grow_keys(growth)
            return self.code_keys(x), self.labels.code(y)
        return coded, label

    # Growing

    def plan_values(self, growth: Growth, name: Hashable, values: Collection[Any]) -> None:
        if self.may_be_text(name) and not self.are_numbers(values):
            vocabulary = growth.features[name] = self.new_vocabulary(name)
            growth.values[name] = vocabulary.new_values(values)
        else:
            super().plan_values(growth, name, values)

    def plan_key(self, growth: Growth, name: Hashable, values: Collection[Any]) -> None:
        """Note what is new in a key's values, and raise if any of them will be refused."""
        self.plan_values(growth, name, values)
        is_text = self.is_nominal(name) or growth.features.get(name) is not None
        for value in () if is_text or name in self.rules.not_features else values:
            self.number(name, value)

    def plan_cells(self, growth: Growth, numeric: Mapping[Hashable, Floats]) -> None:
        """Nothing is set aside, since each key takes room as it needs it."""

    def plan_stored_cells(self, growth: Growth, cell_keys: Mapping[Hashable, Ints]) -> None:
        """Allow for every key to move until it holds both models' cells."""
        cells = int(self.table.features["cells"].sum()) + sum(map(len, cell_keys.values()))
        growth.cells = 4 * cells + 3 * FIRST_ROOM * (len(self.positions) + len(cell_keys))

    def grow_keys(self, growth: Growth) -> None:
        """Grow, by taking spare features if new keys are all that is needed."""
        if growth.classes or growth.values or any(v is not None for v in growth.features.values()):
            self.grow(growth)
            return
        needed = len(self.positions) + len(growth.features)
        self.check_width(needed)
        if needed > len(self._roomy.features):
            spare = [
                object() for _ in range(len(growth.features) + max(needed // 4, _FEWEST_SPARE))
            ]
            self.install(*self._grown(Growth(features=dict.fromkeys(spare)), {}, []))
        for name in growth.features:
            f = self.positions[name] = len(self.positions)
            self._roomy.features["at_random"][f] = includes(self.declarations.at_random, name)
            self.vocabularies.append(None)
        self._whole = None

    def grow(self, growth: Growth) -> None:
        new = {name: kind for name, kind in growth.features.items() if name not in self.positions}
        for name in growth.features.keys() - new.keys():
            self._make_text(name, growth.features[name])
        super().grow(replace(growth, features=new))
        self._whole = None

    def _make_text(self, name: Hashable, vocabulary: Vocabulary | None) -> None:
        """Make nominal a key that has only been missing or absent, and so was always missing."""
        table, f = self.table, self.positions[name]
        old, new = table.features[f], self._describe({name: vocabulary})[0]
        for by_slot in (table.counts, table.totals, table.counts_at_cut):
            by_slot[old.start : old.end] = 0
        new.position, new.grid, new.start, new.stop, new.end = (
            f,
            old.grid,
            old.start,
            old.end,
            old.end,
        )
        table.features[f], table.missing[f] = new, table.class_counts
        self.vocabularies[f] = vocabulary

    def _grown(
        self,
        growth: Growth,
        positions: Mapping[Hashable, int],
        vocabularies: list[Vocabulary | None],
    ) -> tuple[CountTable, AnyRule]:
        table, rule = super()._grown(growth, positions, vocabularies)
        return keys.with_new_keys(table, len(self.positions)), rule

    def _with_cells(self, table: CountTable, cells: int, classes: int, slots: int) -> CountTable:
        features = len(table.features)
        if not layout.fits(classes, features, slots, 1, int(table.progress[0].cells_allotted)):
            raise layout.too_large(classes, features)
        return layout.with_free_cells(table, 1 + table.features["grid"].max(initial=-1), cells)

    def make_room_for_cells(self, needed: int = 0) -> None:
        free = len(self._roomy.cell_keys) + FIRST_ROOM
        self._roomy = layout.with_free_cells(self._roomy, 0, free)
        if self._whole is not None:  # a batch may be under way, whose cells lag behind its bins
            self._whole = layout.first_features(self._roomy, len(self.positions))

    # Storing and merging

    def presences(self) -> Ints:
        return keys.presences(self.table)

    def worth_storing(self) -> Bools:
        table = self.table
        is_used = (self.presences() > 0) | table.missing.any(axis=1)
        is_used[list(self._find_always())] = True
        return np.where(table.features["numeric"], is_used, super().worth_storing())

    def add_blank_records(self, classes: Ints, records: Ints, known: Ints) -> None:
        lacked = np.setdiff1d(np.flatnonzero(self.table.features["numeric"]), known)
        super().add_blank_records(classes, records, known)
        self.table.missing[lacked[:, None], classes] -= records
        self._count_zeros(lacked)


def _flag_as_number(value: Any) -> Any:
    return int(value) if isinstance(plain(value), bool) else value
