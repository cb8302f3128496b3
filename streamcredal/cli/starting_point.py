"""What a file is read into: a new model, a saved one, or that of a service's configuration."""

import argparse

from streamcredal.classifiers.interface import Model
from streamcredal.classifiers.recipes import Recipe, load
from streamcredal.classifiers.warming import warm_kernels
from streamcredal.cli import file_options, model_options
from streamcredal.errors import InputError
from streamcredal.files.tables import Expected, FileOptions, OpenTable
from streamcredal.service import load_config
from streamcredal.service.blueprint import Blueprint


def expected_by(model: Model, complete: bool) -> Expected:
    return Expected(model.rules, model.labels, model.features, complete)


class StartingPoint:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._earlier: Model | None = None
        self.digest: str | None = None  # the configuration's, if there is one
        self._paths: dict[str, str] = {}
        if arguments.config:
            if model_options.given(arguments) or arguments.classifier:
                raise InputError(
                    "with --config, the model's settings come from its [model] section"
                )
            config = load_config(arguments.config)
            config.model.start = arguments.model or config.model.start
            blueprint, self._earlier = Blueprint.starting(config)
            self.digest, self._paths = blueprint.digest, config.records.paths
        elif arguments.model:
            self._earlier = load(arguments.model)
        recipe = (
            Recipe.of(self._earlier)
            if self._earlier
            else Recipe.default_for(model_options.given(arguments))
        )
        self._recipe = recipe.updated(arguments.classifier)

    def file_options(self) -> FileOptions:
        earlier, complete = self._earlier, bool(self._arguments.config)
        options = file_options.file_options(
            self._arguments, expected_by(earlier, complete) if earlier else None
        )
        options.paths = self._paths
        options.while_surveying = lambda: warm_kernels(self._recipe.kind)
        return options

    def model_for(self, table: OpenTable) -> Model:
        """Make the model for a table, or widen the earlier one to its classes and features."""
        earlier = self._earlier
        if earlier and self._arguments.config:
            return earlier.with_settings(reading=table.rules)
        declared = self._recipe.settings.get("nominal_attributes") or {}
        nominal = declared if isinstance(declared, dict) else {name: [] for name in declared}
        recipe = self._recipe.updated(
            None,
            classes=[*(earlier.labels if earlier else ()), *table.classes],
            nominal_attributes=table.nominal | nominal,
            reading=table.rules,
            **model_options.settings_for(self._arguments, table),
        )
        return recipe.build(earlier.state() if earlier else None)
