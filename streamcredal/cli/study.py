"""Compare the credal classifiers with your own model, on held-out rows of a file."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from streamcredal.cli import file_options, model_options, options
from streamcredal.cli.notices import shorten_start_up
from streamcredal.errors import InputError

if TYPE_CHECKING:
    from streamcredal.files.chunks import Chunk
    from streamcredal.files.tables import FileOptions, OpenTable
    from streamcredal.schema.columns import Columns


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_options.add_arguments(parser)
    model_options.add_arguments(parser, classifier=False)
    add, at_least = parser.add_argument, options.at_least
    add(
        "--baseline",
        action="append",
        default=[],
        metavar="NAME",
        help="also compare with logistic, forest, boosting, adaptive-forest, or your own "
        "scikit-learn or river classifier as module:name; may be repeated",
    )
    add("--group", metavar="COL", help="keep rows with the same value on one side of each split")
    add(
        "--folds",
        type=at_least(2),
        metavar="K",
        help="cross-validate, rather than split in half once",
    )
    add("--repeats", type=at_least(1), default=1, metavar="N", help="repeat the cross-validation")
    add("--seed", type=at_least(0), default=0, help="of the splits and the orders")
    add(
        "--orders",
        type=at_least(1),
        default=10,
        metavar="N",
        help="in the curve (default: %(default)s)",
    )
    add(
        "--exponent",
        type=float,
        default=0.8,
        metavar="B",
        help="also score naive Bayes with this (default: %(default)s)",
    )
    add("--report", metavar="OUT.html", help="write the study as one file")
    add("--json", action="store_true", help="print the study as one JSON object")


def main(arguments: argparse.Namespace) -> None:
    options.check_outputs([arguments.file], report=(arguments.report, (".html", ".htm")))
    shorten_start_up()
    from streamcredal.atomic import replacing
    from streamcredal.evaluate import study
    from streamcredal.files.chunks import joined
    from streamcredal.files.tables import open_table
    from streamcredal.report.provenance import Provenance
    from streamcredal.report.study import html_report, print_report
    from streamcredal.report.verdict import verdict

    if any(":" in name for name in arguments.baseline):
        sys.path.append(str(Path.cwd()))  # where the user's own module is likeliest to be
    with open_table(arguments.file, _file_options(arguments)) as table:
        group = _group_column(arguments.group, table)
        whole = joined(list(table.chunks()))
        found = study(
            _columns(whole, table),
            whole.labels,
            baselines=arguments.baseline,
            groups=group,
            classes=table.classes,
            nominal_attributes=table.nominal,
            reading=table.rules,
            **{
                name: getattr(arguments, name)
                for name in ("folds", "repeats", "seed", "orders", "exponent")
            },
            **model_options.settings_for(arguments, table),
        )
    source = Provenance(Path(arguments.file).name, str(table.target), found.settings)
    if arguments.report:
        with replacing(arguments.report) as file:
            file.write(html_report(found, source).encode())
    if arguments.json:
        print(json.dumps({"verdict": verdict(found), **found.to_dict()}))
    else:
        print_report(found, source)


def _file_options(arguments: argparse.Namespace) -> "FileOptions":
    """Have the groups read as the ids are, exactly and with no limit on how many there are."""
    from streamcredal.files.tables import Expected
    from streamcredal.schema.rules import ReadingRules

    if arguments.group is None:
        return replace(file_options.file_options(arguments), groups_by_patient=True)
    ignore = [*arguments.ignore, arguments.id] if arguments.id else arguments.ignore
    return file_options.file_options(
        argparse.Namespace(**vars(arguments) | {"id": None, "ignore": ignore}),
        Expected(ReadingRules(id=arguments.group, ignore=["id"])),
    )


def _group_column(wanted: str | None, table: "OpenTable") -> str | None:
    from streamcredal.files.headers import find_column

    if wanted is None:
        return None
    name = next(table.columns([wanted], "--group"))
    if table.id is None or not find_column(wanted, [table.id]):
        raise InputError(f"--group {wanted!r} cannot also be the target or a --feature")
    return name


def _columns(whole: "Chunk", table: "OpenTable") -> "Columns":
    """Return the features, with those that have no value at all, and any ids."""
    import numpy as np

    from streamcredal.schema.columns import Columns, factors_of_objects

    columns, length = dict(whole.features.columns), whole.features.length
    columns |= {name: np.full(length, np.nan) for name in table.empty}
    if whole.id_cells is not None and table.rules.id is not None:
        columns[table.rules.id] = factors_of_objects(table.rules.id, whole.id_cells)
    return Columns(columns, length)
