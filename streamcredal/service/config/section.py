"""What the sections of the configuration have in common."""

from typing import Annotated

import msgspec

Value = str | int | float | bool
Positive = Annotated[int, msgspec.Meta(gt=0)]
Topic = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._-]{1,230}$")]


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass
