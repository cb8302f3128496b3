"""Which of a file's columns is the target, which the id, and which are features."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from streamcredal.errors import InputError
from streamcredal.files import headers
from streamcredal.files.options import FileOptions
from streamcredal.schema.rules import ReadingRules


class Roles:
    """Matches the names in a user's options and a model's rules to a file's columns.

    A *column* is named as in the file. Its *name* is what the model calls it, which may differ
    in letter case or spaces. `target` and `id` are columns, and `rules` holds names.
    """

    def __init__(self, header: list[str], options: FileOptions) -> None:
        self._header, self._options = header, options
        given, expected = options.rules, options.expected
        self._in_header = set(header)
        self._names = self._match_known_names()
        # With known classes there may be nothing to learn, only to classify.
        optional = bool(expected.classes) or options.scoring
        self.target = self._find(options.target, "--target", optional)
        if self.target is None and not options.scoring:
            options.notify(f"There is no column {options.target!r}, so no row has a label.")
        self.insisted = set(self.names(options.features, "--feature"))
        saved = replace(
            expected.rules,
            id=None if expected.rules.id in self.insisted else expected.rules.id,
            ignore=[name for name in expected.rules.ignore if name not in self.insisted],
        )
        self.id = self._find(given.id, "--id") if given.id else None
        if self.id is None and saved.id:
            self.id = self._find(saved.id, "--id", optional=True)
        if self.id == self.target:
            self.id = None
        typed = ReadingRules(
            self.target and self.name_of(self.target),
            self.id and self.name_of(self.id),
            given.missing,
            list(self.names(given.ignore, "--ignore")),
            list(self.names(given.ignore_case, "--ignore-case")),
            list(self.names(given.keep_case, "--keep-case")),
        )
        if "all" not in options.features and (both := self.insisted & typed.not_features):
            raise InputError(f"--feature {both.pop()!r} is also the target, the id or ignored")
        self.rules = saved.updated(typed)
        usual_id = headers.find_column("id", header)
        if self.id is None and usual_id and self.may_be_an_id(usual_id):
            self.set_aside(usual_id)
            options.notify(f"Column {usual_id!r} is taken as the id, not as a feature.")
        elif self.id is None and usual_id and self.name_of(usual_id) in self.rules.ignore:
            self.id = usual_id
        self._check_repeats()

    def _match_known_names(self) -> dict[str, Any]:
        expected = self._options.expected
        rules = expected.rules
        known = [*expected.features, rules.target, rules.id, *rules.ignore]
        known += [*rules.ignore_case, *rules.keep_case]
        by_text = {str(name): name for name in known if name is not None}
        alike: dict[str, list[str]] = {}
        for column in self._in_header:
            alike.setdefault(headers.loosely(column), []).append(column)
        names = dict(by_text)
        for text, name in by_text.items():
            if found := headers.find_column(text, alike.get(headers.loosely(text), [])):
                names.setdefault(found, name)
        return names

    def _check_repeats(self) -> None:
        for column, count in Counter(self._header).items():
            if count > 1 and column in (self.target, self.id) and not self._options.scoring:
                raise headers.repeated_name(column)
            if count > 1 and self.is_feature(column):
                remedy = "; rename them"
                if not self._options.scoring:
                    remedy += f", or leave them all out with --ignore {column!r}"
                raise headers.repeated_name(column, remedy)

    def name_of(self, column: str) -> Any:
        if column not in self._names and column not in self._in_header:  # a JSON key met late
            known = headers.find_column(column, self._names.keys() - self._in_header)
            self._names[column] = self._names[known] if known else column
        return self._names.get(column, column)

    def is_feature(self, column: str) -> bool:
        name, expected = self.name_of(column), self._options.expected
        if name in self.rules.not_features:
            return False
        return name in expected.features or not expected.complete

    def may_be_an_id(self, column: str) -> bool:
        """Say whether a column is a feature only because nobody has said what it is."""
        name = self.name_of(column)
        settled = name in self.insisted or name in self._options.expected.features
        return self.is_feature(column) and not settled

    def set_aside(self, column: str) -> None:
        """Take a column for the id or, if there is one already, ignore it."""
        name = self.name_of(column)
        if self.id is None and self.rules.id is None:
            self.rules = self.rules.updated(ReadingRules(id=name))
        else:
            self.rules = self.rules.updated(ReadingRules(ignore=[name]))
        self.id = self.id or column

    def set_patients_aside(self, column: str) -> None:
        """Ignore patients' ids that repeat, and so name no row; but a study groups by them."""
        name = self.name_of(column)
        if self._options.groups_by_patient:
            self.id, self.rules = column, self.rules.updated(ReadingRules(id=name))
        else:
            self.rules = self.rules.updated(ReadingRules(ignore=[name]))
        self._options.notify(
            f"Column {column!r} identifies the patients, so it is not learnt. "
            f"If it is a measurement, use --feature {column!r}."
        )

    def keep_case(self, names: list[Any]) -> None:
        self.rules = self.rules.updated(ReadingRules(keep_case=names))

    def names(self, wanted: Iterable[str], flag: str) -> Iterator[Any]:
        """Give the names of the columns that an option lists, one by one, with commas or as all."""
        for text in wanted:
            if headers.find_column(text, self._header):
                columns = [self._find(text, flag)]
            elif text == "all":
                columns = list(self._header)
            else:
                columns = [self._find(part, flag) for part in text.split(",")]
            yield from (self.name_of(column) for column in columns if column)

    def _find(self, wanted: str, flag: str, optional: bool = False) -> str | None:
        found = headers.find_column(wanted, self._header)
        if found is None and not optional:
            near = difflib.get_close_matches(wanted, self._header, 3) or self._header
            listed = ", ".join(f"{column!r:.40}" for column in near[:40])
            raise InputError(f"{flag} {wanted!r} is not a column; the file has {listed}")
        return found
