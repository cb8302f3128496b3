"""Show what a saved model has learnt: its classes, features, bands and settings."""

import argparse
import json
from typing import Any

from streamcredal.cli import options
from streamcredal.cli.notices import shorten_start_up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file")
    count: dict[str, Any] = {
        "type": options.at_least(1),
        "metavar": "N",
        "default": argparse.SUPPRESS,
    }
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--top", help="show the N strongest features; default: 20", **count)
    length.add_argument("--all", action="store_true", help="show every class, feature and band")
    length.add_argument("--json", action="store_true", help="print it all as one JSON object")
    parser.add_argument(
        "--min-count", help="withhold values that fewer than N patients had; default: 5", **count
    )


def main(arguments: argparse.Namespace) -> None:
    shorten_start_up()
    from rich.console import Console

    from streamcredal import load

    given = {name: value for name, value in vars(arguments).items() if name in ("top", "min_count")}
    if arguments.all:
        given["top"] = None
    description = load(arguments.model).describe(**given)
    if arguments.json:
        print(json.dumps(description.to_dict()))
    else:
        Console().print(description)
