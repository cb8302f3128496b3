"""Classify the records of a Kafka topic, or JSON Lines from standard input."""

import argparse
import sys

from streamcredal.cli.notices import log_to_standard_error, shorten_start_up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a TOML file, as printed by init")
    parser.add_argument(
        "--stdio",
        action="store_true",
        help="JSON Lines in and out, with no broker and no stored state",
    )


def main(arguments: argparse.Namespace) -> None:
    shorten_start_up()
    log_to_standard_error()
    from streamcredal.service import load_config

    config = load_config(arguments.config)
    if arguments.stdio:
        from streamcredal.service.processor import relax_garbage_collector
        from streamcredal.service.stdio import serve_stdio

        relax_garbage_collector()
        serve_stdio(config, sys.stdin.buffer, sys.stdout.buffer)  # type: ignore[arg-type]
    else:
        from streamcredal.service.kafka import serve

        serve(config)
