"""The command line: a module for each command, which only parses and prints."""

import argparse
import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from streamcredal import __version__
from streamcredal.cli.notices import notify
from streamcredal.errors import StreamcredalError

COMMANDS = (
    "demo",
    "run",
    "predict",
    "describe",
    "study",
    "init",
    "serve",
    "replay",
    "monitor",
    "api",
    "export",
    "resend",
    "compile",
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="streamcredal",
        description="Classify a stream into the set of classes that the data cannot rule out.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(command=module.main)
    return parser


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    notify(f"Warning: {message}")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or its idle threads spin as numpy loads
    gc.set_threshold(100_000)  # or a fifth of the start-up goes on scanning new modules
    atexit.register(gc.freeze)  # and as much again on a last collection
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            arguments.command(arguments)
            sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except StreamcredalError as error:
        notify(f"streamcredal: {error}")
        return 1
    except OSError as error:
        notify(
            f"streamcredal: {error.filename}: {error.strerror}"
            if error.filename
            else f"streamcredal: {error}"
        )
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
