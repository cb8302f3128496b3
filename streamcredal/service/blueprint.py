"""The model that a configuration describes, on top of what it inherits from a starting model."""

import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from streamcredal.classifiers.interface import CountDelta, Model, State
from streamcredal.classifiers.recipes import Recipe, load
from streamcredal.classifiers.settings import check_feature_names
from streamcredal.errors import InputError
from streamcredal.replies import digest_of
from streamcredal.schema.rules import ReadingRules
from streamcredal.service.config import Config

# A group that stored no kind of classifier began when this was the only one.
_FIRST_KIND = "ncc"


class Blueprint:
    """Makes the configured model, and fits what other models have learnt to it.

    Parameters
    ----------
    config
        Its settings come first.
    inherited
        The kind, the settings and the reading rules of the model that the service started from.
        A new service with no starting model has none, and gets the default classifier.
    """

    def __init__(self, config: Config, inherited: Recipe | None = None) -> None:
        self.config = config
        records, given = config.records, config.model.settings
        check_feature_names(given, records.features)
        earlier = inherited or Recipe.default_for(given)
        rules = ReadingRules(**earlier.settings.get("reading", {})).updated(records.rules)
        self.recipe = earlier.updated(
            config.model.classifier,
            **{name: value for name, value in given.items() if name != "window"},
            classes=records.classes,
            nominal_attributes=records.nominal,
            reading=replace(rules, ignore=[n for n in rules.ignore if n not in records.features]),
        )
        # A group stores this, so that its kind lasts.
        self.inherited: Recipe | None = inherited or Recipe(self.recipe.kind)
        model = self.build()
        self.digest = digest_of([records, model.kind, model.settings])

    @classmethod
    def as_known_here(cls, config: Config) -> Self:
        """Inherit from the starting model's file, if it is on this machine."""
        start = config.model.start
        return cls(config, inheritance(load(start)) if start and Path(start).exists() else None)

    @classmethod
    def resuming(cls, config: Config, inherited: Recipe | None, start: str) -> Self:
        """Carry on a group, given what its state says of its starting model.

        Format 1 stored that model's checksum alone, so the rest is read from its file.
        """
        if inherited is None and start == start_checksum(config):
            return cls.as_known_here(config)
        blueprint = cls(config, inherited or Recipe(_FIRST_KIND))
        blueprint.inherited = inherited  # another worker may yet have that file
        return blueprint

    @classmethod
    def starting(cls, config: Config) -> tuple[Self, Model]:
        """Return the blueprint and the first model of a service that has stored nothing."""
        if config.model.start is None:
            blueprint = cls(config)
            return blueprint, blueprint.build()
        start = load(config.model.start)
        try:
            if start.settings.get("window") and "window" not in config.model.settings:
                raise InputError(
                    "it has a window, which the service cannot keep; to go on from its counts "
                    'without one, set window = "none" under [model]'
                )
            blueprint = cls(config, inheritance(start))
            return blueprint, blueprint.build(start.state())
        except InputError as error:
            raise InputError(
                f"{config.model.start} does not fit the configuration: {error}"
            ) from None

    def build(self, state: State | None = None) -> Model:
        """Make the model, holding `state` if given; or say why that does not fit."""
        model = self.recipe.build(state and state.without(self._retired(state.features)))
        model.reserve(self.config.records.numeric)
        return model

    def apply(self, delta: CountDelta, model: Model) -> None:
        model.apply(delta.without(self._retired(delta.features)))

    def _retired(self, learnt: Mapping[Hashable, Any]) -> list[str]:
        """Return the features that are no longer wanted, or raise if another's kind has changed."""
        records = self.config.records
        for name, values in learnt.items():
            kind = "numeric" if values is None else "nominal"
            if name not in records.retired and name not in getattr(records, kind):
                raise InputError(
                    f"feature {name!r} was learnt as {kind}, but is not listed so under [records]; "
                    "list it again, or name it in `retired` to drop its counts"
                )
        return records.retired


def inheritance(start: Model) -> Recipe:
    """Return what a service keeps of its starting model besides the counts."""
    recipe = Recipe.of(start)
    for name in ("classes", "nominal_attributes", "window"):
        recipe.settings.pop(name, None)
    recipe.settings["reading"] = start.rules.to_dict()
    return recipe


def likely_recipes(config: Config) -> list[Recipe]:
    """Return the classifiers to compile for, before the stored state has told which is used."""
    recipe = Blueprint.as_known_here(config).recipe
    if config.model.classifier or start_checksum(config):
        return [recipe]
    return [recipe.updated(kind) for kind in ("calibrated", _FIRST_KIND)]


def start_checksum(config: Config) -> str | None:
    """Identify the starting model. None means that its file is not on this machine."""
    if config.model.start is None or not Path(config.model.start).exists():
        return None
    return checksum(config.model.start)


def checksum(model_path: str) -> str:
    return hashlib.sha256(Path(model_path).read_bytes()).hexdigest()
