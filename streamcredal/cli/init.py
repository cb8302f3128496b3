"""Print a service configuration inferred from a sample file."""

import argparse

from streamcredal.cli import file_options, model_options
from streamcredal.cli.notices import notify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_options.add_arguments(parser)
    model_options.add_arguments(parser)


def main(arguments: argparse.Namespace) -> None:
    from streamcredal.classifiers.recipes import Recipe
    from streamcredal.files.tables import open_table
    from streamcredal.service.config_text import config_text

    options = file_options.file_options(arguments)
    options.find_paths = True
    with open_table(arguments.file, options) as table:
        for _ in table.chunks():
            pass
        settings = model_options.settings_for(arguments, table)
    if table.empty:
        notify(
            f"Left out, as the sample has no value in them: {', '.join(map(repr, table.empty))}."
        )
    print(
        config_text(table, Recipe.default_for(settings).updated(arguments.classifier, **settings))
    )
