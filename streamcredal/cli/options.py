"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from streamcredal.errors import InputError


def at_least(least: float, kind: type = int) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        value = kind(text)
        if not least <= value < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return value

    return number


def add_address(parser: argparse.ArgumentParser, port: int, caution: str) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", help=f"default: %(default)s; {caution}")
    add(
        "--port", type=int, choices=range(2**16), metavar="N", default=port, help=f"default: {port}"
    )


def check_outputs(inputs: list[str | None], **outputs: tuple[str | None, tuple[str, ...]]) -> None:
    """Refuse, before any work, an output with a wrong suffix or that would replace another file."""
    taken = {Path("/dev/stdin" if path == "-" else path).resolve() for path in inputs if path}
    for flag, (path, suffixes) in outputs.items():
        if path is None:
            continue
        target = Path(path).resolve()
        named = path if flag.isupper() else f"--{flag} {path}"  # in capitals, it is no flag
        if suffixes and Path(path).suffix.lower() not in suffixes:
            raise InputError(f"{named}: the name must end in {' or '.join(suffixes)}")
        if any(_same_file(target, other) for other in taken):
            raise InputError(f"{named} would overwrite another file of this command")
        if target.is_dir() or not target.parent.is_dir():
            raise InputError(f"{named}: this must be a file in a folder that exists")
        taken.add(target)


def _same_file(one: Path, other: Path) -> bool:
    """Two names may be one file, as where the disk ignores letter case."""
    return one == other or (one.is_file() and other.is_file() and one.samefile(other))
