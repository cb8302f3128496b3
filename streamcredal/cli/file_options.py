"""The options that say how to read a file."""

import argparse
from typing import TYPE_CHECKING, Any

from streamcredal.cli.notices import notify
from streamcredal.errors import InputError

if TYPE_CHECKING:
    from streamcredal.files.tables import Expected, FileOptions


def add_arguments(parser: argparse.ArgumentParser, columns: bool = True) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV, ARFF, JSON, Parquet or .xlsx; .gz too; - reads a pipe",
    )
    group = parser.add_argument_group("reading the file (options with COL or TEXT may be repeated)")
    many: dict[str, Any] = {"action": "append", "default": [], "metavar": "COL"}
    texts: dict[str, Any] = {**many, "metavar": "TEXT"}
    if columns:
        group.add_argument("--target", metavar="COL", help="the column of labels")
        group.add_argument("--id", metavar="COL", help="the column of ids (default: one named id)")
        group.add_argument("--ignore", **many, help="a column to leave out")
        group.add_argument("--feature", **many, help="a column to learn, though it is like an id")
        group.add_argument(
            "--nominal", **many, help="a column of codes rather than numbers, or all"
        )
    group.add_argument("--missing", **texts, help="a further spelling of missing")
    group.add_argument("--ignore-case", **many, help="values that differ in letter case are one")
    group.add_argument("--keep-case", **many, help="values that differ in letter case are distinct")
    group.add_argument(
        "--decimal", choices=".,", metavar="MARK", help="the decimal mark, if it is unclear"
    )
    group.add_argument(
        "--sheet", metavar="NAME", help="of a workbook (default: found by its columns)"
    )
    group.add_argument("--encoding", default="utf-8", help="of a text file (default: utf-8)")


def file_options(
    arguments: argparse.Namespace, expected: "Expected | None" = None, scoring: bool = False
) -> "FileOptions":
    """Gather the options, with what a saved model or a configuration expects of the file."""
    from streamcredal.files.tables import Expected, FileOptions
    from streamcredal.schema.rules import ReadingRules

    given, expected = vars(arguments), expected or Expected()
    names = ("target", "id", "missing", "ignore", "ignore_case", "keep_case")
    rules = ReadingRules(**{name: given[name] for name in names if name in given})
    for flag in ("nominal", "feature"):
        if given.get(flag) and expected.complete:
            raise InputError(f"--{flag} cannot be used with --config, which lists the features")
    if not (rules.target or expected.rules.target or scoring):
        raise InputError("name the column of labels with --target")
    return FileOptions(
        rules,
        given.get("nominal", ()),
        arguments.decimal,
        arguments.encoding,
        expected,
        notify,
        features=given.get("feature", ()),
        sheet=arguments.sheet,
        scoring=scoring,
    )
