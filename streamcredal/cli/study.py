"""Compare the NCC, naive Bayes and the robust Bayes classifier on held-out rows of a file."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from streamcredal.cli import file_options, model_options, options
from streamcredal.cli.notices import announce_compiling

if TYPE_CHECKING:
    from streamcredal.evaluate import Study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_options.add_arguments(parser)
    model_options.add_arguments(parser, classifier=False)
    add, at_least = parser.add_argument, options.at_least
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
    announce_compiling()
    from streamcredal.atomic import replacing
    from streamcredal.evaluate import study
    from streamcredal.files.chunks import joined
    from streamcredal.files.tables import open_table
    from streamcredal.report.study import html_report

    with open_table(arguments.file, file_options.file_options(arguments)) as table:
        whole = joined(list(table.chunks()))
        found = study(
            whole.features,
            whole.labels,
            classes=table.classes,
            nominal_attributes=table.nominal,
            reading=table.rules,
            **{
                name: getattr(arguments, name)
                for name in ("folds", "repeats", "seed", "orders", "exponent")
            },
            **model_options.settings_for(arguments, table),
        )
    if arguments.report:
        with replacing(arguments.report) as file:
            file.write(html_report(found, Path(arguments.file).name).encode())
    if arguments.json:
        print(json.dumps(found.to_dict()))
    else:
        _print(found, arguments.file)


def _print(found: "Study", name: str) -> None:
    from streamcredal.report import terminal
    from streamcredal.report.study import sections

    console = terminal.console()
    console.print(
        terminal.printable(f"{name}: {found.records:,} labelled records; {found.protocol}")
    )
    for section in sections(found):
        console.print(f"\n{section.title}", style="bold")
        console.print(terminal.table(section.header, section.rows))
        if section.note:
            console.print(section.note, style="dim")
    console.print("\nClasses in an answer (figure 4)", style="bold")
    console.print(terminal.curve_chart(found.curve, console.encoding))
