"""Options that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamcredal.errors import InputError

if TYPE_CHECKING:
    from streamcredal.files.tables import OpenTable

MODEL_SETTINGS = (
    "s",
    "warm_up",
    "max_features",
    "criterion",
    "alpha",
    "missing_at_random",
    "worst_case_missing",
    "costs",
    "coverage",
    "window",
)


def at_least(least: float, kind: type = int) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        value = kind(text)
        if not least <= value < math.inf:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return value

    return number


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

    add("--alpha", type=float, help="fixed prior weight; 1 shrinks the sets of rare classes")
    policy: dict[str, Any] = {"action": "append", "nargs": "?", "const": "all", "metavar": "COL"}
    add("--missing-at-random", **policy, help="its gaps say nothing; with no COL, every column's")
    add(
        "--worst-case-missing",
        **policy,
        help="when missing, it counts as its least favourable value",
    )
    add(
        "--costs",
        "--cost",
        action="append",
        type=_cost,
        metavar="CLASS=N",
        help="how much worse it is to miss a class",
    )
    add("--coverage", type=float, metavar="SHARE", help="of sets that must hold the true class")
    add("--window", type=at_least(1), metavar="N", help="keep only the last N records")


def _cost(text: str) -> tuple[str, float]:
    label, _, cost = text.rpartition("=")
    try:
        return label, float(cost)
    except ValueError:
        raise argparse.ArgumentTypeError("write a cost as CLASS=NUMBER, such as AD=5") from None


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    given = vars(arguments)
    return {name: given[name] for name in MODEL_SETTINGS if given[name] is not None}


def model_settings(arguments: argparse.Namespace, table: "OpenTable") -> dict[str, Any]:
    """Return the settings that were given, with names as the table spells them."""
    from streamcredal.classifiers.settings import as_spelt

    settings = given_settings(arguments)
    for policy in settings.keys() & {"missing_at_random", "worst_case_missing"}:
        flag, names = "--" + policy.replace("_", "-"), settings[policy]
        settings[policy] = "all" in names or list(table.columns(names, flag))
    if "costs" in settings:
        settings["costs"] = dict(settings["costs"])
    return as_spelt(settings, table.features, table.classes)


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
