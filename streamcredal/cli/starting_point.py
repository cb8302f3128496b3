"""What a file is read into: a new model, a saved one, or that of a service's configuration."""

import argparse
from typing import TYPE_CHECKING

from streamcredal.cli import file_options, model_options
from streamcredal.cli.notices import shorten_start_up
from streamcredal.errors import InputError
from streamcredal.files.tables import Expected, FileOptions, OpenTable

# A new model is not needed until the file is open, so numba is imported as the labels are surveyed.
if TYPE_CHECKING:
    from streamcredal.classifiers.interface import Model
    from streamcredal.classifiers.recipes import Recipe


def expected_by(model: "Model", complete: bool) -> Expected:
    return Expected(model.rules, model.labels, model.features, complete)


class StartingPoint:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._earlier: Model | None = None
        self.digest: str | None = None  # the configuration's, if there is one
        self._paths: dict[str, str] = {}
        if arguments.config:
            self._start_from_config()
        elif arguments.model:
            shorten_start_up()
            from streamcredal.classifiers.recipes import load

            self._earlier = load(arguments.model)

    def _start_from_config(self) -> None:
        arguments = self._arguments
        if model_options.given(arguments) or arguments.classifier:
            raise InputError("with --config, the model's settings come from its [model] section")
        shorten_start_up()
        from streamcredal.service import load_config
        from streamcredal.service.blueprint import Blueprint

        config = load_config(arguments.config)
        config.model.start = arguments.model or config.model.start
        blueprint, self._earlier = Blueprint.starting(config)
        self.digest, self._paths = blueprint.digest, config.records.paths

    def _recipe(self) -> "Recipe":
        shorten_start_up()
        from streamcredal.classifiers.recipes import Recipe

        earlier, given = self._earlier, model_options.given(self._arguments)
        recipe = Recipe.of(earlier) if earlier else Recipe.default_for(given)
        return recipe.updated(self._arguments.classifier)

    def _load_kernels(self) -> None:
        kind = self._recipe().kind
        from streamcredal.classifiers.warming import warm_kernels

        warm_kernels(kind)

    def file_options(self) -> FileOptions:
        earlier, complete = self._earlier, bool(self._arguments.config)
        options = file_options.file_options(
            self._arguments, expected_by(earlier, complete) if earlier else None
        )
        options.paths, options.if_large = self._paths, self._load_kernels
        return options

    def model_for(self, table: OpenTable) -> "Model":
        """Make the model for a table, or widen the earlier one to its classes and features."""
        earlier = self._earlier
        if earlier and self._arguments.config:
            return earlier.with_settings(reading=table.rules)
        recipe = self._recipe()
        declared = recipe.settings.get("nominal_attributes") or {}
        nominal = declared if isinstance(declared, dict) else {name: [] for name in declared}
        recipe = recipe.updated(
            None,
            classes=[*(earlier.labels if earlier else ()), *table.classes],
            nominal_attributes=table.nominal | nominal,
            reading=table.rules,
            **model_options.settings_for(self._arguments, table),
        )
        return recipe.build(earlier.state() if earlier else None)
