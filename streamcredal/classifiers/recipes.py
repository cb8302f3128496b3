"""Making a model from its kind and its settings, as typed by a user or as found in a file."""

import inspect
import os
from collections.abc import Callable, Collection
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import msgspec

from streamcredal.classifiers import checks, model_file
from streamcredal.classifiers.base import CountingClassifier
from streamcredal.classifiers.interface import Model, State
from streamcredal.classifiers.settings import KINDS
from streamcredal.errors import InputError


def class_of(kind: str) -> Callable[..., CountingClassifier]:
    module, class_name, _ = KINDS[checks.choice(*KINDS)("classifier", kind)]
    found: type[CountingClassifier] = getattr(import_module(f"{__package__}.{module}"), class_name)
    return found


def defaults_of(kind: str) -> dict[str, Any]:
    """Return each setting that a kind of classifier has, with its default."""
    return {name: p.default for name, p in inspect.signature(class_of(kind)).parameters.items()}


class Recipe(msgspec.Struct):
    """A kind of classifier, and those of its settings that have been chosen."""

    kind: str
    settings: dict[str, Any] = {}

    @classmethod
    def of(cls, model: Model) -> Self:
        defaults = defaults_of(model.kind)
        return cls(model.kind, {k: v for k, v in model.settings.items() if v != defaults[k]})

    @classmethod
    def default_for(cls, settings: Collection[str]) -> Self:
        """Return the calibrated classifier or, if it lacks one of these settings, the NCC."""
        return cls("calibrated" if defaults_of("calibrated").keys() >= set(settings) else "ncc")

    def updated(self, kind: str | None, **given: Any) -> Self:
        """Keep all that is not given again. Another kind keeps the settings that it has too."""
        kind = kind or self.kind
        defaults = defaults_of(kind)
        if unknown := [name for name in given if name not in defaults]:
            raise InputError(f"the classifier {kind!r} has no setting {unknown[0]}")
        kept = {name: value for name, value in self.settings.items() if name in defaults}
        return type(self)(kind, kept | given)

    def build(self, state: State | None = None) -> Model:
        """Make the model, holding `state` if given; or say why that does not fit."""
        model = class_of(self.kind)(**self.settings)
        if state is not None:
            model.restore(state)
        return model


def load(path: str | os.PathLike[str]) -> CountingClassifier:
    """Open a file written by a model's `save`. A truncated or altered one is refused."""
    try:
        return from_bytes(Path(path).read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def from_bytes(data: bytes) -> CountingClassifier:
    stored = model_file.decode(data)
    kind = next((name for name in KINDS if KINDS[name].stored_as == stored.kind), None)
    if kind is None or stored.settings.keys() - defaults_of(kind).keys():
        raise InputError("the model file has a classifier or a setting unknown here")
    model = class_of(kind)(**stored.settings)
    model.restore(stored.state)
    model.waive_debt()
    return model
