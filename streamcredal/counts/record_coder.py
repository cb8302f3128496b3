"""Coding one record's values for the features that a model knows."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from math import nan
from typing import Any

from streamcredal.kernels.compiling import NotWorthCompilingError
from streamcredal.kernels.dictionaries import dictionary_coder
from streamcredal.schema.rules import ReadingRules
from streamcredal.schema.values import Record, numeric_value
from streamcredal.schema.vocabulary import Vocabulary


class RecordCoder:
    """It changes no counts, and is made afresh whenever they grow.

    `shortcut(x, must_know_keys)` returns a plain dictionary's packed codes, or no bytes if the
    record needs `encode`.
    """

    def __init__(
        self, names: Iterable[Hashable], vocabularies: list[Vocabulary | None], rules: ReadingRules
    ) -> None:
        self._features, self._rules = list(zip(names, vocabularies, strict=True)), rules
        self._coders = [(name, self._coder(name, values)) for name, values in self._features]
        self._last: tuple[dict[Any, Any], list[float]] | None = None
        self.known_names = rules.not_features.union(name for name, _ in self._features)
        self.shortcut: Callable[[Record, bool], bytes] = self._load_shortcut

    def _coder(self, name: Hashable, values: Vocabulary | None) -> Callable[[Any], float] | None:
        """Return the function that codes a feature's value, or None for a plain number."""
        if name in self._rules.not_features:  # it was learnt before the rule was given
            return lambda _: nan
        if values is not None:
            return values.__getitem__
        return partial(self._rules.number, name) if self._rules.missing else None

    def _load_shortcut(self, x: Record, must_know_keys: bool) -> bytes:
        try:
            self.shortcut = dictionary_coder(self._features, self._rules)
        except NotWorthCompilingError:
            return b""
        return self.shortcut(x, must_know_keys)

    def encode(self, x: Record) -> list[float]:
        try:
            return [
                nan
                if (value := x.get(name)) is None
                else look_up(value)
                if look_up
                else value
                if type(value) is float and value - value == 0  # finite
                else numeric_value(name, value)
                for name, look_up in self._coders
            ]
        except TypeError:  # an unhashable value: find it, for an error that names its feature
            for name, vocabulary in self._features:
                if vocabulary is not None:
                    vocabulary.code(x.get(name))
            raise

    def encode_and_keep(self, x: Record) -> list[float]:
        """Code a record that will probably be learnt next, and need not then be coded again."""
        self._last = {**x}, (row := self.encode(x))
        return row

    def recall(self, x: Record) -> list[float]:
        last, self._last = self._last, None
        try:
            if last and last[0] == x:
                return last[1]
        except (TypeError, ValueError):  # some values have no plain equality
            pass
        return self.encode(x)
