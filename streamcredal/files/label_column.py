"""Finding a file's classes, and each row's label among them."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from streamcredal.errors import MAX_CLASSES, InputError, LimitError
from streamcredal.files.notation import Notation
from streamcredal.files.raw_columns import cell_error, distinct_cells, rows_by_value
from streamcredal.schema.columns import Factors
from streamcredal.schema.labels import NEW_CLASS, NO_LABEL, Labels, label_key
from streamcredal.schema.values import without_case, without_point


class LabelColumn:
    """The target's column.

    Parameters
    ----------
    known
        The classes of a saved model or a configuration.
    declared
        The labels that the file allows, if it lists them. Those that occur become classes.
    """

    def __init__(
        self, name: str, notation: Notation, known: Collection[Any], declared: Collection[Any]
    ) -> None:
        self.name, self._notation, self._rules = name, notation, notation.rules
        # Every class is found before a row is learnt, so the classes count as declared.
        self._labels = Labels(known, declared=True, rules=self._rules)
        self._declared = Labels(declared, declared=True, rules=self._rules)
        self._rows: Counter[Any] = Counter()

    @property
    def classes(self) -> list[Any]:
        return sorted(self._labels.classes, key=lambda label: (str(type(label)), label))

    def survey(self, column: Any, before: int) -> None:
        """Count a chunk's labels."""
        cells = distinct_cells(self.name, column)
        for label, count in zip(self._written(cells, before), rows_by_value(cells), strict=True):
            if label in self._declared.codes or self._labels.code(label) != NO_LABEL:
                self._rows[label] += count
        if len({label_key(label) for label in self._rows}) > MAX_CLASSES:
            raise self._too_many()

    def settle_classes(self) -> None:
        """Make classes of the labels counted. Each is spelt as most of its rows spell it."""
        labels, known = self._labels, len(self._labels.classes)
        declared_alike = Counter(map(label_key, self._declared.classes))
        for label, _ in self._rows.most_common():
            if labels.code(label) < 0 or declared_alike[label_key(label)] > 1:
                labels.extend([label])
        if len(labels.classes) > MAX_CLASSES:
            raise self._too_many()
        if self._declared.classes or self._rules.target in self._rules.keep_case:
            return
        firsts: dict[str, Any] = {}
        for code, label in enumerate(labels.classes):
            first = firsts.setdefault(without_case(str(label_key(label))), label)
            if code >= known and label_key(first) != label_key(label):
                raise InputError(
                    f"column {self.name!r} has both {first!r} and {label!r}; spell them alike "
                    f"if they are one class, or use --keep-case {self.name!r} if two"
                )

    def notices(self) -> Iterator[str]:
        labels = self._labels
        merged = [
            f"{label!r} as {spelt!r}"
            for label in self._rows
            for spelt in [labels.classes[labels.code(label)]]
            if label_key(label, keep_case=True) != label_key(spelt, keep_case=True)
        ]
        if merged and self._rules.target not in self._rules.ignore_case:
            yield (
                f"Labels that differ only in letter case are one class: {', '.join(merged[:10])}. "
                f"If they are distinct, use --keep-case {self.name!r}."
            )
        if unused := [label for label in self._declared.classes if labels.code(label) < 0]:
            listed = ", ".join(map(repr, unused[:10]))
            yield f"Declared, but in no row, and so not among the classes: {listed}."

    def clean(self, column: Any, before: int) -> Factors:
        cells = distinct_cells(self.name, column)
        written = cells._replace(values=self._written(cells, before))
        return Factors(self._matched(written, self._labels, before), cells.indices)

    def _written(self, cells: Factors, before: int) -> list[Any]:
        """Return the labels as the file declares them, and with 1,0 as the whole number."""
        if self._declared.classes:
            return self._matched(cells, self._declared, before)
        return [self._without_decimal_comma(cell) for cell in cells.values]

    def _without_decimal_comma(self, cell: Any) -> Any:
        pointed = self._notation.with_point(cell)
        if pointed is cell or cell in self._labels.codes or without_point(pointed) == pointed:
            return cell
        return pointed

    def _matched(self, cells: Factors, labels: Labels, before: int) -> list[Any]:
        codes = [labels.code(cell) for cell in cells.values]
        if NEW_CLASS in codes:
            problem = f"is not one of the classes: {', '.join(map(repr, labels.classes[:20]))}"
            raise cell_error(self.name, cells, codes.index(NEW_CLASS), before, problem)
        return [None if code == NO_LABEL else labels.classes[code] for code in codes]

    def _too_many(self) -> LimitError:
        return LimitError(f"column {self.name!r} has more than {MAX_CLASSES:,} classes, the limit")
