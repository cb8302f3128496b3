"""Score a file of new patients with a saved model; it never learns."""

import argparse
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from streamcredal.cli import file_options, options
from streamcredal.cli.notices import (
    by_feature,
    notify,
    notify_set_aside,
    progress,
    shorten_start_up,
)
from streamcredal.errors import InputError
from streamcredal.wording import listed_names

if TYPE_CHECKING:
    from streamcredal.evaluate.file_scoring import FileScoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model that `run --save` or `export` wrote")
    file_options.add_arguments(parser, columns=False)
    add(
        "--out",
        required=True,
        metavar="OUT",
        help="the file's own columns and the answers, as .csv, .xlsx, .parquet or .jsonl",
    )
    add("--explain", action="store_true", help="add each row's explanation")
    add(
        "--test-cost",
        action="append",
        default=[],
        metavar="FEATURE=N",
        help="what a test costs, in choosing the next one; inf rules it out (default: 1)",
    )
    add("--config", metavar="TOML", help="follow a service's paths into nested JSON")


def main(arguments: argparse.Namespace) -> None:
    options.check_outputs(
        [arguments.file, arguments.model, arguments.config],
        out=(arguments.out, (".csv", ".xlsx", ".parquet", ".jsonl")),
    )
    shorten_start_up()
    from streamcredal.classifiers.recipes import load
    from streamcredal.cli.starting_point import expected_by
    from streamcredal.evaluate.file_scoring import FileScoring
    from streamcredal.evaluate.scoring import Scorer, check_model
    from streamcredal.files.output import open_output
    from streamcredal.files.tables import open_table
    from streamcredal.service import load_config

    model = load(arguments.model)
    check_model(model, arguments.explain)
    costs = _test_costs(arguments.test_cost, model.features)
    reading = file_options.file_options(arguments, expected_by(model, complete=True), scoring=True)
    if arguments.config:
        reading.paths = load_config(arguments.config).records.paths
    with open_output(arguments.out) as writer, open_table(arguments.file, reading) as table:
        if arguments.missing or arguments.ignore_case or arguments.keep_case:
            model = model.with_settings(reading=table.rules)
        if table.source.sheet and not arguments.sheet:
            notify(f"Reading the sheet {table.source.sheet!r}; --sheet chooses another.")
        scoring = FileScoring(table, Scorer(model, costs, arguments.explain, writer.nests), writer)
        with progress("Scoring", scoring.own.rows) as advance:
            scoring.write(advance)
    _notify_of_columns(scoring)
    _notify_of_values(scoring)
    print(
        f"{arguments.out}: {scoring.records:,} scored, {scoring.single:,} with a single class, "
        f"{scoring.records - scoring.single:,} in doubt, {scoring.testable:,} with a next test."
    )


def _test_costs(typed: list[str], features: Iterable[Any]) -> dict[Any, float] | None:
    from streamcredal.files.headers import find_column
    from streamcredal.schema.values import read_number

    by_text, costs = {str(name): name for name in features}, {}
    for text in typed:
        wanted, _, number = text.rpartition("=")
        cost = read_number(number)
        if not wanted or cost is None or not cost >= 0:
            raise InputError(f"--test-cost {text}: write it as FEATURE=N, with N 0 or more")
        if (found := find_column(wanted, by_text)) is None:
            raise InputError(f"--test-cost {text}: the model has no feature {wanted!r}")
        costs[by_text[found]] = cost
    return costs or None


def _notify_of_columns(scoring: "FileScoring") -> None:
    if scoring.absent:
        notify(f"Not in the file, and so missing in every row: {listed_names(scoring.absent)}.")
    if scoring.unused:
        notify(f"Not used by the model, and only copied: {listed_names(scoring.unused)}.")
    if scoring.renamed:
        notify(
            f"The file has its own {listed_names(list(scoring.renamed))}, "
            f"so the answers are in {listed_names(list(scoring.renamed.values()))}."
        )


def _notify_of_values(scoring: "FileScoring") -> None:
    if scoring.own.skipped:
        notify(f"Blank rows left out: {scoring.own.skipped:,}.")
    if scoring.unseen:
        notify(
            f"Rows with a value that the model has never seen: {by_feature(scoring.unseen)}. "
            "If it differs only in letter case, use --ignore-case."
        )
    notify_set_aside(scoring.out_of_range, scoring.drifted)
