"""Save the service's current model as a file."""

import argparse

from streamcredal.cli import options
from streamcredal.cli.notices import notify, shorten_start_up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="the service's configuration")
    parser.add_argument("out", metavar="OUT", help="the model file to write")
    parser.add_argument(
        "--cases",
        action="store_true",
        help="also write OUT.cases, with the stored cases and their ids, for a new group",
    )


def main(arguments: argparse.Namespace) -> None:
    options.check_outputs([arguments.config], OUT=(arguments.out, ()))
    shorten_start_up()
    from streamcredal.service import load_config
    from streamcredal.service.handover import cases_path
    from streamcredal.service.kafka.exporting import export_with_cases

    model, cases, stored = export_with_cases(load_config(arguments.config), arguments.cases)
    model.save(arguments.out)
    notify(f"Saved a model of {model.n_learnt:,} records as {arguments.out}.")
    if cases is not None:
        cases.save(arguments.out)
        notify(
            f"Saved {stored:,} stored cases and the remembered ids as {cases_path(arguments.out)}. "
            "It holds patient data. A new group reads it from beside its starting model."
        )
    elif stored:
        notify(f"To carry the {stored:,} stored cases over to a new group, add --cases.")
