"""Save the service's current model as a file."""

import argparse

from streamcredal.cli import options
from streamcredal.cli.notices import announce_compiling, notify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="the service's configuration")
    parser.add_argument("out", metavar="OUT", help="the model file to write")


def main(arguments: argparse.Namespace) -> None:
    options.check_outputs([arguments.config], OUT=(arguments.out, ()))
    announce_compiling()
    from streamcredal.service import load_config
    from streamcredal.service.kafka import export

    model = export(load_config(arguments.config))
    model.save(arguments.out)
    notify(f"Saved a model of {model.n_learnt:,} records as {arguments.out}.")
