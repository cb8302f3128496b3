"""The `[records]` section."""

from collections import Counter

from streamcredal.schema.rules import ReadingRules
from streamcredal.service.config.section import Value
from streamcredal.service.config.shape import Shape

RETRACT = "retract"  # the field that makes a message a retraction


class RecordFields(Shape):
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

    @property
    def names(self) -> list[str]:
        """All the fields that a message may have."""
        return [self.id, self.target, *self.numeric, *self.nominal, *self.retired, RETRACT]

    def __repr__(self) -> str:
        """Replies carry a hash of this, so it has no password and no function's address."""
        names = [name for name in self.__struct_fields__ if name not in Shape.__struct_fields__]
        names += ["paths"] if self.paths else []
        return f"RecordFields({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def __post_init__(self) -> None:
        super().__post_init__()
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"{repeated[0]!r} has two roles")
        if not self.features:
            raise ValueError("no numeric or nominal feature is listed")
