"""The `[records]` section."""

from collections import Counter

from streamcredal.schema.rules import ReadingRules
from streamcredal.service.config.section import Section, Value

RETRACT = "retract"  # the field that makes a message a retraction


class RecordFields(Section):
    target: str
    classes: list[Value]
    id: str = "id"
    numeric: list[str] = []
    nominal: dict[str, list[Value]] = {}
    missing: list[str | int | float] = []
    ignore_case: list[str] = []
    keep_case: list[str] = []
    retired: list[str] = []

    @property
    def features(self) -> dict[str, list[Value] | None]:
        """Each feature's declared values, or None if it is numeric."""
        return {**dict.fromkeys(self.numeric), **self.nominal}

    @property
    def rules(self) -> ReadingRules:
        return ReadingRules(
            self.target, self.id, self.missing, self.retired, self.ignore_case, self.keep_case
        )

    def __post_init__(self) -> None:
        names = [RETRACT, self.id, self.target, *self.numeric, *self.nominal, *self.retired]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"{repeated[0]!r} has two roles")
        if not self.features:
            raise ValueError("no numeric or nominal feature is listed")
