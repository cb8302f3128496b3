"""A description of a model, which shows itself in a terminal, in `print` and in a notebook."""

import io
from typing import TYPE_CHECKING, Any

import msgspec

from streamcredal.classifiers.description_parts import Summary

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

MIN_COUNT = 5  # the fewest patients whose value is shown; health statistics commonly use five
TOP = 20
TOP_UNASKED = 8  # in a notebook's display of the model itself

_WIDTH = 100
_HTML = '<pre style="white-space:pre;overflow-x:auto;line-height:1.25">{code}</pre>'


class Description(Summary):
    """What a model has learnt. Print it, or leave it as a notebook cell's value."""

    top: int | None  # how many features are laid out; None for every class, feature and band

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.to_builtins(self, enc_hook=str)
        del plain["top"]
        return plain

    def __rich__(self) -> "RenderableType":
        from streamcredal.classifiers import description_layout  # noqa: PLC0415 (slow to import)

        return description_layout.lay_out(self, self.top)

    def __repr__(self) -> str:
        return self._recorded().export_text().rstrip()

    def _repr_html_(self) -> str:
        return self._recorded().export_html(inline_styles=True, code_format=_HTML)

    def _recorded(self) -> "Console":
        from rich.console import Console  # noqa: PLC0415 (slow to import)

        console = Console(file=io.StringIO(), record=True, width=_WIDTH, force_jupyter=False)
        console.print(self)
        return console
