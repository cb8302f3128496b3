"""Settings that take effect however they are changed: by assignment, `mutate` or `clone`."""

from collections.abc import Mapping
from typing import Any, Self

from river import base

from streamcredal.classifiers import settings
from streamcredal.classifiers.settings import KINDS
from streamcredal.errors import InputError


class Configurable(base.Classifier):
    """A river classifier whose attributes are its checked settings, and always the ones in use."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        """Take a subclass's `locals()`, so that its signature alone lists its settings."""
        given = {name: arguments[name] for name in arguments if name not in ("self", "__class__")}
        self.__dict__.update(settings.checked(given))

    @property
    def kind(self) -> str:
        names = [ancestor.__name__ for ancestor in type(self).__mro__]
        return next(key for key, kind in KINDS.items() if kind.class_name in names)

    @property
    def settings(self) -> dict[str, Any]:
        return self._get_params()

    def with_settings(self, **changes: Any) -> Self:
        """Return a model with the same counts and cuts, under other constructor settings."""
        if unknown := changes.keys() - self.settings.keys():
            raise InputError(f"a {type(self).__name__} has no setting {unknown.pop()}")
        model = type(self)(**self.settings | changes)
        model._take_learning(self)
        return model

    def _take_learning(self, other: Self) -> None:
        raise NotImplementedError

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        if include_attributes:
            return self.with_settings(**(new_params or {}))
        return super().clone(new_params)

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(self.settings)

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """Change settings in place, keeping the counts; or raise and change none of them."""
        self.__dict__.update(self.with_settings(**new_attrs).__dict__)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in settings.SETTINGS:
            self.mutate({name: value})
        else:
            super().__setattr__(name, value)
