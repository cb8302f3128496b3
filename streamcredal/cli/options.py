"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamcredal.cli.notices import notify
from streamcredal.errors import InputError

if TYPE_CHECKING:
    from streamcredal.files.tables import Reading, Table
    from streamcredal.service import Config

MODEL_SETTINGS = ("s", "warm_up", "max_features", "criterion")


def at_least(least: float, kind: type = int) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        value = kind(text)
        if not least <= value < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return value

    return number


def add_file(parser: argparse.ArgumentParser, columns: bool = True) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV, ARFF, JSON Lines, Parquet or .xlsx; .gz too; - reads a pipe",
    )
    group = parser.add_argument_group("reading the file (options with COL or TEXT may be repeated)")
    many: dict[str, Any] = {"action": "append", "default": [], "metavar": "COL"}
    texts: dict[str, Any] = {**many, "metavar": "TEXT"}
    if columns:
        group.add_argument("--target", metavar="COL", help="the column of labels")
        group.add_argument("--id", metavar="COL", help="the column of ids (default: one named id)")
        group.add_argument("--ignore", **many, help="a column to leave out")
        group.add_argument(
            "--nominal", **many, help="a column of codes rather than numbers, or all"
        )
    group.add_argument("--missing", **texts, help="a further spelling of missing")
    group.add_argument("--ignore-case", **many, help="values that differ in letter case are one")
    group.add_argument("--keep-case", **many, help="values that differ in letter case are distinct")
    group.add_argument(
        "--decimal", choices=".,", metavar="MARK", help="the decimal mark, if it is unclear"
    )
    group.add_argument("--encoding", default="utf-8", help="of a text file (default: utf-8)")


def reading(arguments: argparse.Namespace, config: "Config | None" = None) -> "Reading":
    from streamcredal.files.tables import Reading

    given = vars(arguments)
    names = (
        "id",
        "ignore",
        "nominal",
        "missing",
        "ignore_case",
        "keep_case",
        "decimal",
        "encoding",
    )
    how = Reading(
        given.get("target") or "", notify=notify, **{n: given[n] for n in names if n in given}
    )
    if config is not None:
        records = config.records
        if how.nominal:
            raise InputError("--nominal cannot be used with --config, which lists the features")
        how.target, how.id = how.target or records.target, how.id or records.id
        how.classes, how.known, how.only_known = records.classes, records.features, True
        how.missing = [*how.missing, *records.missing]
    if not how.target:
        raise InputError("name the column of labels with --target")
    return how


def add_model(parser: argparse.ArgumentParser, warm_up: int = 100) -> None:
    add = parser.add_argument_group("the model's settings").add_argument
    add("--s", "-s", type=float, help="the weight of prior ignorance (default: 1)")
    add(
        "--warm-up",
        type=at_least(0),
        metavar="N",
        help=f"median cuts until N records a class (default: {warm_up})",
    )
    add("--max-features", type=at_least(1), metavar="N", help="use only the N most informative")
    add("--criterion", choices=["credal", "interval"], help="of dominance (default: credal)")


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    given = vars(arguments)
    return {name: given[name] for name in MODEL_SETTINGS if given[name] is not None}


def model_settings(arguments: argparse.Namespace, table: "Table") -> dict[str, Any]:
    """Return the settings that were given, with names as the table spells them."""
    return given_settings(arguments)


def check_outputs(inputs: list[str | None], **outputs: tuple[str | None, tuple[str, ...]]) -> None:
    """Refuse, before any work, an output with a wrong suffix or that would replace another file."""
    taken = {Path(path).resolve() for path in inputs if path}
    for flag, (path, suffixes) in outputs.items():
        if path is None:
            continue
        target = Path(path).resolve()
        if suffixes and Path(path).suffix.lower() not in suffixes:
            raise InputError(f"--{flag} {path}: the name must end in {' or '.join(suffixes)}")
        if target in taken:
            raise InputError(f"--{flag} {path} would overwrite another file of this command")
        if target.is_dir() or not target.parent.is_dir():
            raise InputError(f"--{flag} {path}: this must be a file in a folder that exists")
        taken.add(target)
