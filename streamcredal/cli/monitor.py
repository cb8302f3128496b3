"""Serve a live page and Prometheus metrics of the service's answers."""

import argparse
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from streamcredal.cli import options
from streamcredal.cli.notices import log_to_standard_error, notify
from streamcredal.errors import InputError

if TYPE_CHECKING:
    from streamcredal.monitor.live import Live


def add_address(parser: argparse.ArgumentParser) -> None:
    options.add_address(parser, 8050, "there is no login")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", nargs="?", help="the service's configuration")
    add("--file", metavar="JSONL", help="follow a file of predictions instead of the topic")
    add_address(parser)
    add(
        "--window",
        type=options.at_least(1),
        default=500,
        metavar="N",
        help="answers that count as recent (default: %(default)s)",
    )
    add(
        "--stall",
        type=options.at_least(0.1, float),
        default=60,
        metavar="SECONDS",
        help="silence that counts as a stall (default: %(default)s)",
    )


def main(arguments: argparse.Namespace) -> None:
    if not (arguments.config or arguments.file):
        raise InputError("name the service's configuration, or a file of predictions with --file")
    if arguments.file and arguments.file.lower().endswith(".csv"):
        raise InputError("--file follows JSON Lines; write the predictions as .jsonl")
    from streamcredal.monitor.file_feed import follow_file
    from streamcredal.monitor.live import Live

    if arguments.file:
        live = Live(Path(arguments.file).name, arguments.window, arguments.stall)
        serve_page(live, arguments, lambda stop: follow_file(live, arguments.file, stop))
    else:
        from streamcredal.monitor.kafka_feed import follow_kafka
        from streamcredal.service import load_config

        config = load_config(arguments.config)
        live = Live(config.kafka.group, arguments.window, arguments.stall)
        serve_page(live, arguments, lambda stop: follow_kafka(live, config, stop))


def serve_page(
    live: "Live", arguments: argparse.Namespace, feed: Callable[[threading.Event], None]
) -> None:
    """Serve the page while `feed` runs, until SIGTERM or Ctrl-C."""
    from streamcredal.monitor.server import routes
    from streamcredal.service.web import serving

    log_to_standard_error()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        serving(routes(live), arguments.host, arguments.port) as address,
    ):
        notify(f"The page is at {address}; Ctrl-C stops it.")
        feed(threading.Event())
