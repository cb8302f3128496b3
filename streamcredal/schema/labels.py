"""The classes of a model or a table, and which of them a label means."""

from collections.abc import Hashable, Iterable
from typing import Any

from streamcredal.errors import MAX_CLASSES, InputError, LimitError
from streamcredal.schema.rules import NO_RULES, ReadingRules
from streamcredal.schema.values import is_missing, nominal_value, plain

NO_LABEL = -1  # the code of a label that is missing
NEW_CLASS = -2  # and of one that is none of the classes


def label_key(label: Any, keep_case: bool = False) -> Hashable:
    """Return what labels have in common if they are one class: 1, 1.0 and "1.0" are.

    >>> label_key("AD") == label_key("ad"), label_key("AD", True) == label_key("ad", True)
    (True, False)
    """
    try:
        text = nominal_value("the label", label)
    except InputError:  # in Python a class may be any hashable object, such as a tuple
        return label  # type: ignore[no-any-return]
    return text if keep_case else text.casefold()


class Labels:
    """Finds the class that a label means.

    A class is taken as written, even if it is spelt like a missing mark or like another class.
    Any other spelling is matched to the only class that it fits.

    Parameters
    ----------
    classes
        Those known so far.
    declared
        Whether they are all that there may be. Only then is a label that differs from a class
        in letter case taken for that class, rather than for a new one.
    rules
        The further missing marks, and whether the target's letter case matters.

    Examples
    --------
    >>> labels = Labels(["AA", "Aa", "NA", 1], declared=True)
    >>> [labels.code(label) for label in ("Aa", "NA", "1.0", "?", "aA")]
    [1, 2, 3, -1, -2]
    """

    def __init__(
        self, classes: Iterable[Any] = (), declared: bool = False, rules: ReadingRules = NO_RULES
    ) -> None:
        self.declared, self.rules = declared, rules
        self.classes: list[Any] = []
        self.codes: dict[Any, int] = {}
        self._by_spelling: dict[Hashable, int] = {}
        self._by_any_case: dict[Hashable, int] = {}
        self.extend(classes)

    def extend(self, classes: Iterable[Any]) -> None:
        for label in map(plain, classes):
            if label in self.codes:
                continue
            self.codes[label] = code = len(self.classes)
            self.classes.append(label)
            self._by_spelling.setdefault(label_key(label, keep_case=True), code)
            ambiguous = label_key(label) in self._by_any_case
            self._by_any_case[label_key(label)] = NEW_CLASS if ambiguous else code

    def code(self, label: Any) -> int:
        """Return the position of a label's class, `NO_LABEL` or `NEW_CLASS`."""
        try:
            if label in self.codes:
                return self.codes[label]
        except TypeError:
            raise InputError(
                f"a label cannot be a {type(label).__name__}", "unknown_class"
            ) from None
        if label is None:
            return NO_LABEL
        spelt = self._by_spelling.get(label_key(label, keep_case=True))
        if spelt is not None:
            return spelt
        if is_missing(label) or self.rules.marks_missing(label):
            return NO_LABEL
        if not self.declared or self.rules.target in self.rules.keep_case:
            return NEW_CLASS
        return self._by_any_case.get(label_key(label), NEW_CLASS)

    def new_classes(self, labels: Iterable[Any]) -> list[Any]:
        """Return the classes that learning these labels in turn would add, without adding them."""
        new = Labels(rules=self.rules)
        for label in labels:
            if self.code(label) == NEW_CLASS and new.code(label) == NEW_CLASS:
                if self.declared:
                    raise undeclared_class(label)
                new.extend([label])
                self.check_size(len(new.classes))
        return new.classes

    def check_size(self, more: int) -> None:
        if len(self.classes) + more > MAX_CLASSES:
            raise LimitError(f"there are more than {MAX_CLASSES:,} classes, the limit")


def undeclared_class(label: Any) -> InputError:
    return InputError(
        f"the label {plain(label)!r} is not one of the declared classes", "unknown_class"
    )
